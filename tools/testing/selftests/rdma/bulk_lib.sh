#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Checked transfers with bulk.c, and changes to the link that they cross.

# shellcheck source=/dev/null
. "$(dirname "${BASH_SOURCE[0]}")/cm_lib.sh"

# bulk_server NAMESPACE ADDRESS [OPTION...]: it serves one client. Sets SERVER.
bulk_server()
{
	start server nsenter "--net=/run/netns/$1" bulk "${@:3}" serve "$2"
	SERVER=$PID
	wait_until grep -q . "$TMP/server.err"
	grep -q listening "$TMP/server.err" || fail "$(<"$TMP/server.err")"
}

# bulk_client NAMESPACE ARG...: its output goes to $TMP/client and $TMP/client.err.
bulk_client()
{
	timeout "$DEADLINE" nsenter "--net=/run/netns/$1" bulk "${@:2}" \
		>"$TMP/client" 2>"$TMP/client.err"
}

# good_bulk NAMESPACE ARG...: both ends must be content.
good_bulk()
{
	bulk_client "$@" || fail "bulk ${*:2}: status $?, $(cat "$TMP"/{client,server}.err)"
	wait_until is_gone "$SERVER"
	wait "$SERVER" || fail "the server of bulk ${*:2}: $(<"$TMP/server.err")"
}

# bad_bulk ERROR NAMESPACE ARG...: the client must fail, and say that.
bad_bulk()
{
	expect_status 1 bulk_client "${@:2}"
	grep -q "$1" "$TMP/client.err" || fail "not '$1', but: $(<"$TMP/client.err")"
}

# transfer ARG...: from A to a new server in B.
transfer()
{
	bulk_server "$NS_B" ::
	good_bulk "$NS_A" "$@"
}

# set_link NAMESPACE ATTRIBUTE VALUE: of eth0, until the case ends.
set_link()
{
	defer ip -n "$1" link set eth0 "$2" "$(ip -n "$1" -d -j link show eth0 | jq ".[0].$2")"
	ip -n "$1" link set eth0 "$2" "$3"
}

# set_feature NAMESPACE FEATURE on|off: until the case ends. It must have been the opposite.
set_feature()
{
	local ethtool=(nsenter "--net=/run/netns/$1" ethtool -K eth0 "$2")
	local -A opposite=([on]=off [off]=on)

	"${ethtool[@]}" "$3" >/dev/null
	defer "${ethtool[@]}" "${opposite[$3]}"
}

# hw_counter DEVICE NAME
hw_counter()
{
	rdma -j statistic show link "$1/1" | jq ".[0].$2"
}
