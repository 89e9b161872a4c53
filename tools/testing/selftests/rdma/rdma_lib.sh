#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2034 # the tests use these variables
#
# Cases, deadlines, and a pair of software RDMA devices in namespaces of their
# own. A case runs in a subshell, fails at its first failing command, and then
# runs what it deferred.

RDMA_TESTS=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
PATH=$RDMA_TESTS:$PATH
# shellcheck source=/dev/null
. "$RDMA_TESTS/../kselftest/ktap_helpers.sh"
# shellcheck source=/dev/null
. "$RDMA_TESTS/../net/lib/sh/defer.sh"

# Seconds to wait for what should take a moment; emulation is slow.
: "${DEADLINE:=60}"

ID=$$
NS_A=rdma-a-$ID NS_B=rdma-b-$ID
DEV_A=ra$ID DEV_B=rb$ID
IP_A=192.0.2.1 IP_B=192.0.2.2
IP6_A=2001:db8::1 IP6_B=2001:db8::2
MAC_A=02:00:00:00:00:01 MAC_B=02:00:00:00:00:02

fail()
{
	echo "$*" >&2
	exit 1
}

skip()
{
	echo "$*" >"$TMP/skip"
	exit "$KSFT_SKIP"
}

# disruptive WHY: for a whole test, which then needs RDMA_TESTS_DISRUPT=1.
disruptive()
{
	[ "${RDMA_TESTS_DISRUPT:-}" != 1 ] || return 0
	ktap_print_header
	ktap_skip_all "$1; set RDMA_TESTS_DISRUPT=1"
	exit "$KSFT_SKIP"
}

need_modules()
{
	local module

	for module; do
		[ -d "/sys/module/$module" ] || modprobe -q "$module" ||
			skip "no module $module"
	done
}

need_programs()
{
	local program

	for program; do
		command -v "$program" >/dev/null || skip "no $program"
	done
}

# file_is FILE PATTERN
file_is()
{
	local text

	read -r text <"$1"
	# shellcheck disable=SC2053
	[[ $text == $2 ]]
}

# set_file FILE VALUE: until the case ends.
set_file()
{
	defer eval "echo $(<"$1") >$1"
	echo "$2" >"$1"
}

RXE_DEBUG=/sys/kernel/debug/rdma_rxe

need_switch()
{
	need_modules rdma_rxe
	[ -e "$RXE_DEBUG/$1" ] || skip "no $RXE_DEBUG/$1 (CONFIG_RDMA_RXE_TEST_SWITCHES)"
}

# set_switch FILE VALUE: one of rxe's, until the case ends.
set_switch()
{
	need_switch "$1"
	set_file "$RXE_DEBUG/$1" "$2"
}

# expect_eq WHAT ACTUAL EXPECTED
expect_eq()
{
	[ "$2" = "$3" ] || fail "$1 is '$2', not '$3'"
}

# expect_json FILE JQ_CONDITION
expect_json()
{
	[ "$(jq "$2" "$1")" = true ] || fail "not true: $2 in $(<"$1")"
}

# expect_status STATUS COMMAND...
expect_status()
{
	local want=$1 status=0

	shift
	"$@" || status=$?
	expect_eq "the status of '$*'" "$status" "$want"
}

