#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A device is removed while its IDs resolve an address that does not answer.
# The races show as a warning or a report of KASAN, in one round of a few.

. "$(dirname "$0")/cm_lib.sh"

# removals ROUNDS
removals()
{
	local round

	rdma_pair
	defer drop_pair
	for ((round = 0; round < $1; round++)); do
		((round == 0)) || "${IN_A[@]}" rdma link add "$DEV_A" type rxe netdev eth0
		wait_until has_gid "$DEV_A" ffff:c000
		start resolver "${IN_A[@]}" cm_resolver "$IP_A" "$IP_DEAD"
		wait_until grep -q resolving "$TMP/resolver.err"
		"${IN_A[@]}" rdma link del "$DEV_A"
		wait_until is_gone "$PID"
		wait "$PID" || fail "$(<"$TMP/resolver.err")"
	done
}

disruptive "can crash an unpatched kernel"
slow "removals 12"
run_tests "removals "{2,12}
