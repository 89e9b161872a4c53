# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The base, the cache's repository of kernel source, and a neutral git.

# shellcheck source=tools/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

QUEUE=$TOOLS/queue
TREE=$(realpath -m "${TREE:-$TOP/linux}")
REPO=$CACHE/linux.git

# git without the user's configuration, so that commits and patches repeat exactly.
lab_git() {
	env -u GIT_DIR -u GIT_WORK_TREE GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 \
		GIT_{AUTHOR,COMMITTER}_NAME=lab GIT_{AUTHOR,COMMITTER}_EMAIL=lab@lab.invalid \
		GIT_{AUTHOR,COMMITTER}_DATE='2000-01-01T00:00:00Z' \
		git -c gc.auto=0 -c core.attributesFile=/dev/null -c advice.detachedHead=false "$@"
}

repo_git() { lab_git -C "$REPO" "$@"; }

# The VERSION.PATCHLEVEL.SUBLEVEL of the kernel Makefile on standard input.
makefile_version() {
	awk '$2 == "=" && $1 ~ /^(VERSION|PATCHLEVEL|SUBLEVEL)$/ && n++ < 3 { printf "%s%s", (n > 1 ? "." : ""), $3 }'
}

# shellcheck source=tools/queue/base.conf
. "$QUEUE/base.conf"

# need_base_version VERSION WHAT
need_base_version() {
	[ -n "$1" ] || die "$2 is not Linux source: it has no kernel Makefile."
	[[ $1 == "$BASE_SERIES".* ]] ||
		die "$2 is Linux $1, but the series is for Linux $BASE_SERIES." \
			"Check out v$BASE_SERIES or a $BASE_SERIES.y release."
}
