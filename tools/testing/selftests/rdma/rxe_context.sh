#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What a packet holds, and in which context it is handled.

. "$(dirname "$0")/wire_lib.sh"

sent_more_than()
{
	[ "$(wc -l <"$TMP/flood")" -gt "$1" ]
}

# For KASAN: datagrams keep arriving while B's GID or B itself goes.
goes_under_traffic()
{
	pair_rig
	printf '%s\n' "ud 16" "connect $PEER 100 0" >"$TMP/script"
	printf 'send\n%.0s' {1..50000} >>"$TMP/script"
	start flood "${IN_A[@]}" sh -c "exec qp_script $DEV_A $GID <$TMP/script"
	wait_until sent_more_than 10

	case $1 in
	gid)
		ip -n "$NS_B" address add 192.0.2.50/32 dev eth0
		defer ip -n "$NS_B" address del 192.0.2.50/32 dev eth0
		ip -n "$NS_B" address del "$IP_B/24" dev eth0
		wait_until eval "! has_gid $DEV_B c000:0202"
		;;
	device)
		del_rdma "$NS_B" "$DEV_B"
		[ ! -e "/sys/class/infiniband/$DEV_B" ] || fail "$DEV_B is still there"
		;;
	esac
	wait_until sent_more_than $(($(wc -l <"$TMP/flood") + 10))
}

# Device B receives these, and drops them for want of a QP.
takes_no_shared_reference()
{
	local function

	pair_rig
	probe ib_device_get_by_netdev
	for function in rdma_get_gid_attr rdma_find_gid_by_port; do
		echo "p:rdma_$ID $function" >>"$TRACING/kprobe_events"
	done
	printf '%s\n' "uc 16" "connect $PEER 100 0" send "sh echo >$TRACE" send{,,} \
		"sh cp $TRACE $TMP/calls" | script
	expect_wire 'length == 4'
	! grep "rdma_$ID" "$TMP/calls" || fail "these calls write shared memory"
}

# A real-time task could keep the worker of the posting CPU from ever running.
qp1_behind_poller()
{
	need_two_cpus
	pair_rig
	confine_workers 1
	storm_server
	probe rxe_requester
	taskset 2 "${STORM[@]}" -C 4 --no-qp >/dev/null
	calls_reach 4 || fail "QP1 has not sent"
	expect_status 1 grep -m 1 "\[001\].*rdma_$ID" "$TRACE"
}

# probe_with_stack FUNCTION: a line's flags would not do, as a probe is an NMI.
probe_with_stack()
{
	probe "$1"
	echo 1 >"${TRACE%/*}/options/stacktrace"
	: >"$TRACE"
}

called_from()
{
	grep -m 1 "=> $1" <(head -n 500 "$TRACE")
}

small_messages_take_no_worker()
{
	pair_rig
	pingpong
	probe_with_stack rxe_receiver
	DEADLINE=$((DEADLINE / 5)) wait_until called_from __rxe_rcv
}

need_on_demand_paging()
{
	[[ $(ibv_devinfo -v -d "$DEV_A") == *ODP_SUPPORT* ]] ||
		skip "no CONFIG_INFINIBAND_ON_DEMAND_PAGING"
}

on_demand_paging_takes_a_worker()
{
	pair_rig
	need_on_demand_paging
	probe_with_stack rxe_odp_mr_copy
	pingpong --odp
	wait_until calls_reach 100
	called_from worker_thread
	expect_status 1 called_from __rxe_rcv
}

# The first pair of programs has PDs of its own, which the second must not notice.
on_demand_paging_spares_other_pds()
{
	pair_rig
	need_on_demand_paging
	pingpong --odp
	kill -STOP "$PID" "$SERVER"
	pingpong
	probe_with_stack rxe_receiver
	DEADLINE=$((DEADLINE / 5)) wait_until called_from __rxe_rcv
}

disruptive "changes the workqueues' CPU mask"
run_tests qp1_behind_poller small_messages_take_no_worker \
	on_demand_paging_{takes_a_worker,spares_other_pds} \
	takes_no_shared_reference "goes_under_traffic "{gid,device}
