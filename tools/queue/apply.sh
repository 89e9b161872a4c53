#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Commit the series, or what SET= and TOPIC= choose, to the clone in LINUX=:
# all that it lacks, or nothing.

# shellcheck source=tools/queue/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tools/queue/patches.sh
. "$QUEUE/patches.sh"
# shellcheck source=tools/queue/replay.sh
. "$QUEUE/replay.sh"

[ -n "${LINUX:-}" ] || die "no kernel tree is named." "Run: make apply LINUX=/path/to/linux"
choose_topics
command -v git >/dev/null || "$TOOLS/deps.sh" source
[ -e "$LINUX/.git" ] || die "$LINUX is not the top of a git clone." \
	"For an unpacked tarball, run there: git init && git add -Af && git commit -m base"
version=$(clone_git show HEAD:Makefile 2>/dev/null | makefile_version) || version=
printf '%s\n' "$BASE_SERIES" "$version" | sort -CV || need_base_version "$version" "$LINUX"
need_settled "$LINUX" -uno
clone_git var GIT_COMMITTER_IDENT >/dev/null 2>&1 ||
	die "git does not know who you are, so it cannot commit." "Set user.name and user.email with 'git config'."
need_space "$LINUX" 100 "applying the series"
list_patches
[ -z "$CHOICE" ] || patches_of "${CHOSEN[@]}"
say_choice
if ! printf '%s\n' "$BASE_VERSION" "$version" | sort -CV; then
	say "Notice: $LINUX is Linux $version. The series is made for $BASE_VERSION, and some patches need that release's stable fixes."
elif [[ $version != "$BASE_SERIES".* ]]; then
	say "Notice: $LINUX is Linux $version, and the series has been tested only on $BASE_VERSION."
fi

scratch
start_replay "${PATCHES[@]}"
count=0
for patch in "${PATCHES[@]}"; do
	AUTHOR='' replay "$patch" "Nothing was changed. Use Linux $BASE_VERSION, or merge by hand with 'git am -3'."
	if [ -n "$SKIPPED" ]; then say "Skipped $(patch_name "$patch"): $SKIPPED."; else count=$((count + 1)); fi
done
[ $count != 0 ] || { say "$LINUX already has all ${#PATCHES[@]} patches. Nothing was changed."; exit; }

# The rehearsal took a while, and "git am --abort" must find nothing of the user's to undo.
need_settled "$LINUX" -uno
[ "$(clone_git rev-parse HEAD)" = "$CLONE_HEAD" ] || die "HEAD of $LINUX has moved meanwhile." "Run the command again."
while read -r path; do
	[[ ! -e $LINUX/$path && ! -L $LINUX/$path ]] ||
		die "the series creates $path, and $LINUX has an untracked file of that name." "Nothing was changed. Move it away."
done < <(work_git diff --no-renames --name-only --diff-filter=A start)
work_git diff --binary start | clone_git apply --check --index --allow-empty --whitespace=nowarn ||
	die "$LINUX has changes that 'git status' does not show; see above." "Nothing was changed."

work_git format-patch -q -k --no-signature -o "$SCRATCH/patches" start
undo() {
	clone_git am --abort || die "git am stopped, and so did its abort." "Run in $LINUX: git am --abort"
	die "git am did not finish; see above." "$LINUX is back at ${CLONE_HEAD:0:12}."
}
trap undo INT TERM
clone_git am -q -k --whitespace=nowarn "$SCRATCH"/patches/* || undo
say "Applied $count of ${#PATCHES[@]} patches to $LINUX, on top of ${CLONE_HEAD:0:12}."
