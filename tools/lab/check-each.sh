#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Build what each patch touches, before and after it, with W=1 and sparse, and
# fail on a new warning. Results are cached by the content that they depend on.
# With WHOLE=1 the series counts as one patch.

# shellcheck source=tools/lab/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tools/lab/kbuild.sh
. "$LAB/kbuild.sh"

configs=("$LAB"/configs/{common,each}.config)

# users COMMIT: the C files that it touches, and for a header those files of the
# series that sit beside it or name it.
users() {
	local file
	repo_git diff --no-renames --name-only --diff-filter=d "$1^" "$1" -- '*.[ch]' ':!tools' | while read -r file; do
		case $file in
		*.c) echo "$file" ;;
		include/*) repo_git grep -lF "<${file#include/}>" "$1" -- "${series_files[@]}" | cut -d: -f2- || true ;;
		*) repo_git ls-tree --name-only "$1" -- "${series_files[@]}" | grep "^${file%/*}/[^/]*$" || true ;;
		esac
	done | sort -u
}

# warnings COMMIT FILE...: print the warnings of those files that exist there,
# without line numbers. A file's result stands until it or any header changes.
warnings() {
	local commit=$1 context file blob result todo=() results=()
	shift
	[ $# != 0 ] || return 0
	context=$({ echo "$toolchain"; repo_git diff --raw --no-abbrev "$base" "$commit" -- include '*Kconfig'; } | digest)
	while read -r _ _ blob file; do
		result=$CACHE/checked/each-$({
			echo "$context $file $blob"
			repo_git ls-tree "$commit" -- "${file%/*}/" "${file%/*/*}/" | grep '\.h$' || true
		} | digest)
		results+=("$result")
		[ -e "$result" ] || todo+=("$file" "$result")
	done < <(repo_git ls-tree "$commit" -- "$@")
	[ ${#todo[@]} = 0 ] || compile "$commit" "${todo[@]}" >&2
	cat /dev/null "${results[@]}" | sort
}

# compile COMMIT [FILE RESULT]...
compile() {
	local objects=() i
	checkout "$SRC" "$1"
	shift
	configure "${configs[@]}"
	for ((i = 1; i < $#; i += 2)); do objects+=("${!i%.c}.o"); done
	(cd "$OBJ" && rm -f "${objects[@]}")
	kmake -Otarget W=1 C=1 CHECK="$sparse" "${objects[@]}" >"$SCRATCH/log" 2>&1 || { cat "$SCRATCH/log"; return 1; }
	for ((; $#; )); do
		grep -q "^  CHECK .*$1\$" "$SCRATCH/log" || die "$1 was not compiled and checked." "Enable it in configs/each.config."
		awk -v file="$1" -v object="${1%.c}.o" '
			/^  [A-Z]+ / { mine = $NF == object || substr($NF, length($NF) - length(file) + 1) == file; next }
			mine && /([Ww]arning|error):/' "$SCRATCH/log" | sed -E "s|$SRC/||; s/:[0-9]+(:[0-9]+)?//" >"$2.new"
		mv "$2.new" "$2"
		shift 2
	done
}

check_patch() {
	local files file suspects=() passed
	mapfile -t files < <(users "$1")
	warnings "$1" "${files[@]}" >"$SCRATCH/after"
	# Only a file that has warnings now needs its earlier ones.
	for file in "${files[@]}"; do [ -z "$(warnings "$1" "$file")" ] || suspects+=("$file"); done
	warnings "$1^" "${suspects[@]}" >"$SCRATCH/before"
	if comm -13 "$SCRATCH/before" "$SCRATCH/after" | grep .; then
		echo "These warnings are new."
		return 1
	fi
	repo_git diff --quiet "$1^" "$1" -- 'tools/*.[ch]' 'tools/*Makefile' && return 0
	passed=$CACHE/checked/tools-$({ echo "$toolchain"; repo_git rev-parse "$1:tools"; } | digest)
	[ -e "$passed" ] || compile_tools "$1"
	touch "$passed"
}

[[ ${WHOLE:-0} == [01] ]] || die "WHOLE=$WHOLE is neither 0 nor 1."
"$TOOLS/deps.sh" source kernel tools check
base=$("$QUEUE/base.sh")
head=$(FROM=patches "$QUEUE/series.sh")
mapfile -t series_files < <(repo_git diff --name-only "$base" "$head" -- '*.c' ':!tools')
scratch
mkdir -p "$CACHE/checked"
use_build each
need_space "$CACHE" 500 "check-each"
[ -e "$SRC/Makefile" ] || step "Checking out the source" checkout "$SRC" "$base"
sparse=$("$LAB/sparse.sh" "$SRC")
toolchain=$({ echo "$base"; gcc --version; "$sparse" --version; cat "${configs[@]}"; } | digest)

if [ "${WHOLE:-0}" = 1 ]; then
	squashed=$(repo_git commit-tree -p "$base" -m 'The whole series' "$head^{tree}")
	step "Building the whole series" check_patch "$squashed"
	say "The series builds with no new W=1 or sparse warning."
	exit
fi

count=0
while read -r commit subject; do
	step "Building '$subject'" check_patch "$commit"
	count=$((count + 1))
done < <(repo_git log --reverse --format='%H %s' --invert-grep --grep='^topic: ' "$base..$head")
say "All $count patches build with no new W=1 or sparse warning."
