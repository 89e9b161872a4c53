#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The checks that need no compiler. All of them run; any finding fails.

# shellcheck source=tools/queue/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tools/queue/patches.sh
. "$QUEUE/patches.sh"

# Blob names and hunk offsets differ between point releases of the base.
masked() {
	local file
	generated_files "$1" | while read -r file; do
		echo "=== $file $([ ! -x "$1/$file" ] || echo executable)"
		sed -E 's/^index [0-9a-f.]{82}/index/; s/^@@ -[0-9,]+ \+[0-9,]+ @@.*/@@/' "$1/$file"
	done
}

check_export() {
	mkdir "$SCRATCH/export"
	write_series "$REPO" "$base" "$head" "$SCRATCH/export"
	diff -u -F '^=== ' <(masked "$TOP") <(masked "$SCRATCH/export") ||
		{ echo "patches/ or the view is not what 'make export' writes."; return 1; }
}

check_index() { "$QUEUE/index.sh" --check; }

check_figures() { "$QUEUE/figures.sh" --check; }

check_tags() {
	local topic field
	{
		grep -L '^Assisted-by: LLM' "${PATCHES[@]}" | sed 's/$/: no Assisted-by/'
		grep -E '^(Signed-off|Reviewed|Acked|Tested)-by:' "${PATCHES[@]}" /dev/null
		for topic in "$TOP"/patches/*/; do
			for field in Tree Status Depends Subject; do
				grep -qs "^$field: " "$topic/cover.txt" || echo "${topic}cover.txt: no $field line"
			done
		done
	} >"$SCRATCH/tags" || true
	! grep . "$SCRATCH/tags"
}

# applies_alone TOPIC...
applies_alone() {
	local PATCHES
	patches_of "$@"
	cp "$SCRATCH/base.index" "$SCRATCH/index"
	cat /dev/null "${PATCHES[@]}" | GIT_INDEX_FILE=$SCRATCH/index repo_git apply --cached --allow-empty
}

# Each topic and each set applies to the base with no more than the covers declare.
# shellcheck disable=SC2086 # one word each
check_depends() {
	local name topics status=0
	GIT_INDEX_FILE=$SCRATCH/base.index repo_git read-tree "$base"
	for name in $(all_topics); do
		topics=$(needed "$name")
		applies_alone $topics || { echo "$name needs more than its cover says."; status=1; }
	done
	for name in "${SETS[@]}"; do
		topics=$(set_topics "$name")
		applies_alone $topics || { echo "SET=$name does not apply."; status=1; }
	done
	return $status
}

# The base has no history to look a Fixes: hash up in, and MAINTAINERS covers
# new files by folder.
check_checkpatch() {
	local patch passed status=0
	mkdir -p "$CACHE/checked"
	for patch in "${PATCHES[@]}"; do
		passed=$CACHE/checked/checkpatch-$({ echo "$base"; grep -v '^index \|^@@' "$patch"; cat "$QUEUE/check.sh"; } | digest)
		[ ! -e "$passed" ] || continue
		if (cd "$source" && scripts/checkpatch.pl -q --strict --no-signoff --show-types \
			--ignore UNKNOWN_COMMIT_ID,FILE_PATH_CHANGES "$patch"); then
			touch "$passed"
		else
			echo "in ${patch#"$TOP"/}"
			status=1
		fi
	done
	return $status
}

# doc_warnings COMMIT: kernel-doc's complaints about the touched files, without line numbers.
doc_warnings() {
	local files
	mapfile -t files < <(repo_git ls-tree -r --name-only "$1" -- "${touched[@]}")
	mkdir "$SCRATCH/$1"
	repo_git archive "$1" -- "${files[@]}" | tar -x -C "$SCRATCH/$1"
	(cd "$SCRATCH/$1" && python3 -B "$source/tools/docs/kernel-doc" -none -Wall "${files[@]}" 2>&1) |
		sed -E 's/:[0-9]+:? / /' | sort
}

check_kernel-doc() {
	local touched
	mapfile -t touched < <(repo_git diff --name-only "$base" "$head" -- '*.c' '*.h')
	doc_warnings "$base" >"$SCRATCH/before"
	doc_warnings "$head" >"$SCRATCH/after"
	! comm -13 "$SCRATCH/before" "$SCRATCH/after" | grep .
}

check_shellcheck() {
	cd "$TOP"
	find tools -path tools/testing -prune -o -name '*.sh' -print0 | xargs -0 shellcheck -x -P "$source/tools/testing/selftests/rdma" \
		.ci/run tools/host/rdma-{fabric,selftests}
	cd "$source"
	# SC2119 objects to every call that leaves an optional argument out.
	generated_files "$TOP" | grep '\.sh$' | xargs shellcheck -x -P SCRIPTDIR -e SC2119
}

check_man-pages() {
	cd "$TOP"
	generated_files "$TOP" | grep '\.[1-8]$' | xargs mandoc -T lint -W warning tools/host/*.1
}

"$TOOLS/deps.sh" source check
list_patches
base=$("$QUEUE/base.sh")
head=$(FROM=patches "$QUEUE/series.sh")
scratch
source=$SCRATCH/source
mkdir "$source"
repo_git archive "$head" -- COPYING CREDITS Kbuild MAINTAINERS Makefile README LICENSES scripts tools/docs \
	tools/lib/python tools/testing/selftests/{rdma,kselftest,net/lib} Documentation/process | tar -x -C "$source"
# checkpatch recognises the top of a kernel tree by these.
mkdir -p "$source"/{arch,include,drivers,fs,init,ipc,kernel,lib}

failed=()
for name in export index figures tags depends checkpatch kernel-doc shellcheck man-pages; do
	set +e
	(set -e; step "Checking $name" "check_$name")
	status=$?
	set -e
	[ $status = 0 ] || failed+=("$name")
done
[ ${#failed[@]} = 0 ] || die "these checks failed: ${failed[*]}"
say "All checks passed."
