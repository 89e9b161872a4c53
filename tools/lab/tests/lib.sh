# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Host-side tests: a copy of the lab, with a toy series on a toy Linux 7.3.

HERE=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
unset TESTS_OF LINUX TREE FROM FORCE RESULT HTML OUT VERSION KERNEL T B TOPIC SET PATCH SELFTESTS MAKEFLAGS
export GIT_CONFIG_GLOBAL=/dev/null GIT_{AUTHOR,COMMITTER}_NAME=test GIT_{AUTHOR,COMMITTER}_EMAIL=test@test.invalid

fail() { echo "$*" >&2; exit 1; }
expect_eq() { [ "$1" = "$2" ] || fail "got '$1', expected '$2'"; }

lab() { make -s -C project "$@"; }

# refused PATTERN MAKE_ARGS...
refused() {
	! lab "${@:2}" >log 2>&1 || fail "make ${*:2} succeeded"
	grep -q -- "$1" log || fail "make ${*:2}: $(<log)"
}

# commit DIR FILE TEXT
commit() {
	mkdir -p "$(dirname "$1/$2")"
	echo "$3" >>"$1/$2"
	git -C "$1" add "$2"
	git -C "$1" commit -qm "Add $3"
}

# toy_linux DIR PATCHLEVEL
toy_linux() {
	git init -q -b main "$1"
	commit "$1" Makefile "$(printf 'VERSION = 7\nPATCHLEVEL = %s\nSUBLEVEL = 0' "$2")"
	commit "$1" drivers/old.c stock
}

# Make project/, whose two patches create drivers/new.c and change drivers/old.c, and linux/.
toy_project() {
	export LAB_CACHE=$PWD/cache
	mkdir -p project/tools
	cp -r "$HERE"/../../{*.sh,host,lab,queue,report} project/tools
	cp "$HERE/../../../Makefile" project
	toy_linux linux 3
	git clone -q linux author
	commit author drivers/new.c first
	commit author drivers/old.c second
	git -C author format-patch -q -2 -o "$PWD/project/patches/10-toy"
}

# cover TOPIC LINE...: write the header of that topic's cover.
cover() { printf '%s\n' "${@:2}" '' 'Why.' '' 'Tested on toys.' >"project/patches/$1/cover.txt"; }

# toy_topic TOPIC LINE...: its one patch creates drivers/TOPIC.c, and its cover has those lines.
toy_topic() {
	commit author "drivers/$1.c" "$1"
	git -C author format-patch -q -1 -o "$PWD/project/patches/$1"
	cover "$@"
}

# Give the cache its base, so that nothing is downloaded.
toy_cache() {
	git init -q --bare cache/linux.git
	git -C "$1" push -q "$PWD/cache/linux.git" "HEAD:refs/base/$(sed -n 's/^BASE_VERSION=//p' project/tools/queue/base.conf)"
}

# paired_result ROW...: print a made-up result file. A row is a jq object with name, stock and patched.
paired_result() {
	jq --argjson rows "$(IFS=,; jq -n "[$*]")" '.rows = [.rows[0] + {conditions: []} + $rows[] | .censored as $censored |
		{pairs: [[.stock, .patched] | transpose[] | {stock: .[0], patched: .[1], $censored}]} + .]' "$HERE/result-v1.json"
}

# run_cases FUNCTION...: each in an empty folder; it fails at its first failing command.
run_cases() {
	local name n=0 status failed=0
	echo "1..$#"
	for name; do
		mkdir "$IO/$name"
		(set -e; cd "$IO/$name"; "$name") >"$IO/$name.log" 2>&1
		status=$?
		if [ $status = 0 ]; then
			echo "ok $((++n)) $name"
			rm -rf "${IO:?}/$name"
		else
			sed 's/^/# /' "$IO/$name.log"
			echo "not ok $((++n)) $name"
			failed=1
		fi
	done
	return $failed
}
