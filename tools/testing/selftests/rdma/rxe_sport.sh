#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The UDP source port on the wire, and the one that the kernel reports.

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

port_survives_modifies()
{
	pair_rig
	printf '%s\n' "rc 4" "connect $PEER 100 5" race send | script
	expect_wire 'map([.sport, .psn]) == [[49157, 0]]'
}

ipv6_follows_the_label()
{
	pair_rig 6
	printf '%s\n' "$1 4" "connect $PEER 100 74565" send | script
	expect_wire "map([.label, .sport]) == [[74565, $(port_of_label 74565)]]"
}

disruptive "can crash an unpatched kernel"
slow "from_qpns uc"
# The last does not use the pair, which would have to be made again after it.
run_tests "from_qpns "{rc,uc} both_ends_agree changes_only_with_the_path \
	datagrams_follow_their_label "ipv6_follows_the_label "{rc,ud} \
	port_survives_modifies cm_uses_every_link_of_a_bond