# harness COMMAND...: it runs one test of kselftest_harness.h, which decides the case.
harness()
{
	local output

	output=$("$@" 2>&1) || fail "$output"
	[[ ! $output =~ \#\ SKIP\ ([^$'\n']*) ]] || skip "${BASH_REMATCH[1]}"
	[[ $output == *' pass:1 '* ]] || fail "$output"
}

# pause SECONDS: a builtin, as a fork is slow under emulation.
exec {NEVER_READY}<> <(:)
pause()
{
	read -rt "$1" -u "$NEVER_READY" || true
}

# Unlike slowwait of net/lib.sh, this does not fork three times for each try.
wait_until()
{
	local end=$((SECONDS + DEADLINE))

	until "$@" >/dev/null 2>&1; do
		[ "$SECONDS" -lt "$end" ] || fail "timed out waiting for: $*"
		pause 0.1
	done
}

is_gone()
{
	! kill -0 "$1" 2>/dev/null
}

stop()
{
	# The PID of a job that has been waited for may be somebody else's.
	[[ $'\n'$(jobs -p)$'\n' == *$'\n'$1$'\n'* ]] || return 0
	{ kill -KILL "$1" && wait "$1"; } 2>/dev/null || true
}

# start NAME COMMAND...: run it in the background until the case ends, with its
# output in $TMP/NAME and $TMP/NAME.err. Sets PID.
start()
{
	local name=$1

	shift
	: >"$TMP/$name.err"
	"$@" >"$TMP/$name" 2>"$TMP/$name.err" &
	PID=$!
	defer stop "$PID"
}

# Arrays, not functions, so that the PID of a background job is the program's.
IN_A=(nsenter "--net=/run/netns/$NS_A")
IN_B=(nsenter "--net=/run/netns/$NS_B")

add_ns()
{
	[[ $1 != "$NS_A" && $1 != "$NS_B" ]] || drop_pair
	ip netns add "$1"
	defer ip netns del "$1"
}

# add_rdma NAMESPACE NAME rxe|siw NETDEV
add_rdma()
{
	need_modules "${3/rxe/rdma_rxe}" rdma_ucm
	nsenter "--net=/run/netns/$1" rdma link add "$2" type "$3" netdev "$4"
	defer del_rdma "$1" "$2"
}

del_rdma()
{
	nsenter "--net=/run/netns/$1" rdma link del "$2" 2>/dev/null || true
}

# has_gid DEVICE PATTERN
has_gid()
{
	grep -qs "$2" "/sys/class/infiniband/$1/ports/1/gids/"[0-7]
}

wait_for_gids()
{
	wait_until has_gid "$DEV_A" ffff:c000
	wait_until has_gid "$DEV_B" ffff:c000
	wait_until has_gid "$DEV_A" ^2001
	wait_until has_gid "$DEV_B" ^2001
}

drop_pair()
{
	[ -e "$TMP/.pair" ] || return 0
	rm "$TMP/.pair"
	del_rdma "$NS_A" "$DEV_A"
	del_rdma "$NS_B" "$DEV_B"
	ip netns del "$NS_A"
	ip netns del "$NS_B"
}

make_pair()
{
	need_modules veth "${1/rxe/rdma_rxe}" rdma_ucm
	drop_pair
	echo "$1" >"$TMP/.pair"
	ip netns add "$NS_A"
	ip netns add "$NS_B"
	ip -n "$NS_A" -batch - <<-EOF
		link add eth0 address $MAC_A mtu 4200 type veth peer name eth0 netns $NS_B
		link set eth0 up
		link set lo up
	EOF
	ip -n "$NS_B" -batch - <<-EOF
		link set eth0 address $MAC_B mtu 4200 up
		link set lo up
	EOF
	"${IN_A[@]}" rdma link add "$DEV_A" type "$1" netdev eth0
	"${IN_B[@]}" rdma link add "$DEV_B" type "$1" netdev eth0
}

pair_is_idle()
{
	! rdma resource show cm_id | grep -E "^link ($DEV_A|$DEV_B)/"
}

# reset_end NAMESPACE IPV4 IPV6
reset_end()
{
	ip -n "$1" -batch - <<-EOF
		address replace $2/24 dev eth0
		address replace $3/64 dev eth0 nodad
		route flush proto boot
		neigh flush dev eth0 nud all
	EOF
}

# rdma_pair [rxe|siw]: DEV_A in NS_A and DEV_B in NS_B, over a veth pair whose
# ends are both called eth0. Traffic within one rxe device would skip the stack.
#
# rxe's thousands of sysfs files take long to make on a debug kernel, so a case
# that passes leaves the pair to the next. It must undo what it changed, other
# than IPv4 routes and neighbours.
rdma_pair()
{
	local type=${1:-rxe} class=/sys/class/infiniband

	if grep -qs "$type" "$TMP/.pair" && [ -e "$class/$DEV_A" ] && [ -e "$class/$DEV_B" ]; then
		wait_until pair_is_idle
	else
		make_pair "$type"
	fi
	reset_end "$NS_A" "$IP_A" "$IP6_A"
	reset_end "$NS_B" "$IP_B" "$IP6_B"
	[ "$type" != rxe ] || wait_for_gids
}

# Take address resolution out of the picture.
pin_neighbours()
{
	"${IN_A[@]}" ip -batch - <<-EOF
		neigh replace $IP_B lladdr $MAC_B dev eth0 nud permanent
		neigh replace $IP6_B lladdr $MAC_B dev eth0 nud permanent
	EOF
	"${IN_B[@]}" ip -batch - <<-EOF
		neigh replace $IP_A lladdr $MAC_A dev eth0 nud permanent
		neigh replace $IP6_A lladdr $MAC_A dev eth0 nud permanent
	EOF
}

# storm_server OPTION...: listen in NS_B. Sets SERVER.
storm_server()
{
	start server "${IN_B[@]}" rdma_storm --server --json "$@"
	SERVER=$PID
	wait_until grep -q listening "$TMP/server.err"
}

# The client in NS_A. STORM_TO takes an address next. A later --timeout overrides this one.
STORM_TO=("${IN_A[@]}" rdma_storm --json --timeout "$DEADLINE" --connect)
STORM=("${STORM_TO[@]}" "$IP_B")

# aim_storms_at ADDRESS: until the case ends.
aim_storms_at()
{
	STORM=("${STORM_TO[@]}" "$1")
}

# storm OPTION...: run it, with the result in $TMP/client.
storm()
{
	"${STORM[@]}" "$@" >"$TMP/client"
}

# Every connection must work.
good_storm()
{
	storm "$@" || fail "rdma_storm $*: $(<"$TMP/client")"
}

# hold_lock NAMESPACE NETDEV [MS [GAP_MS]]: see hold_netlock.c. Sets HOLDER.
hold_lock()
{
	start holder nsenter "--net=/run/netns/$1" hold_netlock "${@:2}"
	HOLDER=$PID
	wait_until grep -q . "$TMP/holder.err"
	! grep -q userfaultfd "$TMP/holder.err" || skip "no userfaultfd"
	grep -q held "$TMP/holder.err" || fail "$(<"$TMP/holder.err")"
}

TRACING=/sys/kernel/tracing

# trace GROUP/EVENT: record it, in the file that TRACE names.
trace()
{
	local instance=$TRACING/instances/rdma_$ID

	mkdir "$instance" || skip "no tracing"
	defer rmdir "$instance"
	echo 1 >"$instance/events/$1/enable"
	TRACE=$instance/trace
}

# probe FUNCTION [FETCH_ARG...]: trace its calls. One probe to a case.
probe()
{
	echo "p:rdma_$ID $*" >>$TRACING/kprobe_events || skip "no kprobe on $1"
	defer eval "echo -:rdma_$ID >>$TRACING/kprobe_events"
	trace "kprobes/rdma_$ID"
}

calls()
{
	awk -v name="rdma_$ID" '$1 == name { print $2 }' $TRACING/kprobe_profile
}

calls_reach()
{
	[ "$(calls)" -ge "$1" ]
}

# run_case COMMAND...: in a subshell, with an empty $TMP. Sets CASE_STATUS.
# Do not call it as a condition, which would switch "set -e" off inside.
run_case()
{
	rm -rf "${TMP:?}"/*
	(
		trap 'set +e; trap - ERR; defer_scopes_cleanup' EXIT
		trap 'echo "failed at ${BASH_SOURCE[0]##*/}:$LINENO: $BASH_COMMAND" >&2' ERR
		set -eE -o pipefail
		"$@"
	)
	CASE_STATUS=$?
	[ "$CASE_STATUS" = 0 ] || drop_pair
}

