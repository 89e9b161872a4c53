#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Storms that are cut short leave nothing behind, and the next one works.

. "$(dirname "$0")/recovery_lib.sh"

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
	start unresolved "${STORM_TO[@]}" "$IP_DEAD" -C 10 -t 1000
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

disruptive "unloads modules, and can crash an unpatched kernel"
# The cases that stay cut the same storms short in other ways.
slow {client_is_killed,listener_is_killed}" rxe" "client_is_killed siw"
run_tests unread_events_are_dropped \
	{client_is_killed,listener_is_killed,device_is_deleted}" rxe" \
	siw_listens_beside_a_twin \
	{client_is_killed,listener_is_killed,device_is_deleted}" siw" \
	"modules_are_unloaded "{siw,rxe}
