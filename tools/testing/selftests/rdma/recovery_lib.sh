#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2034 # the tests use these variables
#
# Start a storm that a test will cut short, and see what it leaves behind.

# shellcheck source=/dev/null
. "$(dirname "${BASH_SOURCE[0]}")/cm_lib.sh"

# storm_under_way rxe|siw: connections in every state. Sets CLIENT.
storm_under_way()
{
	rdma_pair "$1"
	storm_server -L 2
	start busy "${STORM[@]}" -L 2 -P 2 -C 5000 -w 8 -M 64 -t 1000
	CLIENT=$PID
	wait_until reaches 20 ids "$DEV_B"
}

# is_drained DEVICE: it has no more than its listeners and QP1.
is_drained()
{
	[ "$(ids "$1")" = 0 ] && ! rdma resource show qp link "$1/1" | grep -q 'type RC'
}

# A server gives up on a request that is never confirmed after 66 s.
drains()
{
	DEADLINE=$((DEADLINE + 80)) wait_until is_drained "$1"
}

works_again()
{
	good_storm -L 2 -P 2 -C 3 -M 64 -t $((DEADLINE / 3))
}

# A peer that connects, says nothing and stays. Sets SILENT.
silent_peer()
{
	start silent "${IN_A[@]}" bash -c "exec sleep 1000 3<>/dev/tcp/$IP_B/7471"
	SILENT=$PID
	wait_until eval "${IN_B[*]} ss -Hte state established | grep -q 'ino:[1-9]'"
}

no_tcp_connection()
{
	[ -z "$("${IN_B[@]}" ss -Ht state established)" ]
}
