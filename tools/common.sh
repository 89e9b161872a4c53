# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What every command of the Makefile needs: the cache, messages, progress, locks and apt.

set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C PATH=$PATH:/usr/sbin:/sbin

TOOLS=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
# shellcheck disable=SC2034 # the callers read it
TOP=${TOOLS%/tools}
CACHE=$(realpath -m "${LAB_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/rdma-lab}")
LOCKS=()
JOBS=${JOBS:-$(nproc)}

# Our make variables and flags mean other things to the kernel's makefiles.
unset MAKEFLAGS MFLAGS MAKELEVEL MAKEOVERRIDES KBUILD_OUTPUT

say() { printf '%s\n' "$*" >&2; }

# die CAUSE [REMEDY...]
die() {
	say "error: $1"
	shift
	[ $# = 0 ] || printf '       %s\n' "$@" >&2
	exit 2
}

# positive NAME VALUE
positive() { [[ $2 =~ ^[1-9][0-9]*$ ]] || die "$1=$2 is not a positive number."; }

[[ $CACHE != *[[:space:]:,]* ]] ||
	die "the cache path '$CACHE' has a space, colon or comma, which Kbuild and QEMU cannot take." \
		"Set LAB_CACHE to another folder."
positive JOBS "$JOBS"
mkdir -p "$CACHE"/{log,lock,tmp} 2>/dev/null ||
	die "cannot write to the cache $CACHE." "Free some space, or set LAB_CACHE to another folder."

digest() { sha256sum | cut -c1-12; }
elapsed() { printf '%d:%02d' $(($1 / 60)) $(($1 % 60)); }
free_mib() { df -Pm "$1" | awk 'NR == 2 { print $4 }'; }

# need_space DIR MIB PURPOSE
need_space() {
	local free
	free=$(free_mib "$1")
	[ "$free" -ge "$2" ] ||
		die "the disk is too full: $3 needs $2 MiB in $1, which has $free MiB." \
			"Free some space there, or use another disk (LAB_CACHE moves the cache)."
}

# one_of NAME VALUE CHOICE...
one_of() {
	local name=$1 value=$2 choice
	shift 2
	for choice; do [ "$value" != "$choice" ] || return 0; done
	die "$name=$value is not known." "Choose from: $*"
}

# pick NAME WORDS CHOICES: print the lines of CHOICES that contain one of the words.
pick() {
	local words word
	IFS=', ' read -ra words <<<"$2"
	for word in "${words[@]}"; do
		grep -qF -- "$word" <<<"$3" || die "$1=$word matches nothing." "$1=list shows the names."
	done
	grep -F "${words[@]/#/-e}" <<<"$3"
}

# Make $SCRATCH, a folder that goes when this script ends.
scratch() {
	SCRATCH=$(mktemp -d "$CACHE/tmp/XXXXXX")
	trap 'rm -rf "$SCRATCH"' EXIT
}

# lock NAME: keep other lab commands out until this shell ends.
lock() {
	local fd
	exec {fd}>"$CACHE/lock/$1"
	LOCKS+=("$fd")
	flock -n "$fd" || { say "Waiting for another lab command ($1)"; flock "$fd"; }
}

# ticker TITLE LOG OWNER: show the elapsed time until killed, or until OWNER ends.
ticker() {
	local start=$SECONDS next=60 t
	for t in "${LOCKS[@]}"; do exec {t}>&-; done
	while sleep 1 && kill -0 "$3" 2>/dev/null; do
		t=$((SECONDS - start))
		if [ -t 2 ]; then
			printf '\r\033[K%s %s  %.40s' "$1" "$(elapsed $t)" "$(tail -n 1 "$2" | tr -cd '[:print:]')" >&2
		elif [ $t -ge $next ]; then
			say "$1 $(elapsed $t)"
			next=$((next + 60))
		fi
	done
}

# step TITLE COMMAND...: run a long command with its output in a log; die if it fails.
step() {
	local title=$1 start=$SECONDS log tick status=0 owner=$BASHPID
	shift
	log=$CACHE/log/$(printf %s "$title" | tr -cs 'A-Za-z0-9.' - | cut -c1-80).log
	: >"$log"
	[ -t 2 ] || say "$title"
	ticker "$title" "$log" "$owner" >/dev/null &
	tick=$!
	# A subshell of its own keeps errexit alive inside a function.
	set +e
	(set -e; "$@") >>"$log" 2>&1 </dev/null
	status=$?
	set -e
	kill "$tick" 2>/dev/null || true
	[ ! -t 2 ] || printf '\r\033[K' >&2
	if [ $status != 0 ]; then
		tail -n 30 "$log" >&2
		! grep -q 'No space left on device' "$log" ||
			die "$title: the disk is full." "Free some space and run the command again; it resumes."
		die "$title failed." "The whole log is $log"
	fi
	say "$title: done in $(elapsed $((SECONDS - start)))"
}

# The Debian mirror that this machine already uses.
debian_mirror() {
	local uri
	# shellcheck disable=SC2016 # apt expands these
	uri=${DEBIAN_MIRROR:-$(apt-get indextargets --format '$(LABEL) $(REPO_URI)' 2>/dev/null |
		awk '$1 == "Debian" && NF == 2 && !seen++ { print $2 }')}
	[ -n "$uri" ] || die "apt knows no Debian mirror." "Run 'apt-get update', or set DEBIAN_MIRROR."
	echo "$uri"
}

# private_apt DIR "deb|deb-src SUITE" COMMAND ARGS...: run apt on that suite, leaving the host's apt state alone.
private_apt() {
	local dir=$1 type=${2% *} suite=${2#* } command=$3 mirror
	shift 3
	mkdir -p "$dir"/{lists/partial,none}
	mirror=$(debian_mirror)
	echo "$type [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" >"$dir/sources.list"
	(cd "$dir" && "$command" -o "Dir::Etc::sourcelist=$dir/sources.list" -o "Dir::Etc::sourceparts=$dir/none" \
		-o "Dir::State::lists=$dir/lists" -o "Dir::Cache=$dir" -o "APT::Sandbox::User=$(id -un)" "$@")
}
