#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Make the kernel work tree, or bring it up to date if it holds no work of its own.

# shellcheck source=tools/queue/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tools/queue/patches.sh
. "$QUEUE/patches.sh"

remember() {
	tree_note base "$base"
	tree_note head "$head"
	tree_note files "$(patches_digest)"
}

# The tree has its own objects, so it outlives the cache.
create() {
	local final=$TREE TREE=$TREE.new
	rm -rf "$TREE"
	lab_git init -q -b series "$TREE"
	touch "$TREE/.git/unfinished"
	lab_git -C "$TREE" fetch -q "$REPO" "$head"
	lab_git -C "$TREE" reset -q --hard "$head"
	lab_git -C "$TREE" tag base "$base"
	remember
	rm "$TREE/.git/unfinished"
	mv -T "$TREE" "$final"
}

"$TOOLS/deps.sh" source
[ ! -e "$TREE" ] || need_tree
base=$("$QUEUE/base.sh")
head=$(FROM=patches "$QUEUE/series.sh")

if [ ! -e "$TREE" ]; then
	[ ! -e "$TREE.new" ] || [ -e "$TREE.new/.git/unfinished" ] ||
		die "$TREE.new is in the way." "Move it, or set TREE."
	mkdir -p "$(dirname "$TREE")"
	need_space "$(dirname "$TREE")" 2400 "the work tree"
	step "Creating the work tree" create
elif [ "$(tree_note files)" != "$(patches_digest)" ] || [ "$(tree_note base)" != "$base" ]; then
	need_settled "$TREE"
	[ "$(git -C "$TREE" rev-parse HEAD)" = "$(tree_note head)" ] ||
		die "patches/ has changed, and $TREE has commits that were never exported." \
			"Make a second tree with 'make tree TREE=other' and cherry-pick them."
	lab_git -C "$TREE" fetch -q "$REPO" "$head"
	lab_git -C "$TREE" reset -q --keep "$head"
	lab_git -C "$TREE" tag -f base "$base" >/dev/null
	remember
fi
say "The series is in $TREE, on the tag 'base'. Commit there, then run 'make export'."
