#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Write the posting of TOPIC=, or of its one patch PATCH=, for the clone in LINUX=.
# Nothing is sent, and the clone is only read.

# shellcheck source=tools/queue/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tools/queue/patches.sh
. "$QUEUE/patches.sh"
# shellcheck source=tools/queue/replay.sh
. "$QUEUE/replay.sh"
# shellcheck source=tools/queue/renumber.sh
. "$QUEUE/renumber.sh"
# shellcheck source=tools/report/results.sh
. "$TOOLS/report/results.sh"

field() { cover_field "$TOPIC" "$1"; }

# The rows that the cover's Figures: line matches, from RESULT= or from the published result files.
figures() {
	local rows file results=("$TOP"/Documentation/results/*.json)
	[ -n "$(field Figures)" ] || return 0
	if [ -n "${RESULT:-}" ]; then
		results=("$RESULT")
	elif [ ! -e "${results[0]}" ]; then
		die "Documentation/results/ has no result file." "Name one with RESULT=, or see what 'make figures' asks for."
	fi
	command -v jq >/dev/null || "$TOOLS/deps.sh" guest
	for file in "${results[@]}"; do need_result "$file" rdma-lab-bench "make bench"; done
	rows=$(letter_figures "$(field Figures)" "${results[@]}")
	[ -n "$rows" ] || die "${RESULT:-Documentation/results/} has no row for $TOPIC." "Its cover wants: $(field Figures)"
	printf '%s\n\n' "$rows"
}

# listed TITLE [ITEM...]
listed() {
	[ $# != 1 ] || return 0
	echo "$1"
	printf '%s\n' "${@:2}" | fold -sw 70 | sed 's/^/  /; s/ $//'
	echo
}

# The letter, with the figures and the dependencies ahead of what was tested.
letter() {
	local text alone
	text=$(sed 's/\r$//' "$TOP/patches/$TOPIC/cover.txt" | sed '1,/^\s*$/d' | renumbered)
	sed '/^Tested on/,$d' <<<"$text"
	listed "A patch that has a letter for a number is not in this posting:" "${omitted[@]}"
	if [[ -n $withheld && $SELFTESTS == 1 ]] && is_test "${posted[-1]}"; then
		printf 'The selftests need those fixes too, and can crash a tree without them.\n\n'
	fi
	figures
	[ ${#lacking[@]} = 0 ] || {
		echo "This depends on these series, whose patch IDs are at the end:"
		for topic in $(printf '%s\n' "${lacking[@]}" | uniq); do
			echo "  \"$(cover_field "$topic" Subject)\""
		done
		echo
	}
	listed "It also needs these patches, which those series leave out:" "${unposted[@]}"
	alone=$(field Alone)
	echo "With only the series that it depends on, this one ${alone:-was only compiled}." \
		"Its other tests ran with further series applied." | fold -sw 72 | sed 's/ $//'
	echo
	sed -n '/^Tested on/,$p' <<<"$text"
}

# commit_prerequisites PATCH...: note in lacking[] the topics that the clone does not have yet,
# and in unposted[] the patches that their postings will not bring.
commit_prerequisites() {
	local patch name why
	for patch; do
		name=$(patch_name "$patch")
		why=$(upstream_note "$patch")
		replay "$patch" "$TOPIC depends on it. Documentation/submitting.md says how to go on."
		if [ -n "$SKIPPED" ]; then
			say "Skipped the prerequisite $name: $SKIPPED."
		elif [ -n "$why" ]; then
			say "The posting rests on $name, which is not to be posted: ${why%.}."
			unposted+=("\"$(subject_of "$patch")\": ${why%.}.")
		else
			lacking+=("${name%/*}")
		fi
	done
}

# held_back PATCH: why it stays out of the posting, whatever the clone has.
held_back() {
	upstream_note "$1" | grep . || [ "$SELFTESTS" != 0 ] || ! is_test "$1" || echo "it will be posted separately"
}

# Sort the topic's own patches into posted[] and omitted[], and give each its label in labels[].
commit_posting() {
	local patch name why hint=() letters=({A..Z})
	[ -z "${PATCH:-}" ] || hint=("It was tried alone, and may need earlier patches of its topic.")
	for patch in "${patches[@]}"; do
		name=$(patch_name "$patch")
		why=$(held_back "$patch")
		if [ -z "$why" ]; then
			replay "$patch" "${hint[@]}" "Documentation/submitting.md says how to go on."
			why=$SKIPPED
		elif [ -n "$(upstream_note "$patch")" ]; then
			hint=("It may need $name, which its cover keeps from being posted.")
			withheld=1
		fi
		[ -n "$why" ] || { posted+=("$patch"); labels+=(${#posted[@]}); continue; }
		say "Left out $name: ${why%.}."
		labels+=("${letters[${#omitted[@]}]}")
		omitted+=("Patch ${labels[-1]}, \"$(subject_of "$patch")\": ${why%.}.")
	done
	[ ${#posted[@]} != 0 ] || die "nothing is left to post."
}

# Leave in prerequisites[] only those unposted patches without which the posting would not apply.
drop_needless_prerequisites() {
	local candidate rest
	for candidate in $(seq $((${#prerequisites[@]} - 1)) -1 0); do
		[ -n "$(upstream_note "${prerequisites[candidate]}")" ] || continue
		rest=("${prerequisites[@]:0:candidate}" "${prerequisites[@]:candidate+1}")
		! would_apply "${rest[@]}" "${postable[@]}" || prerequisites=("${rest[@]}")
	done
}

warn_of_security() {
	local patch risk
	for patch in "${posted[@]}"; do
		risk=$(patch_note "$patch" Security)
		[ -z "$risk" ] || say $'\n'"WARNING: \"$(subject_of "$patch")\" has a security side: ${risk%.}.
Before you send it, follow the kernel's Documentation/process/security-bugs.rst."
		[ -z "$risk" ] || ! is_test "${posted[-1]}" ||
			say "That page asks you not to publish a reproducer, so write the posting with SELFTESTS=0."
	done
}

without_tests() {
	local patch
	for patch; do is_test "$patch" || echo "$patch"; done
}

# recipients ROLE_OPTION...
recipients() {
	(cd "$LINUX" && perl scripts/get_maintainer.pl --nogit --nogit-fallback --nofixes --norolestats "$@" \
		"${posted[@]}")
}

all=$(all_topics | xargs)
[ -n "${TOPIC:-}" ] || die "no topic is named." "Run: make mail TOPIC=name LINUX=/path/to/linux" "Topics: $all"
TOPIC=$(topic_named "$TOPIC")
[ -e "${LINUX:-/nowhere}/.git" ] || die "LINUX= does not name the top of a git clone." "base-commit: needs one."
[ -e "$LINUX/scripts/get_maintainer.pl" ] || die "$LINUX has no scripts/get_maintainer.pl."
positive VERSION "${VERSION:=1}"
need_patch_notes "$TOPIC"
[[ -z ${RESULT:-} || -z ${PATCH:-} ]] || die "RESULT= is for the cover letter, and PATCH= writes none."
[[ -z ${RESULT:-} || -n $(field Figures) ]] || die "RESULT= would be ignored, as the cover of $TOPIC has no Figures: line."
patches=("$TOP/patches/$TOPIC"/*.patch)
prerequisites=()
if [ -n "${PATCH:-}" ]; then
	PATCH=$(patch_number "$TOPIC" "$PATCH")
	patches=("${patches[PATCH - 1]}")
else
	closure=$(needed "$TOPIC")
	for topic in $closure; do [ "$topic" = "$TOPIC" ] || prerequisites+=("$TOP/patches/$topic"/*.patch); done
fi
if [ "${SELFTESTS:=1}" = 0 ]; then
	mapfile -t prerequisites < <(without_tests "${prerequisites[@]}")
	[ -n "$(without_tests "${patches[@]}")" ] || die "SELFTESTS=0 leaves nothing of $TOPIC to post."
fi
postable=()
for patch in "${patches[@]}"; do [ -n "$(held_back "$patch")" ] || postable+=("$patch"); done
if ! name=$(git -C "$LINUX" config user.name) || ! email=$(git -C "$LINUX" config user.email); then
	die "git does not know who you are." "Set user.name and user.email with 'git config'."
fi
: "${OUT:=$TOP/build/mail/$TOPIC${PATCH:+-patch$PATCH}-v$VERSION}"
[ ! -e "$OUT" ] || die "$OUT exists already, and may have your edits." "Move it away, or set OUT or VERSION."

scratch
# The person who signs a patch off is its author.
AUTHOR="$name <$email>"
lacking=() unposted=() posted=() omitted=() labels=() withheld=
start_replay "${prerequisites[@]}" "${patches[@]}"
drop_needless_prerequisites
commit_prerequisites "${prerequisites[@]}"
commit_posting

recipients --nol --nor >"$SCRATCH/to"
recipients | grep -vxFf "$SCRATCH/to" >"$SCRATCH/cc" || true
options=(--subject-prefix="PATCH $(field Tree)")
[ "$VERSION" = 1 ] || options+=(-v "$VERSION")
while read -r address; do options+=("--to=$address"); done <"$SCRATCH/to"
while read -r address; do options+=("--cc=$address"); done <"$SCRATCH/cc"
if [ -z "${PATCH:-}" ]; then
	{ field Subject; echo; letter; } >"$SCRATCH/letter"
	work_git config branch.replay.description "$(<"$SCRATCH/letter")"
	options+=(--cover-letter --cover-from-description=subject --numbered --thread=shallow)
fi
GIT_CONFIG_GLOBAL=/dev/null GIT_COMMITTER_NAME=$name GIT_COMMITTER_EMAIL=$email \
	git -C "$SCRATCH/replay" format-patch -q -o "$SCRATCH/mail" --abbrev=12 --from --no-signature --base=start \
	"${options[@]}" "HEAD~${#posted[@]}..replay"
sed -i "s/^base-commit: $(work_git rev-parse start)\$/base-commit: $CLONE_HEAD/" "$SCRATCH"/mail/*.patch
# b4 0.12 fails on a folded subject.
perl -0777 -i -pe '1 while s/\A((?:[^\n]+\n)*?Subject: [^\n]*)\n /$1 /' "$SCRATCH"/mail/*.patch
mkdir -p "$(dirname "$OUT")"
mv -T "$SCRATCH/mail" "$OUT"

if [ -n "${PATCH:-}" ]; then
	review="Review the patch, and build it: the lab has not tested it without its topic." files='*.patch'
	changes="below the patch's '---' line"
else
	review="Review every patch, and add to the cover the links of the postings that it names." files="\$(ls | sed 1d)"
	changes="to the cover letter"
fi
say "The posting is in $OUT, for $(field Tree) at $(clone_git log -1 --format='%h ("%s")').
Nothing was sent, and no patch has a Signed-off-by: only you can certify the DCO.
$review Then:

  cd $(printf %q "$OUT")
  git interpret-trailers --in-place --trailer \"Signed-off-by: $name <$email>\" $files
  git send-email *.patch"
[ "$VERSION" = 1 ] || say $'\n'"First add the changes since v$((VERSION - 1)), and its link, $changes."
warn_of_security
