#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Write the work tree's commits to patches/, its index and the view.

# shellcheck source=tools/queue/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tools/queue/patches.sh
. "$QUEUE/patches.sh"

need_tree
need_settled "$TREE"
[ "${FORCE:-}" = 1 ] || [ "$(tree_note files)" = "$(patches_digest)" ] ||
	die "patches/ has changed since $TREE last saw it, and an export would undo that." \
		"Run 'make tree' to take the change in, or 'make export FORCE=1' to overwrite it."
base=$(tree_note base)
git -C "$TREE" merge-base --is-ancestor "$base" HEAD || die "HEAD of $TREE is not on top of the tag 'base'."

# A view file may go if the work tree or this project's history has its content.
while [ "${FORCE:-}" != 1 ] && read -r path; do
	blob=$(lab_git hash-object --no-filters "$TOP/$path")
	git -C "$TREE" cat-file -e "$blob" 2>/dev/null || git -C "$TOP" cat-file -e "$blob" 2>/dev/null ||
		die "$path was edited outside the work tree, and an export would undo that." \
			"Copy it to $TREE and commit it there, or run 'make export FORCE=1' to overwrite it."
done < <(generated_files "$TOP" | grep -v '^patches/\|^MAINTAINERS$')

scratch
write_series "$TREE" "$base" HEAD "$SCRATCH"
for cover in "$TOP"/patches/*/cover.txt; do
	topic=${cover#"$TOP"/} topic=${topic%/*}
	[ ! -e "$cover" ] || [ -d "$SCRATCH/$topic" ] ||
		die "$topic has a cover letter, but the tree has no such topic." "Move or delete $topic/cover.txt."
done
need_space "$TOP" 20 "the export"

cd "$TOP"
generated_files "$TOP" | xargs -r -d '\n' rm
cp -r "$SCRATCH"/. .
find patches "${VIEW[@]}" -type d -empty -delete 2>/dev/null || true
tree_note head "$(git -C "$TREE" rev-parse HEAD)"
tree_note files "$(patches_digest)"
"$QUEUE/index.sh"
list_patches
say "Exported ${#PATCHES[@]} patches."
