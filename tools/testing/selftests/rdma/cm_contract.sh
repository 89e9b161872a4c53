#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# rdma-cm's options and events mean the same on siw as on rxe. Each case takes
# the kind of device.

. "$(dirname "$0")/bulk_lib.sh"

TOS=104

# count_marked NAMESPACE 4|6: of the packets that leave it.
count_marked()
{
	local -A match=([4]="ip u32 match ip tos" [6]="ipv6 u32 match ip6 priority")

	add_qdisc "$1" clsact
	# shellcheck disable=SC2086 # several words
	tc -n "$1" filter add dev eth0 egress protocol ${match[$2]} $TOS 0xfc action pass
}

marked_bytes()
{
	tc -n "$1" -s -j filter show dev eth0 egress | jq '[.. | .stats?.bytes // empty] | add'
}

# type_of_service rxe|siw 4|6: the client marks a write, and the server a read's responses.
type_of_service()
{
	local address=$IP_B verb ns

	[ "$2" = 4 ] || address=$IP6_B
	need_modules sch_ingress cls_u32 act_gact
	rdma_pair "$1"
	count_marked "$NS_A" "$2"
	count_marked "$NS_B" "$2"
	for verb in write read; do
		bulk_server "$NS_B" "$address" -q $TOS
		good_bulk "$NS_A" -q $TOS $verb "$address" 65536 1 1
	done
	for ns in "$NS_A" "$NS_B"; do
		reaches 65536 marked_bytes "$ns" || fail "$ns marked $(marked_bytes "$ns") bytes"
	done
}

nobody_listens()
{
	rdma_pair "$1"
	bad_bulk RDMA_CM_EVENT_REJECTED "$NS_A" write "$IP_B" 8 1 1
}

server_rejects()
{
	rdma_pair "$1"
	storm_server --reject --port 7174
	bad_bulk RDMA_CM_EVENT_REJECTED "$NS_A" write "$IP_B" 8 1 1
}

only_ipv6()
{
	rdma_pair "$1"
	bulk_server "$NS_B" :: -6
	bad_bulk RDMA_CM_EVENT_REJECTED "$NS_A" write "$IP_B" 8 1 1
	good_bulk "$NS_A" write "$IP6_B" 8 1 1
}

dead_peer()
{
	rdma_pair "$1"
	ip -n "$NS_A" neigh replace "$IP_DEAD" lladdr 02:00:00:00:00:77 dev eth0 nud permanent
	"${IN_A[@]}" sysctl -q net.ipv4.tcp_syn_{retries=1,linear_timeouts=0}
	defer drop_pair
	DEADLINE=120 bad_bulk RDMA_CM_EVENT_UNREACHABLE "$NS_A" write "$IP_DEAD" 8 1 1
}

received_bytes()
{
	ss -N "$NS_A" -Htni | sed -n 's/.*bytes_received:\([0-9]*\).*/\1/p'
}

# The process has connections, and never reads its events.
removal_beside_a_process()
{
	rdma_pair "$1"
	storm_server
	start holder "${STORM[@]}" -C 4 -M 64 --hold 80000
	wait_until grep -q holding "$TMP/holder.err"
	pkill -STOP -P "$PID"
	defer pkill -CONT -P "$PID"
	start removal "${IN_A[@]}" rdma link del "$DEV_A"
	wait_until is_gone "$PID"
	wait "$PID"
}

# With lockdep, its sockets pin the module. A refusal is right too, but a hang is not.
siw_unloads_under_traffic()
{
	rdma_pair siw
	bulk_server "$NS_B" "$IP_B"
	start client "${IN_A[@]}" bulk read "$IP_B" 1048576 1000000 16
	wait_until reaches 4000000 received_bytes
	start unload rmmod siw
	wait_until is_gone "$PID"
	wait "$PID" || grep -q "in use" "$TMP/unload.err"
}

# cases rxe|siw
cases()
{
	printf '%s\n' "type_of_service $1 "{4,6} \
		{nobody_listens,server_rejects,only_ipv6,dead_peer,removal_beside_a_process}" $1"
}

mapfile -t ON_RXE < <(cases rxe)
mapfile -t ON_SIW < <(cases siw)
disruptive "unloads siw"
slow "${ON_RXE[@]}" {server_rejects,only_ipv6,dead_peer}" siw" "type_of_service siw 6" \
	siw_unloads_under_traffic
run_tests "${ON_RXE[@]}" "${ON_SIW[@]}" siw_unloads_under_traffic
