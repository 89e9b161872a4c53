# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Commit patches on top of the clone in LINUX=, for "make apply" and "make mail". That happens
# in a scratch repository with only the files that they touch, so the clone is only read.

# How many of the clone's commits are searched for a patch.
HISTORY=50000

clone_git() { git -C "$LINUX" "$@"; }
work_git() { lab_git -C "$SCRATCH/replay" "$@"; }

# start_replay PATCH...: the tag "start" stands for the clone's HEAD, which is $CLONE_HEAD.
start_replay() {
	local i
	CLONE_HEAD=$(clone_git rev-parse HEAD)
	mapfile -t TOUCHED < <(sed -n 's|^diff --git a/.* b/||p' "$@" | sort -u)
	lab_git init -q -b replay "$SCRATCH/replay"
	clone_git rev-parse --path-format=absolute --git-path objects >"$SCRATCH/replay/.git/objects/info/alternates"
	clone_git ls-tree -r "$CLONE_HEAD" -- .gitattributes "${TOUCHED[@]}" | work_git update-index --index-info
	work_git commit -q --allow-empty -m start
	work_git tag start

	# A patch is in the files if it can be taken out of them. Later patches hide earlier ones, so they go first.
	declare -gA IN_FILES=()
	for ((i = $#; i > 0; i--)); do
		! work_git apply --cached -R "${!i}" 2>/dev/null || IN_FILES[${!i}]=1
	done
	work_git reset -q --hard
}

# List the clone's commits that have not been reverted, as "commit subject" and as "patch-id commit".
read_history() {
	[ ! -e "$SCRATCH/subjects" ] || return 0
	clone_git log --no-show-signature -n $HISTORY --no-merges --format='%H %s' "$CLONE_HEAD" |
		awk '{ subject = substr($0, 42) }
			reverts[subject] > 0 { reverts[subject]--; next }
			subject ~ /^Revert ".*"$/ { reverts[substr(subject, 9, length(subject) - 9)]++ }
			{ print }' >"$SCRATCH/subjects"
	: >"$SCRATCH/ids"
	# A partial clone would download the files of each commit.
	! clone_git config --get-regexp '^remote\..*\.promisor$' >/dev/null || return 0
	cut -d' ' -f1 "$SCRATCH/subjects" | clone_git diff-tree --stdin -r -s -- "${TOUCHED[@]}" |
		clone_git diff-tree --stdin -p --diff-algorithm=histogram | work_git patch-id --stable >"$SCRATCH/ids"
}

# commit_named SUBJECT: print the clone's commit of that subject, or fail.
commit_named() {
	read_history
	SUBJECT=$1 awk 'substr($0, 42) == ENVIRON["SUBJECT"] { print substr($1, 1, 12); found = 1; exit }
		END { exit !found }' "$SCRATCH/subjects"
}

# commit_equal_to PATCH: print the clone's commit that makes the same change, or fail.
commit_equal_to() {
	read_history
	grep -m 1 "^$(work_git patch-id --stable <"$1" | cut -c1-40) " "$SCRATCH/ids" | cut -c42-53
}

mostly_adds() { work_git apply --numstat "$1" | awk '{ n += $1 - $2 } END { exit n <= 0 }'; }

# clone_has PATCH: print how the clone has it, or fail.
clone_has() {
	local commit theirs='\("(.+)"\)' applies=
	if [[ $(upstream_note "$1") =~ $theirs ]] && commit=$(commit_named "${BASH_REMATCH[1]}"); then
		echo "the tree has upstream's fix, as commit $commit"
		return
	fi
	! work_git apply --check "$1" 2>/dev/null || applies=1
	# Whatever the history says, the files do not have it now.
	[[ ! $applies || ${IN_FILES[$1]:-} ]] || return 1

	if commit=$(commit_equal_to "$1"); then
		echo "the tree has the same change, as commit $commit"
	elif [[ $applies ]]; then
		# Repeated code can let a patch apply in both directions. The one that matches more lines is right.
		work_git apply --check -R "$1" 2>/dev/null && mostly_adds "$1" && echo "the tree has its change already"
	elif [[ ${IN_FILES[$1]:-} ]]; then
		echo "the tree has its change already"
	else
		commit=$(commit_named "$(subject_of "$1")") &&
			echo "commit $commit has its subject, but is not the same change, so compare the two"
	fi
}

# would_apply PATCH...: whether those that the clone lacks apply as they are. Nothing is committed.
would_apply() {
	local patch status=0
	for patch; do
		[ -n "${IN_FILES[$patch]:-}" ] || work_git apply --cached "$patch" 2>/dev/null || { status=1; break; }
	done
	work_git read-tree HEAD
	work_git update-index -q --refresh
	return $status
}

# A three-way merge needs the files that the patch was made from. If the clone
# never had them, they come from the lab's own copy of the series.
find_originals() {
	local blob
	while read -r blob; do
		if [[ $blob == *[^0]* ]] && ! work_git cat-file -e "$blob" 2>/dev/null; then
			say "A three-way merge of $(patch_name "$1") needs files of Linux $BASE_VERSION, which come from the lab's cache."
			"$TOOLS/deps.sh" source
			LINUX='' FROM=patches "$QUEUE/series.sh" >/dev/null ||
				die "the files for a three-way merge cannot be had; see above." "Nothing was changed in $LINUX."
			echo "$REPO/objects" >>"$SCRATCH/replay/.git/objects/info/alternates"
			return
		fi
	done < <(sed -n 's/^index \([0-9a-f]*\)\.\..*/\1/p' "$1")
}

# Copy a patch, with $AUTHOR as its author if that is set.
with_author() { AUTHOR=${AUTHOR:-} perl -0777 -pe 's/^From: .*\n( .*\n)*/From: $ENV{AUTHOR}\n/m if $ENV{AUTHOR}' "$1"; }

# replay PATCH REMEDY...: commit it, or set $SKIPPED to why there is no need. A conflict ends the script.
replay() {
	local before
	! SKIPPED=$(clone_has "$1") || return 0
	if work_git apply --check "$1" 2>/dev/null; then
		with_author "$1" | work_git am -q --whitespace=nowarn
		return
	fi
	find_originals "$1"
	before=$(work_git rev-parse HEAD)
	with_author "$1" | work_git am -q -3 --whitespace=nowarn >"$SCRATCH/merge" 2>&1 || {
		work_git diff --name-only --diff-filter=U | sed 's/^/Conflict in /' | grep . >&2 || sed '/^hint/d' "$SCRATCH/merge" >&2
		die "${1#"$TOP"/} conflicts with $LINUX." "${@:2}"
	}
	if [ "$(work_git rev-parse HEAD)" = "$before" ]; then
		# shellcheck disable=SC2034 # the caller reads it
		SKIPPED="the tree has its change already"
	else
		say "Merged $(patch_name "$1") three ways, as the code around it differs. Review the result."
	fi
}
