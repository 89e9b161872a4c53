# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The series in its two forms: files under patches/, and commits.

VIEW=(drivers include net tools/testing Documentation/infiniband Documentation/ABI MAINTAINERS)

# Set $PATCHES, in order.
list_patches() {
	PATCHES=("$TOP"/patches/*/*.patch)
	[ -e "${PATCHES[0]}" ] || die "$TOP/patches has no patches."
}

# cover_field TOPIC NAME: the value of each such line at the top of its cover.
cover_field() { [ ! -e "$TOP/patches/$1/cover.txt" ] || sed -nE "s/\s+$//; /^$/q; s/^$2:\s+//p" "$TOP/patches/$1/cover.txt"; }

subject_of() { lab_git mailinfo /dev/null /dev/null <"$1" | sed -n 's/^Subject: //p'; }

# patch_name PATCH: for messages, as 12-rxe-fixes/0002.
patch_name() { local path=${1#"$TOP"/patches/} file=${1##*/}; echo "${path%%/*}/${file%%-*}"; }

# patch_number TOPIC WORD: print the number that a word of PATCH= means.
patch_number() {
	local patches=("$TOP/patches/$1"/*.patch)
	[[ $2 =~ ^0*([1-9][0-9]?)$ && ${BASH_REMATCH[1]} -le ${#patches[@]} ]] ||
		die "PATCH=$2 is not the number of a patch." "$1 has the patches 1 to ${#patches[@]}."
	echo "${BASH_REMATCH[1]}"
}

# patch_note PATCH NAME: the text of its cover's line "NAME: NUMBER text".
patch_note() {
	local name
	name=$(patch_name "$1")
	cover_field "${name%/*}" "$2" | awk -v n="${name#*/}" '$1 + 0 == n + 0 { sub(/^[^ \t]+[ \t]+/, ""); print; exit }'
}

# upstream_note PATCH: why it is not to be posted.
upstream_note() { patch_note "$1" Upstream; }

# need_patch_notes TOPIC: a line that marks nothing would let a patch be posted.
need_patch_notes() {
	local name number reason
	for name in Upstream Security; do
		while read -r number reason; do
			[[ $number =~ ^[0-9]{1,4}$ && -n $reason && -e $(echo "$TOP/patches/$1/$(printf %04d $((10#$number)))"-*.patch) ]] ||
				die "patches/$1/cover.txt has '$name: $number${reason:+ $reason}'." \
					"That line takes the number of one of the topic's patches, and then the reason."
		done < <(cover_field "$1" $name)
	done
}

all_topics() { local dir; for dir in "$TOP"/patches/*/; do basename "$dir"; done; }

# topic_named NAME: print the topic that has this name or number, or whose cover has it in a Formerly: line.
topic_named() {
	local topic known
	mapfile -t known < <(all_topics)
	for topic in "${known[@]}"; do
		[[ $1 != "$topic" && $1 != "${topic%%-*}" && $1 != "$(cover_field "$topic" Formerly)" ]] || { echo "$topic"; return; }
	done
	one_of TOPIC "$1" "${known[@]}"
}

# is_test PATCH: it changes only the selftests and their tools.
is_test() { ! grep '^diff --git ' "$1" | grep -qv ' b/\(tools/testing/\|MAINTAINERS$\)'; }

# needed TOPIC...: those topics and all that their covers depend on, in order.
needed() {
	local topic other
	local -A reached=()
	for topic; do reached[$topic]=1; done
	for topic in $(all_topics | sort -r); do
		[ -n "${reached[$topic]:-}" ] || continue
		for other in $(cover_field "$topic" Depends | tr , ' '); do
			[ "$other" != none ] || continue
			[[ -d $TOP/patches/$other && $other < $topic ]] ||
				die "patches/$topic/cover.txt depends on $other, which is not a topic before it."
			reached[$other]=1
		done
	done
	[ $# = 0 ] || printf '%s\n' "${!reached[@]}" | sort
}

# patches_of TOPIC...: set $PATCHES to theirs.
patches_of() {
	local topic
	PATCHES=()
	for topic; do PATCHES+=("$TOP/patches/$topic"/*.patch); done
}

# Smallest first.
SETS=(fixes core production all)

# set_topics SET: its topics, in order.
set_topics() {
	local topic other members=() doubtful=' '
	for topic in $(all_topics); do
		case $1 in
		fixes) [[ $(cover_field "$topic" Status) == fixes* ]] || continue ;;
		core) [ -n "$(cover_field "$topic" Part)" ] || continue ;;
		production)
			[[ $(cover_field "$topic" Status) != proposal* ]] || doubtful+="$topic "
			for other in $(cover_field "$topic" Depends | tr , ' '); do
				[[ $doubtful != *" $other "* ]] || doubtful+="$topic "
			done
			[[ $doubtful != *" $topic "* ]] || continue
			;;
		esac
		members+=("$topic")
	done
	needed "${members[@]}"
}

# Set $CHOSEN to the topics of SET= and TOPIC= together, and $CHOICE to those variables
# as they would be typed. Both are empty if that is the whole series. $NAMED has those of TOPIC=.
choose_topics() {
	local topic named found=
	CHOSEN=() CHOICE='' NAMED=()
	[ -n "${SET:-}${TOPIC:-}" ] || return 0
	IFS=', ' read -ra named <<<"${TOPIC:-}"
	for topic in "${named[@]}"; do
		topic=$(topic_named "$topic")
		NAMED+=("$topic")
	done
	if [ -n "${SET:-}" ]; then
		one_of SET "$SET" "${SETS[@]}"
		[ "$SET" != all ] || return 0
		found=$(set_topics "$SET")
		[ -n "$found" ] || die "SET=$SET is empty: no cover in patches/ puts its topic in that set."
	fi
	# shellcheck disable=SC2086 # one word each
	found=$(needed $found "${NAMED[@]}")
	[ -n "$found" ] || die "TOPIC='$TOPIC' names no topic."
	mapfile -t CHOSEN <<<"$found"
	CHOICE=$(IFS=,; echo "${SET:+SET=$SET}${SET:+${TOPIC:+ }}${TOPIC:+TOPIC=${named[*]}}")
}

say_choice() { [ -z "$CHOICE" ] || say "$CHOICE chooses: ${CHOSEN[*]}"; }

# own_tests TOPIC...: the names of the tests whose files their patches add or change.
own_tests() {
	local PATCHES
	patches_of "$@"
	sed -nE '/_lib\.sh$/d; s|^\+\+\+ b/tools/testing/selftests/rdma/(.*)\.sh$|rdma:\1|p; s|^\+\+\+ b/.*/(.*)_kunit\.c$|kunit:\1|p' \
		"${PATCHES[@]}" | sort -u
}

