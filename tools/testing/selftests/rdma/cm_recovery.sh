#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Storms that are cut short leave nothing behind, and the next one works.

. "$(dirname "$0")/cm_lib.sh"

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

client_is_killed()
{
	storm_under_way "$1"
	stop "$CLIENT"
	drains "$DEV_A"
	drains "$DEV_B"
	works_again
}

listener_is_killed()
{
	storm_under_way "$1"
	stop "$SERVER"
	drains "$DEV_B"
	stop "$CLIENT"
	drains "$DEV_A"
	storm_server -L 2
	works_again
}

idle_link_flaps()
{
	cm_rig -L 2
	flap
	works_again
}

# B keeps sending into the dead link meanwhile.
busy_link_flaps()
{
	storm_under_way rxe
	flap b_fails_to_send
	works_again
	stop "$CLIENT"
	stop "$SERVER"
	drains "$DEV_A"
	drains "$DEV_B"
}

b_fails_to_send()
{
	local errors

	errors=$(counter "$DEV_B" hw_counters/send_err)
	ip -n "$NS_B" neigh replace "$IP_A" lladdr "$MAC_A" dev eth0 nud permanent
	start doomed "${IN_B[@]}" rdma_storm -c "$IP_A" -C 1 --no-qp
	wait_until reaches $((errors + 1)) counter "$DEV_B" hw_counters/send_err
	stop "$PID"
}

# delete_device NAMESPACE DEVICE: it goes once its users have.
delete_device()
{
	start delete nsenter "--net=/run/netns/$1" rdma link del "$2"
	stop "$CLIENT"
	stop "$SERVER"
	wait_until is_gone "$PID"
	[ ! -e "/sys/class/infiniband/$2" ] || fail "$2 is still there"
}

device_is_deleted()
{
	storm_under_way "$1"
	delete_device "$NS_B" "$DEV_B"
	drains "$DEV_A"
	add_rdma "$NS_B" "$DEV_B" "$1" eth0
	[ "$1" != rxe ] || wait_for_gids
	storm_server -L 2
	works_again
}

unload()
{
	local module

	for module; do
		[ ! -d "/sys/module/$module" ] || wait_until rmmod "$module"
	done
}

# The exit functions warn of any ID, request or rxe object that is left.
modules_are_unloaded()
{
	local job

	storm_under_way "$1"
	start unresolved "${STORM[@]}" -c $IP_DEAD -C 10 -t 1000
	if [ "$1" = rxe ]; then
		dead_peer 192.0.2.101 150
	else
		silent_peer
	fi
	for job in $(jobs -p); do
		[ "$job" = "${SILENT:-}" ] || stop "$job"
	done

	# The CM goes first, under live devices and with IDs in timewait.
	unload rdma_ucm rdma_cm iw_cm ib_cm siw
	# With lockdep, QP1's socket pins rdma_rxe.
	del_rdma "$NS_A" "$DEV_A"
	del_rdma "$NS_B" "$DEV_B"
	unload rdma_rxe ib_uverbs ib_uverbs_support ib_core
	[ "$1" = rxe ] || wait_until no_tcp_connection
}

unread_events_are_dropped()
{
	rdma_pair
	pin_neighbours
	good_storm -m abandon -C 500
	drains "$DEV_A"
}

siw_has_many_qps()
{
	rdma_pair siw
	storm_server
	good_storm -C 200 -t $((DEADLINE / 3))
}

siw_listens_beside_a_twin()
{
	local index other=rdma-c-$ID

	rdma_pair siw
	need_modules dummy
	index=$(ip -n "$NS_B" -j link show eth0 | jq '.[0].ifindex')
	add_ns "$other"
	ip -n "$other" link add eth0 index "$index" up type dummy
	add_rdma "$other" "rc$ID" siw eth0
	DEADLINE=$((DEADLINE / 5)) storm_server -L 2
	works_again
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

# A peer that connects, says nothing and stays. Sets SILENT.
silent_peer()
{
	start silent "${IN_A[@]}" bash -c "exec sleep 1000 3<>/dev/tcp/$IP_B/7471"
	SILENT=$PID
	wait_until eval "${IN_B[*]} ss -Hte state established | grep -q 'ino:[1-9]'"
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

no_tcp_connection()
{
	[ -z "$("${IN_B[@]}" ss -Ht state established)" ]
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

disruptive "unloads modules, and can crash an unpatched kernel"
# The cases that stay cut the same storms short in other ways.
slow {client_is_killed,listener_is_killed}" rxe" "client_is_killed siw"
run_tests idle_link_flaps busy_link_flaps unread_events_are_dropped \
	{client_is_killed,listener_is_killed,device_is_deleted}" rxe" \
	siw_has_many_qps siw_listens_beside_a_twin siw_survives_hang_ups \
	siw_frees_a_silent_peer siw_answers_an_overflow siw_goes_before_a_silent_peer \
	{client_is_killed,listener_is_killed,device_is_deleted}" siw" \
	"modules_are_unloaded "{siw,rxe}