make_tmp()
{
	TMP=$(mktemp -d)
	trap 'drop_pair; rm -rf "$TMP"' EXIT
}

SLOW_CASES=()

# slow CASE...: these run only with RDMA_TESTS_SLOW=1, or when CASES picks them.
# Call it before run_tests, with the same strings.
slow()
{
	SLOW_CASES+=("$@")
}

# is_among WORD CANDIDATE...
is_among()
{
	local candidate

	for candidate in "${@:2}"; do
		[ "$candidate" != "$1" ] || return 0
	done
	return 1
}

bail_out()
{
	echo "Bail out! $*"
	exit "$KSFT_FAIL"
}

# pick_cases CASE...: sets PICKED. A runner that gives the same CASES to several
# tests sets CASES_MAY_MISS=1, and checks the words itself.
pick_cases()
{
	local name word words

	for name in "${SLOW_CASES[@]}"; do
		is_among "$name" "$@" || bail_out "the slow case '$name' does not exist"
	done

	IFS=, read -ra words <<<"${CASES:-}"
	for word in "${words[@]}"; do
		[[ ${CASES_MAY_MISS:-} = 1 || $(printf '%s\n' "$@") == *"$word"* ]] ||
			bail_out "CASES: no case of ${0##*/} contains '$word'"
	done

	PICKED=()
	for name; do
		if [ -n "${CASES:-}" ]; then
			for word in "${words[@]}"; do
				[[ -n $word && $name == *"$word"* ]] || continue
				PICKED+=("$name")
				break
			done
		elif [ "${RDMA_TESTS_SLOW:-}" != 1 ] && is_among "$name" "${SLOW_CASES[@]}"; then
			ktap_print_msg "left out as slow: $name"
		else
			PICKED+=("$name")
		fi
	done
}

# run_tests CASE...: each is a function name and its arguments, in one string.
# CASES=word,word in the environment picks those that contain one of the words.
run_tests()
{
	local name tool words

	ktap_print_header
	pick_cases "$@"
	set -- "${PICKED[@]}"
	for tool in ip rdma jq nsenter ethtool ibv_devinfo rdma_storm; do
		command -v "$tool" >/dev/null && continue
		ktap_skip_all "no $tool"
		exit "$KSFT_SKIP"
	done
	if [ "$(id -u)" != 0 ]; then
		ktap_skip_all "needs root"
		exit "$KSFT_SKIP"
	fi

	make_tmp
	ktap_set_plan $#
	for name; do
		read -ra words <<<"$name"
		run_case "${words[@]}" >"$TMP/.log" 2>&1
		sed 's/^/# /' "$TMP/.log"
		case $CASE_STATUS in
		0) ktap_test_pass "$name" ;;
		*) if [ -e "$TMP/skip" ]; then
			ktap_print_msg "$(<"$TMP/skip")"
			ktap_test_skip "$name"
		   else
			ktap_test_fail "$name"
		   fi ;;
		esac
	done
	ktap_finished
}
