#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Put the patched kernel source into the lab's repository and print its commit:
# patches/ on the base, or with FROM=tree the work tree as it is. Given topics,
# take only those and what they depend on, from patches/. LAB_UP_TO=topic/N
# leaves out that topic's patches after the Nth.

# shellcheck source=tools/queue/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tools/queue/patches.sh
. "$QUEUE/patches.sh"

one_of FROM "${FROM:=patches}" patches tree
base=$("$QUEUE/base.sh")

if [ "$FROM" = tree ] && [ $# = 0 ]; then
	need_tree
	scratch
	cp -p "$TREE/.git/index" "$SCRATCH/index"
	GIT_INDEX_FILE=$SCRATCH/index lab_git -C "$TREE" add -A
	tree=$(GIT_INDEX_FILE=$SCRATCH/index lab_git -C "$TREE" write-tree)
	commit=$(lab_git -C "$TREE" commit-tree -p HEAD -m 'Uncommitted work' "$tree")
	lab_git -C "$TREE" push -q -f "$REPO" "$commit:refs/series/tree"
	echo "$commit"
	exit
fi

# "git am" is slow with the whole kernel in its index. So the patches go onto a commit that has
# only the files that they touch, and the resulting commits are then imported on top of the base.
apply_patches() {
	local git=(lab_git -C "$SCRATCH/am") patch start touched topic=
	mapfile -t touched < <(sed -n 's|^diff --git a/.* b/||p' "${PATCHES[@]}" | sort -u)
	lab_git init -q "$SCRATCH/am"
	echo "$REPO/objects" >"$SCRATCH/am/.git/objects/info/alternates"
	repo_git ls-tree -r "$base" -- .gitattributes "${touched[@]}" | "${git[@]}" update-index --index-info
	"${git[@]}" commit -q --allow-empty -m start
	"${git[@]}" reset -q --hard
	start=$("${git[@]}" rev-parse HEAD)
	for patch in "${PATCHES[@]}"; do
		if [ "$topic" != "${patch%/*}" ]; then
			topic=${patch%/*}
			"${git[@]}" commit -q --allow-empty -m "topic: ${topic##*/}"
		fi
		"${git[@]}" am -q "$patch" 2>&1 | sed -n '/^error/p' ||
			die "${patch#"$TOP"/} does not apply to $(repo_git log -1 --format=%s "$base")." \
				"Use Linux $BASE_VERSION (LINUX= takes a tarball), or rebase the series."
	done
	"${git[@]}" update-ref "$ref" HEAD
	"${git[@]}" fast-export --reference-excluded-parents --use-done-feature "$start..$ref" |
		sed "s/^from $start\$/from $base/" | repo_git fast-import --quiet
}

list_patches
if [ $# != 0 ]; then
	topics=$(needed "$@")
	# shellcheck disable=SC2086 # one word each
	patches_of $topics
fi
if [ -n "${LAB_UP_TO:-}" ]; then
	mapfile -t PATCHES < <(printf '%s\n' "${PATCHES[@]}" |
		awk -F/ -v topic="${LAB_UP_TO%/*}" -v last="${LAB_UP_TO#*/}" '$(NF - 1) != topic || $NF + 0 <= last + 0')
	[ ${#PATCHES[@]} != 0 ] || { echo "$base"; exit; }
fi
ref=refs/series/$(cd "$TOP" && { echo "$base"; sha256sum "${PATCHES[@]#"$TOP"/}"; } | digest)
lock series
if ! repo_git rev-parse -q --verify "$ref" >/dev/null; then
	scratch
	step "Applying the series" apply_patches
fi
repo_git rev-parse "$ref"
