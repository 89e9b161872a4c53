#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Write the posting of TOPIC= for the clone in LINUX=. Nothing is sent, and the clone is only read.

# shellcheck source=tools/lab/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tools/lab/patches.sh
. "$LAB/patches.sh"

field() { sed -n "1,/^\$/s/^$1: //p" "$cover"; }

# Of a table's line, keep the name, the unit, stock and patched.
narrow() { awk '{ split(substr($0, 52), cell); printf "%.51s%10s%10s\n", $0, cell[2], cell[3] }'; }

# The rows that the cover's Figures: line matches, from RESULT= or from the manual.
figures() {
	local table rows
	[ -n "$(field Figures)" ] || return 0
	if [ -n "${RESULT:-}" ]; then
		table=$("$LAB/report.sh")
	else
		table=$(sed -n 's/^    //p' "$TOP/Documentation/results.md")
	fi
	echo "Measured with all of this project's series applied, as patched:"
	grep -m 1 -E '^(EMULATED|KVM)' <<<"$table" | fold -sw 72 | sed 's/ $//' ||
		die "Documentation/results.md does not hold a whole table of 'make bench'."
	echo
	grep -m 1 '^row  ' <<<"$table" | narrow
	rows=$(grep -E "^($(field Figures))" <<<"$table" | narrow) ||
		die "${RESULT:-Documentation/results.md} has no row for $TOPIC." "Its cover wants: $(field Figures)"
	echo "$rows"
	[[ $rows != *'*'* ]] || echo "*: stock has the software HCA added."
	echo
}

# The letter, with the figures and the dependencies ahead of what was tested.
letter() {
	local text
	text=$(sed '1,/^$/d' "$cover")
	sed '/^Tested on/,$d' <<<"$text"
	figures
	[ ${#lacking[@]} = 0 ] || {
		echo "This depends on these series, whose patch IDs are at the end:"
		for topic in $(printf '%s\n' "${lacking[@]}" | uniq); do
			echo "  $topic: $(cover=$TOP/patches/$topic/cover.txt field Subject)"
		done
		echo
	}
	echo "Tests ran with all of this project's series applied. By itself, this"
	echo "one was only compiled."
	echo
	sed -n '/^Tested on/,$p' <<<"$text"
}

# The person who signs a patch off is its author.
as_sender() { AUTHOR="$name <$email>" perl -0777 -pe 's/^From: .*\n( .*\n)*/From: $ENV{AUTHOR}\n/m'; }

# merged PATCH: the clone's recent history has its subject. It may not apply a second time.
merged() { grep -qxF "$(lab_git -C "$work" mailinfo /dev/null /dev/null <"$1" | sed -n 's/^Subject: //p')" "$SCRATCH/subjects"; }

# Also note in lacking[] the dependencies that the clone does not have.
commit_topics() {
	local topic patch
	lab_git clone -q --shared --no-checkout "$LINUX" "$work" 2>/dev/null
	for topic in $closure; do sed -n 's|^diff --git a/.* b/|/|p' "$TOP/patches/$topic"/*.patch; done |
		lab_git -C "$work" sparse-checkout set --no-cone --stdin
	lab_git -C "$work" checkout -q --detach "$base"
	lab_git -C "$work" log -n 50000 --format=%s >"$SCRATCH/subjects"
	for topic in $closure; do
		for patch in "$TOP/patches/$topic"/*.patch; do
			before=$(lab_git -C "$work" rev-parse HEAD)
			merged "$patch" || as_sender <"$patch" | lab_git -C "$work" am -q -3 >&2 ||
				die "${patch#"$TOP"/} conflicts with $LINUX." "Documentation/submitting.md says how to go on."
			if [ "$before" != "$(lab_git -C "$work" rev-parse HEAD)" ]; then
				[ "$topic" = "$TOPIC" ] || lacking+=("$topic")
			elif [ "$topic" = "$TOPIC" ]; then
				die "$LINUX already has ${patch#"$TOP"/}." "Check out the tree that it should be applied to."
			fi
		done
	done
}

# recipients ROLE_OPTION...
recipients() {
	(cd "$LINUX" && perl scripts/get_maintainer.pl --nogit --nogit-fallback --nofixes --norolestats "$@" \
		"$TOP/patches/$TOPIC"/*.patch)
}

all=$(cd "$TOP/patches" && echo *)
[ -n "${TOPIC:-}" ] || die "no topic is named." "Run: make mail TOPIC=name LINUX=/path/to/linux" "Topics: $all"
# shellcheck disable=SC2086 # one word each
one_of TOPIC "$TOPIC" $all
[ -e "${LINUX:-/nowhere}/.git" ] || die "LINUX= does not name the top of a git clone." "base-commit: needs one."
[ -e "$LINUX/scripts/get_maintainer.pl" ] || die "$LINUX has no scripts/get_maintainer.pl."
positive VERSION "${VERSION:=1}"
if ! name=$(git -C "$LINUX" config user.name) || ! email=$(git -C "$LINUX" config user.email); then
	die "git does not know who you are." "Set user.name and user.email with 'git config'."
fi
: "${OUT:=$TOP/build/mail/$TOPIC-v$VERSION}"
[ ! -e "$OUT" ] || die "$OUT exists already, and may have your edits." "Move it away, or set OUT or VERSION."

cover=$TOP/patches/$TOPIC/cover.txt
closure=$(needed "$TOPIC" | sort -u)
base=$(git -C "$LINUX" rev-parse HEAD)
patches=("$TOP/patches/$TOPIC"/*.patch)
scratch
work=$SCRATCH/work
lacking=()
commit_topics
{ field Subject; echo; letter; } >"$SCRATCH/letter"

recipients --nol --nor >"$SCRATCH/to"
recipients | grep -vxFf "$SCRATCH/to" >"$SCRATCH/cc" || true
options=(--subject-prefix="PATCH $(field Tree)")
[ "$VERSION" = 1 ] || options+=(-v "$VERSION")
while read -r address; do options+=("--to=$address"); done <"$SCRATCH/to"
while read -r address; do options+=("--cc=$address"); done <"$SCRATCH/cc"
lab_git -C "$work" checkout -q -B posting
lab_git -C "$work" config branch.posting.description "$(<"$SCRATCH/letter")"
GIT_CONFIG_GLOBAL=/dev/null GIT_COMMITTER_NAME=$name GIT_COMMITTER_EMAIL=$email \
	git -C "$work" format-patch -q -o "$SCRATCH/mail" --cover-letter --cover-from-description=subject --numbered \
	--thread=shallow --from --no-signature --base="$base" "${options[@]}" "HEAD~${#patches[@]}..posting"
# b4 0.12 fails on a folded subject.
perl -0777 -i -pe '1 while s/\A((?:[^\n]+\n)*?Subject: [^\n]*)\n /$1 /' "$SCRATCH"/mail/*.patch
mkdir -p "$(dirname "$OUT")"
mv -T "$SCRATCH/mail" "$OUT"

say "The posting is in $OUT, for $(field Tree) at $(git -C "$LINUX" log -1 --format='%h ("%s")').
Nothing was sent, and no patch has a Signed-off-by: only you can certify the DCO.
Review every patch, and add to the cover where the tests can be fetched. Then:

  cd $(printf %q "$OUT")
  git interpret-trailers --in-place --trailer \"Signed-off-by: $name <$email>\" \$(ls | sed 1d)
  git send-email *.patch"
[ "$VERSION" = 1 ] || say $'\n'"Add the changes since v$((VERSION - 1)), and its link, to the cover letter first."
