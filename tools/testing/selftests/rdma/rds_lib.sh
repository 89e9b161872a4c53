#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Two rxe devices for RDS, which works only in the initial namespace. So both
# addresses are local, and only their sources keep the traffic on the cable.

# shellcheck source=/dev/null
. "$(dirname "${BASH_SOURCE[0]}")/ib_lib.sh"

RDS_A=198.18.0.1 RDS_B=198.18.0.2

# offer frmr|fmr|both|none: what the next device can do.
offer()
{
	case $1 in
	fmr | none) new_devices_get mem_mgt_ext 0 ;;&
	fmr | both) new_devices_get fmr 1 ;;&
	frmr | both) [ ! -e "$RXE_DEBUG/mem_mgt_ext" ] || new_devices_get mem_mgt_ext 1 ;;&
	frmr | none) [ ! -e "$RXE_DEBUG/fmr" ] || new_devices_get fmr 0 ;;
	esac
}

# address_end NETDEV OWN PEER PEERS_NETDEV
address_end()
{
	echo 1 >"/proc/sys/net/ipv4/conf/$1/accept_local"
	echo 0 >"/proc/sys/net/ipv4/conf/$1/rp_filter"
	ip -batch - <<-EOF
		link set $1 up
		address replace $2/32 dev $1
		route replace $3/32 dev $1
		neigh replace $3 dev $1 lladdr $(<"/sys/class/net/$4/address") nud permanent
	EOF
}

# Undo what a link's going down, or a new device, has undone.
address_ends()
{
	local a=$CABLE_A b=$CABLE_B

	if [ "$LINK" = rxe_ib ]; then
		a=$(ipoib_name "$HCA_A") b=$(ipoib_name "$HCA_B")
	fi
	address_end "$a" "$RDS_A" "$RDS_B" "$b"
	address_end "$b" "$RDS_B" "$RDS_A" "$a"
	wait_until file_is "/sys/class/net/$a/operstate" up
	wait_until file_is "/sys/class/net/$b/operstate" up
	[ "$LINK" = rxe_ib ] || wait_until has_gid "$HCA_A" ffff:c612
	[ "$LINK" = rxe_ib ] || wait_until has_gid "$HCA_B" ffff:c612
}

# rds_rig rxe|rxe_ib OFFER_A [OFFER_B]
rds_rig()
{
	LINK=$1
	need_programs rds_load
	need_modules rdma_rxe rds_rdma
	[ "$LINK" = rxe ] || { need_rxe_ib; need_modules ib_ipoib; }
	add_cable
	offer "$2"
	add_device "$HCA_A" "$CABLE_A" "$LINK"
	offer "${3:-$2}"
	add_device "$HCA_B" "$CABLE_B" "$LINK"
	if [ "$LINK" = rxe_ib ]; then
		wait_until port_is "$PORT_B" INIT
		start_sm
	fi
	address_ends
}

# shared_rds_rig rxe|rxe_ib OFFER_A [OFFER_B]
shared_rds_rig()
{
	LINK=$1
	shared_rig rds_rig "$1" "$2" "${3:-$2}"
}

pinned()
{
	echo 1 >/proc/sys/vm/stat_refresh
	awk '/^nr_foll_pin_acquired/ { n += $2 } /^nr_foll_pin_released/ { n -= $2 }
		END { print n }' /proc/vmstat
}

# pins_are NUMBER
pins_are()
{
	[ "$(pinned)" = "$1" ]
}

remove_a()
{
	rdma link del "$HCA_A"
}

restore_a()
{
	rdma link add "$HCA_A" type "$LINK" netdev "$CABLE_A"
	[ "$LINK" = rxe ] || { wait_until port_is "$PORT_A" INIT; sweep; }
	address_ends
}

flap_cable()
{
	ip link set "$CABLE_A" down
	ip link set "$CABLE_A" up
	[ "$LINK" = rxe ] || { wait_until port_is "$PORT_A" INIT; sweep; }
	address_ends
}

# rds_probe OWNER_ADDRESS PEER_ADDRESS CASE [COMMAND [COMMAND]]: see rds_probe.c.
rds_probe()
{
	OWNER=$1 PEER=$2 COMMAND1=${4:-false} COMMAND2=${5:-false} \
		harness "$RDMA_TESTS/rds_probe" -r "probe.$3"
}

# finishes NAME PID
finishes()
{
	wait_until is_gone "$2"
	wait "$2" || fail "$1: $(cat "$TMP/$1" "$TMP/$1.err")"
}

# rds_server THREADS: at RDS_B. Sets SERVER.
rds_server()
{
	start server rds_load -b "$RDS_B" -T "$1"
	# shellcheck disable=SC2034
	SERVER=$PID
	wait_until eval "[ \$(grep -c listening $TMP/server.err) = $1 ]"
}

# shellcheck disable=SC2034
RDS_CLIENT=(rds_load -b "$RDS_A" -c "$RDS_B" -t "$DEADLINE")