# generated_files DIR: everything below DIR that "make export" writes.
generated_files() {
	(cd "$1" && { find patches -name '*.patch'; find "${VIEW[@]}" ! -type d; } 2>/dev/null | sort) || true
}

patches_digest() { (cd "$TOP" && find patches -name '*.patch' | sort | xargs -r -d '\n' sha256sum) | digest; }

# write_series GIT_DIR BASE HEAD DIR: export patches and view into the empty DIR.
write_series() {
	local git=(lab_git -C "$1") base=$2 head=$3 out=$4 commit subject topic='' n=0 path root
	[ -z "$("${git[@]}" rev-list --merges "$base..$head")" ] ||
		die "the series has a merge commit." "Rebase it onto $base."
	while read -r commit subject; do
		case $subject in
		'fixup! '* | 'squash! '* | 'amend! '*)
			die "'$subject' is not squashed yet." "Run: git rebase -i --autosquash $base" ;;
		'topic: '*)
			[[ ${subject#topic: } =~ ^[0-9]{2}-[a-z0-9-]+$ && ${subject#topic: } > $topic ]] ||
				die "'$subject' is misnamed or out of order." "Topics are NN-name, in ascending order."
			"${git[@]}" diff --quiet "$commit^" "$commit" ||
				die "'$subject' changes files, which no patch would carry." "Move the change to a commit of its own."
			topic=${subject#topic: } n=0
			continue
			;;
		esac
		[ -n "$topic" ] || die "'$subject' comes before any topic." "Open one: git commit --allow-empty -m 'topic: 10-name'"
		! "${git[@]}" diff --quiet "$commit^" "$commit" || die "'$subject' is empty, and git am would stop at it."
		[ $((++n)) -le 15 ] || die "topic $topic has more than 15 patches." "Split it."
		"${git[@]}" format-patch -q -o "$out/patches/$topic" --start-number $n -1 "$commit" \
			--zero-commit --no-signature --no-numbered --full-index --diff-algorithm=histogram -U3 \
			--no-renames --stat=72 --summary --no-thread --no-base --no-cover-letter --no-notes \
			--no-signoff --subject-prefix=PATCH --filename-max-length=64
	done < <("${git[@]}" log --reverse --format='%H %s' "$base..$head")

	"${git[@]}" diff --no-renames --name-only --diff-filter=A "$base" "$head" >"$out/created"
	while read -r path; do
		for root in "${VIEW[@]}"; do [[ $path != "$root"/* ]] || continue 2; done
		die "the series creates $path, outside the view." "Add its folder to VIEW in tools/queue/patches.sh."
	done <"$out/created"
	[ ! -s "$out/created" ] || {
		mapfile -t path <"$out/created"
		"${git[@]}" archive "$head" -- "${path[@]}" | tar -xm -C "$out"
	}
	rm "$out/created"
	"${git[@]}" diff -U0 "$base" "$head" -- MAINTAINERS | sed -n '/^+++/d; s/^+//p' >"$out/MAINTAINERS"
	[ -s "$out/MAINTAINERS" ] || rm "$out/MAINTAINERS"
}

# The work tree remembers the base, the commit and the files of its last "make tree" or "make export".
tree_note() { git -C "$TREE" config --local "lab.$1" "${@:2}"; }

need_tree() {
	if [ ! -e "$TREE/.git" ] || ! tree_note base >/dev/null; then
		die "$TREE is not a work tree from 'make tree'." "Run 'make tree'; TREE= names another folder."
	fi
}

# need_settled DIR: nothing uncommitted, and no operation half done.
need_settled() {
	local state
	for state in rebase-apply rebase-merge MERGE_HEAD CHERRY_PICK_HEAD; do
		[ ! -e "$(git -C "$1" rev-parse --absolute-git-dir)/$state" ] ||
			die "$1 is in the middle of an am, rebase, merge or cherry-pick." "Finish or abort that first."
	done
	state=$(git -C "$1" --no-optional-locks status --short "${@:2}")
	[ -z "$state" ] || die "$1 has uncommitted changes:" "$(head -n 5 <<<"$state")" "Commit or stash them."
}
