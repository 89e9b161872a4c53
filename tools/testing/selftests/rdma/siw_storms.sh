#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# siw's listener survives many peers, and peers that hang up or stay silent.

. "$(dirname "$0")/recovery_lib.sh"

siw_has_many_qps()
{
	rdma_pair siw
	storm_server -b "$IP_B"
	good_storm -C 200 -t $((DEADLINE / 3))
}

# Connections that come and go before the listener has accepted them.
siw_survives_hang_ups()
{
	rdma_pair siw
	storm_server -L 2 -b "$IP_B"
	# rdma-cm picks its ports without knowing of those in TIME_WAIT.
	"${IN_A[@]}" sysctl -q net.ipv4.tcp_max_tw_buckets=0
	"${IN_A[@]}" bash -c "for n in {1..200}; do : 3<>/dev/tcp/$IP_B/7471; done"
	works_again
}

endpoints_are_freed()
{
	local endpoint

	endpoint=$(grep -o 'siw_cep_alloc.* ptr=[0-9a-f]*' "$TRACE" | sed 's/.*ptr=//')
	[ -n "$endpoint" ] &&
		sed -n '/siw_cep_alloc/,$p' "$TRACE" | grep "kfree: .*ptr=$endpoint" >/dev/null
}

siw_frees_a_silent_peer()
{
	rdma_pair siw
	storm_server -b "$IP_B"
	trace kmem/kmalloc
	echo 'call_site.function == siw_cep_alloc' >"${TRACE%/*}/events/kmem/kmalloc/filter"
	: >"$TRACE"
	silent_peer
	echo 'comm ~ "kworker*"' >"${TRACE%/*}/events/kmem/kfree/filter"
	echo 1 >"${TRACE%/*}/events/kmem/kfree/enable"
	stop "$SILENT"
	DEADLINE=$((DEADLINE / 5)) wait_until endpoints_are_freed
}

# For KASAN: the endpoint may be freed after its device.
siw_goes_before_a_silent_peer()
{
	rdma_pair siw
	storm_server -b "$IP_B"
	silent_peer
	stop "$SERVER"
	del_rdma "$NS_B" "$DEV_B"
	stop "$SILENT"
	wait_until no_tcp_connection
}

# iWARP refuses what overflows the backlog. None may be left to time out.
siw_answers_an_overflow()
{
	rdma_pair siw
	storm_server -b "$IP_B" --backlog 1
	storm -P 4 -C 20 || true
	expect_json "$TMP/client" '.established > 0 and
		all(.failures[]; .cause == "rejected" or .status == -104)'
}

disruptive "can crash an unpatched kernel"
run_tests siw_has_many_qps siw_survives_hang_ups siw_frees_a_silent_peer \
	siw_answers_an_overflow siw_goes_before_a_silent_peer
