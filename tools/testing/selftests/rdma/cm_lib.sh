#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2034 # the tests use these variables
#
# Faults for rdma-cm between the pair of rdma_lib.sh, and ways to count them.

# shellcheck source=/dev/null
. "$(dirname "${BASH_SOURCE[0]}")/rdma_lib.sh"

declare -A CM_ATTR=([req]=0x10 [mra]=0x11 [rej]=0x12 [rep]=0x13 [rtu]=0x14
		    [dreq]=0x15 [drep]=0x16)

# Nobody has this address.
IP_DEAD=192.0.2.100

# A pair with pinned neighbours, and a server with these options.
cm_rig()
{
	rdma_pair
	pin_neighbours
	grep -r . /sys/class/infiniband/{"$DEV_A","$DEV_B"}/ports/1/cm_rx* >"$TMP/counters"
	storm_server "$@"
}

# counter DEVICE GROUP/NAME: for cm_rx_*, the increase since cm_rig.
counter()
{
	local file=/sys/class/infiniband/$1/ports/1/$2

	: >>"$TMP/counters"
	awk -F: -v file="$file" 'FILENAME == file { print $1 - base } $1 == file { base = $2 }' \
		"$TMP/counters" "$file"
}

# add_address NAMESPACE ADDRESS/LENGTH
add_address()
{
	ip -n "$1" address add "$2" dev eth0
	defer ip -n "$1" address del "$2" dev eth0
}

# add_qdisc NAMESPACE clsact|root ARG...
add_qdisc()
{
	tc -n "$1" qdisc add dev eth0 "${@:2}"
	defer tc -n "$1" qdisc del dev eth0 "$2"
}

# reaches NUMBER COMMAND...: the command prints at least that.
reaches()
{
	[ "$("${@:2}")" -ge "$1" ]
}

# first_timeout MS: for this case. A kernel without the parameter has none.
first_timeout()
{
	local file=/sys/module/ib_cm/parameters/roce_first_timeout_ms

	[ -e $file ] || return 0
	defer eval "echo $(<$file) >$file"
	echo "$1" >$file
}

# cm_filter NAMESPACE MESSAGE U32_ARG...: act on that IPv4 message as it arrives.
cm_filter()
{
	need_modules sch_ingress cls_u32 act_gact
	add_qdisc "$1" clsact
	tc -n "$1" -batch - <<-EOF
		filter add dev eth0 ingress protocol ip u32 match ip dport 4791 0xffff \
			match u32 1 0xffffff at 32 match u16 ${CM_ATTR[$2]} 0xffff at 64 ${*:3}
	EOF
}

# filtered NAMESPACE: how many packets cm_filter has matched.
filtered()
{
	tc -n "$1" -s filter show dev eth0 ingress |
		awk '$1 == "Sent" { n += $4 } END { print n + 0 }'
}

# drop_first NAMESPACE MESSAGE: in fact every other one.
drop_first()
{
	cm_filter "$1" "$2" action drop random determ pass 2
}

# lose PERCENT: of all packets, both ways.
lose()
{
	need_modules sch_netem
	add_qdisc "$NS_A" root netem loss "$1%" limit 100000
	add_qdisc "$NS_B" root netem loss "$1%" limit 100000
}

# ids DEVICE: its rdma-cm IDs, other than listeners.
ids()
{
	rdma resource show cm_id link "$1/1" | awk '!/LISTEN/ { n++ } END { print n + 0 }'
}

connecting()
{
	rdma resource show cm_id link "$DEV_A/1" |
		awk '/state CONNECT / { n++ } END { print n + 0 }'
}

# dead_peer ADDRESS CONNECTIONS OPTION...: start them all, to a node that
# still has a neighbour entry. Sets PID.
dead_peer()
{
	local before

	before=$(connecting)
	ip -n "$NS_A" neigh replace "$1" lladdr 02:00:00:00:00:99 dev eth0 nud permanent
	start "dead-$1" "${STORM_TO[@]}" "$1" -C "$2" -w "$2" --no-qp -t 1000 "${@:3}"
	wait_until reaches $((before + $2)) connecting
}

# probe_interval MS: for A's neighbours.
probe_interval()
{
	"${IN_A[@]}" sysctl -q net.ipv{4,6}.neigh.eth0.retrans_time_ms="$1"
	defer "${IN_A[@]}" sysctl -q net.ipv{4,6}.neigh.eth0.retrans_time_ms=1000
}

# An unanswered neighbour of A's stays incomplete.
slow_probes()
{
	probe_interval 200000
}

# unresolvable_client CONNECTIONS: requests from an address that B cannot reach.
unresolvable_client()
{
	ip -n "$NS_A" address add 192.0.2.3/24 dev eth0
	# Its requests stay in B's queue for a long time.
	defer drop_pair
	ip -n "$NS_B" route add 192.0.2.3 via $IP_DEAD
	wait_until has_gid "$DEV_A" c000:0203
	start unresolvable "${STORM[@]}" -b 192.0.2.3 -C "$1" -w "$1" --no-qp -t 1000
	wait_until reaches "$1" counter "$DEV_B" cm_rx_msgs/req
}

port_is_active()
{
	grep -q ACTIVE "/sys/class/infiniband/$1/ports/1/state"
}

# Take A's link down and up, with COMMAND in between. Neighbours end up cold.
flap()
{
	ip -n "$NS_A" link set eth0 down
	"${@:-true}"
	ip -n "$NS_A" link set eth0 up
	wait_until port_is_active "$DEV_A"
	wait_until port_is_active "$DEV_B"
}

healthy_peer_connects()
{
	good_storm -C 8 -M 64 -t $((DEADLINE / 4))
}

# ignore_arp NAMESPACE: until the case ends.
ignore_arp()
{
	ip netns exec "$1" sysctl -q net.ipv4.conf.eth0.arp_ignore=8
	defer ip netns exec "$1" sysctl -q net.ipv4.conf.eth0.arp_ignore=0
}
