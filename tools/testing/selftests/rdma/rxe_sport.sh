#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The UDP source port and flow label on the wire, and what a reused QP sends.

. "$(dirname "$0")/wire_lib.sh"

port_of_label()
{
	echo $((0xc000 | ($1 & 0x3fff) ^ $1 >> 14))
}

port_of_qpns()
{
	local v=$(($1 * $2))

	v=$((v ^ v >> 20))
	port_of_label $(((v ^ v >> 40) & 0xfffff))
}

# The script line that adds the QP's reported port, or "none", to $TMP/shown.
show_port()
{
	echo "sh { rdma -dd resource show qp link $DEV_A/1 lqpn \$QPN |" \
		"grep -o 'udp_sport [0-9]*' || echo - none; } | cut -d' ' -f2 >>$TMP/shown"
}

# from_qpns rc|uc
from_qpns()
{
	local port

	pair_rig
	printf '%s\n' "$1 4" "connect $PEER 11259375 0" send{,} "$(show_port)" | script
	port=$(port_of_qpns "$(jq '.[0].from' "$TMP/wire")" 11259375)
	expect_wire "map(.sport) == [$port, $port]"
	expect_eq "the reported port" "$(<"$TMP/shown")" "$port"
}

both_ends_agree()
{
	pair_rig
	# Use up some of A's QPNs, so that the ends differ.
	printf '%s\n' "rc 1" "rc 1" "rc 1" | script
	pingpong
	"${IN_B[@]}" qp_script "$DEV_B" "$GID" <<<"watch 1" >"$TMP/back"
	expect_wire "$(<"$TMP/back") as \$b | .[0] | .sport == \$b.sport and .to != \$b.to"
}

changes_only_with_the_path()
{
	local first second third

	pair_rig
	script <<-EOF
		uc 4
		$(show_port)
		connect $PEER 500 74565
		send
		refuse $PEER 4242
		send
		$(show_port)
		repath $PEER 0
		send
		$(show_port)
		reset
		$(show_port)
		connect $PEER 600 999
		send
	EOF
	first=$(port_of_label 74565)
	second=$(port_of_qpns "$(jq '.[0].from' "$TMP/wire")" 500)
	third=$(port_of_label 999)
	expect_wire "map(.sport) == [$first, $first, $second, $third]"
	expect_eq "the reported ports" "$(xargs <"$TMP/shown")" "none $first $second none"
}

datagrams_follow_their_label()
{
	pair_rig
	script <<-EOF
		ud 8
		connect $PEER 100 69905
		send
		connect $PEER 100 139810
		send
		connect $PEER 100 0
		send
		$(show_port)
	EOF
	expect_wire "map(.sport) | .[2] >= 49152 and
		.[:2] == [$(port_of_label 69905), $(port_of_label 139810)]"
	expect_eq "the reported port" "$(<"$TMP/shown")" none
}

cm_uses_every_link_of_a_bond()
{
	rdma_bond 4
	storm_server
	script <<-EOF
		sh ${STORM[*]} -C 64 --no-qp >/dev/null
		watch 192
	EOF
	expect_wire 'map(.dev) | unique | length == 4'
}

ipv6_has_the_label()
{
	pair_rig 6
	printf '%s\n' "$1 4" "connect $PEER 100 74565" send | script
	expect_wire "map([.label, .sport]) == [[74565, $(port_of_label 74565)]]"
}

# new_peer_new_gateway 4|6 rc|uc reset|repath
new_peer_new_gateway()
{
	route_rig "$1"
	gateways eth0 1 2
	ip -n "$NS_A" route add "${FAR}1" via "${GW}1"
	ip -n "$NS_A" route add "${FAR}2" via "${GW}2"
	{
		printf '%s\n' "$2 4" "connect ${FAR}1 100 0" send
		case $3 in
		reset) printf '%s\n' reset "connect ${FAR}2 100 0" ;;
		repath) echo "repath ${FAR}2 0" ;;
		esac
		echo send
	} | script
	expect_wire 'map(.hop) == [1, 2]'
}

# reset_in_flight DEPTH SENDS: nobody acknowledges them.
reset_in_flight()
{
	pair_rig
	{
		printf '%s\n' "rc $1" "connect $PEER 101 0"
		printf 'send\n%.0s' $(seq "$2")
		printf '%s\n' reset "connect $PEER 102 0" send
	} | script
	expect_wire 'map(select(.to == 102) | [.opcode, .psn]) == [[4, 0]]'
}

concurrent_modifies()
{
	pair_rig
	printf '%s\n' "rc 4" "connect $PEER 100 5" race send | script
	expect_wire 'map([.sport, .psn]) == [[49157, 0]]'
}

# It must be refused as an invalid request (9) before its key is looked at.
flush_needs_resources()
{
	pair_rig
	printf '%s\n' "rc 4" "flush $IP_A" | script
	expect_wire 'map(.status) == [9]'
}

# The sockets of a new device: one or two to receive on, and QP1's.
socket_is_in_the_namespace()
{
	need_modules dummy rdma_rxe
	add_ns "$NS_A"
	ip -n "$NS_A" link add eth0 up type dummy
	# shellcheck disable=SC2016 # the probe's variable
	probe sock_create_kern 'net=$arg1'
	add_rdma "$NS_A" "$DEV_A" rxe eth0
	calls_reach 2 || fail "no socket was seen"
	expect_eq "the number of namespaces" \
		"$(grep -o 'net=.*' "$TRACE" | sort -u | wc -l)" 1
}

disruptive "can crash an unpatched kernel"
slow "from_qpns uc"
# The last two do not use the pair, which would have to be made again after them.
run_tests "from_qpns "{rc,uc} both_ends_agree changes_only_with_the_path \
	datagrams_follow_their_label "ipv6_has_the_label "{rc,ud} \
	"new_peer_new_gateway "{"4 rc reset","6 rc reset","4 uc repath"} \
	"reset_in_flight "{"16 3","1 1"} concurrent_modifies flush_needs_resources \
	socket_is_in_the_namespace cm_uses_every_link_of_a_bond
