#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Write patches/README.md from the covers and the subjects. With --check, only compare.

# shellcheck source=tools/queue/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tools/queue/patches.sh
. "$QUEUE/patches.sh"

# Keep Markdown from taking __free() for bold, or <name> for a tag.
plain() { sed -E 's/[][\\*<>|`]/\\&/g; s/__/\\_\\_/g; s/(^|[^[:alnum:]\\])_/\1\\_/g'; }

commas() { xargs | sed 's/ /, /g; s/^$/none/'; }
field() { cover_field "$topic" "$1" | plain; }

# count TOPIC...: of their patches.
count() { patches_of "$@"; echo ${#PATCHES[@]}; }

# shellcheck disable=SC2086 # one word each
print_sets() {
	local name
	local -A meaning=(
		[fixes]='The fixes for faults of the stock kernel.'
		[core]='The topics that are marked as a part of the core, and what they need.'
		[production]='Every topic that is not a proposal and needs none.'
		[all]='The whole series, which is the default.'
	)
	printf '%s\n' '| Set | Patches | Content |' '| --- | --- | --- |'
	for name in "${SETS[@]}"; do echo "| \`$name\` | $(count ${members[$name]}) | ${meaning[$name]} |"; done
}

# shellcheck disable=SC2086 # one word each
print_topics() {
	local topic name sets closure
	printf '%s\n' '| Topic | Tree | Status | Part | Sets | Needs | Patches | With all that it needs |' \
		'| --- | --- | --- | --- | --- | --- | --- | --- |'
	for topic in $(all_topics); do
		sets=$(for name in "${SETS[@]}"; do ! grep -qxF "$topic" <<<"${members[$name]}" || echo "$name"; done | commas)
		closure=$(needed "$topic")
		echo "| [$topic](#$topic) | $(field Tree) | $(field Status) | $(field Part | xargs) | $sets |" \
			"$(cover_field "$topic" Depends | tr , ' ' | commas) | $(count "$topic") | $(count $closure) |"
	done
}

print_subjects() {
	local topic=$1 patch note risk tests n=0
	need_patch_notes "$topic"
	printf '\n## %s\n\n' "$topic"
	[ ! -e "$TOP/patches/$topic/cover.txt" ] || printf '[%s](%s/cover.txt)\n\n' "$(field Subject)" "$topic"
	for patch in "$TOP/patches/$topic"/*.patch; do
		note=$(upstream_note "$patch" | plain)
		risk=$(patch_note "$patch" Security | plain)
		echo "$((++n)). [$(subject_of "$patch" | plain)]($topic/${patch##*/})${note:+ (**not to be posted:** $note)}${risk:+ (**security:** $risk)}"
	done
	tests=$(own_tests "$topic" | xargs)
	[ -z "$tests" ] || printf '\n%s\n' "\`make test TOPIC=$topic\` runs \`${tests// /\`, \`}\`."
	[ -z "$(field Alone)" ] || printf '\nWith only what it needs, this topic %s.\n' "$(field Alone)"
}

print_index() {
	cat <<-'END'
		# The patches

		Each folder is a topic, which is one posting to a mailing list. `SET=` or `TOPIC=` chooses part of the series for
		`make apply`, `test`, `bench`, `shell`, `deb` and `rpm`.

		This page is generated from the covers and the patches by `make export` or `make index`. Do not edit it.

	END
	print_sets
	echo
	print_topics
	for topic in $(all_topics); do print_subjects "$topic"; done
}

list_patches
declare -A members
for name in "${SETS[@]}"; do members[$name]=$(set_topics "$name"); done
index=$(print_index)
if [ "${1:-}" = --check ]; then
	diff -Nu --label patches/README.md --label now "$TOP/patches/README.md" - <<<"$index" ||
		die "patches/README.md is stale." "Run 'make index'."
else
	echo "$index" >"$TOP/patches/README.md"
fi
