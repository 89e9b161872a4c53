#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Packets that are lost, or that cannot leave; see rxe_loss.c.

. "$(dirname "$0")/bulk_lib.sh"
. "$(dirname "$0")/wire_lib.sh"

loss()
{
	with_peer rxe_loss "$1"
}

# filter CASE
filter()
{
	need_modules sch_ingress cls_u32 act_gact
	pair_rig
	add_qdisc "$NS_A" clsact
	BREAK="tc filter add dev eth0 egress u32 match u32 0 0 action drop" \
		MEND="tc filter del dev eth0 egress" loss "$1"
}

# small_route CASE
small_route()
{
	BREAK="ip route add $PEER_IP dev eth0 mtu lock 600" MEND="ip route del $PEER_IP" loss "$1"
}

# full_queue write|read: the end that sends the data has a slow link with a short queue.
full_queue()
{
	local ns=$NS_A

	[ "$1" = write ] || ns=$NS_B
	need_modules sch_netem
	pair_rig
	set_link "$ns" gso_max_segs 1
	add_qdisc "$ns" root netem limit 24 slot 200ms 200ms
	transfer -t 17 "$1" "$IP_B" 131072 2 2
	tc -n "$ns" -s -j qdisc show dev eth0 root >"$TMP/qdisc"
	expect_json "$TMP/qdisc" '.[0].drops > 0'
	expect_eq "the RNR NAKs" "$(hw_counter "$DEV_B" send_rnr_err)" 0
}

# slow_link write|read: an ACK takes four times the timeout.
slow_link()
{
	need_modules sch_netem
	pair_rig
	add_qdisc "$NS_A" root netem rate 8mbit
	add_qdisc "$NS_B" root netem rate 8mbit
	transfer -t 14 "$1" "$IP_B" 1048576 2 2
}

slow "slow_link "{write,read} "loss "{rnr_takes_no_retry,retry_waits_behind_responses} \
	"filter passing_failure" "small_route lasting_failure"
run_tests "loss "{local_error_has_its_status,second_nak,gap_in_a_read} \
	"loss "{timeout_beside_new_requests,seven_retries,rnr_takes_no_retry} \
	{filter,small_route}" "{passing,lasting}_failure {full_queue,slow_link}" "{write,read} \
	"loss retry_waits_behind_responses"
