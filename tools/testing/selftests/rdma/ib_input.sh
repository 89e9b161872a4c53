#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What a software InfiniBand HCA does with bad frames, SMPs and settings.
# SEED= and FUZZ_FRAMES= choose the mutations.

. "$(dirname "$0")/ib_lib.sh"

frames_and_smps()
{
	need_programs ib_probe
	new_devices_get pkey_table_len 40
	lone_port
	DEVICE=$HCA_A CABLE=$CABLE_B harness ib_probe
}

mutations()
{
	local counter

	need_programs ib_fuzz
	lone_port
	echo "seed ${SEED:=1}, ${FUZZ_FRAMES:=4000} frames"
	DEVICE=$HCA_A CABLE=$CABLE_B SEED=$SEED FUZZ_FRAMES=$FUZZ_FRAMES harness ib_fuzz

	# They got to every check, and past them all.
	for counter in bad_{frame,icrc,address,transport,mad} rdma_recvs; do
		echo "$counter $(<"$PORT_A/hw_counters/$counter")"
		file_is "$PORT_A/hw_counters/$counter" '[1-9]*'
	done
}

# A MAD for QP1 comes in UDP, so nothing has checked its address or its ICRC.
roce_on_the_cable()
{
	local bth='\x64\0\xff\xff\0\0\0\x01\0\0\0\0' deth='\x80\x01\0\0\0\0\0\x01'

	lone_port
	# A RoCE device opens the UDP port.
	ip link add "r$ID" up type veth peer name "s$ID"
	defer ip link del "r$ID"
	add_hca "$HCA_B" "r$ID" rxe
	ip address add 192.0.2.1/24 dev "$CABLE_A"
	add_ns "$NS_B"
	ip link set "$CABLE_B" netns "$NS_B" up
	ip -n "$NS_B" address add 192.0.2.2/24 dev "$CABLE_B"

	printf '%b%260s' "$bth$deth" '' >"$TMP/packet"
	ip netns exec "$NS_B" bash -c "cat $TMP/packet >/dev/udp/192.0.2.1/4791"
	wait_until file_is "$PORT_A/hw_counters/bad_transport" 1
	expect_eq "packets received" "$(<"$PORT_A/hw_counters/rcvd_pkts")" 0
}

logged()
{
	dmesg | grep -F "$1"
}

bad_cables()
{
	add_cable
	ip link set "$CABLE_A" mtu 4199
	expect_status 1 rdma link add "$HCA_A" type rxe_ib netdev "$CABLE_A"
	logged "$CABLE_A: MTU 4199 is too small for rxe_ib, which needs 4200"
	expect_status 1 rdma link add "$HCA_A" type rxe_ib netdev lo
	logged "rxe_ib needs an Ethernet device"

	ip link set "$CABLE_A" mtu 4200
	add_hca "$HCA_A" "$CABLE_A"
	expect_status 1 rdma link add "$HCA_B" type rxe_ib netdev "$CABLE_A"
	expect_status 1 rdma link add "$HCA_B" type rxe netdev "$CABLE_A"
	expect_status 1 rdma link add "$HCA_A" type rxe_ib netdev "$CABLE_B"
	port_is "$PORT_A" DOWN
	add_hca "$HCA_B" "$CABLE_B"
	wait_until port_is "$PORT_A" INIT

	ip link set "$CABLE_B" mtu 1500
	wait_until port_is "$PORT_A" DOWN
	ip link set "$CABLE_B" mtu 9000
	wait_until port_is "$PORT_A" INIT
}

# plug_in N: the HCA tN$ID, on the bridge's port pN$ID.
plug_in()
{
	ip -batch - <<-EOF
		link add n$1$ID mtu 4200 type veth peer name p$1$ID mtu 4200
		link set n$1$ID addrgenmode none
		link set p$1$ID addrgenmode none
		link set p$1$ID master br$ID up
		link set n$1$ID up
	EOF
	defer ip link del "n$1$ID"
	add_hca "t$1$ID" "n$1$ID"
}

# A port may send about five training frames in a poll interval, which is a second.
expect_no_flood()
{
	local net=/sys/class/net start=$SECONDS before=() frames n

	for n in 1 2 3; do
		read -r "before[n]" <"$net/p$n$ID/statistics/rx_packets"
	done
	pause 2
	for n in 1 2 3; do
		read -r frames <"$net/p$n$ID/statistics/rx_packets"
		frames=$((frames - before[n]))
		[ "$frames" -le $((6 * (SECONDS - start + 2))) ] ||
			fail "port $n sent $frames frames in $((SECONDS - start)) s"
	done
}

# A bridge that forwards the frames is no switch, but it must do no harm.
three_ports()
{
	local n port=()

	need_rxe_ib
	need_modules bridge
	new_devices_get pkey_table_len 2
	ip link add "br$ID" mtu 4200 type bridge group_fwd_mask 0x4000 mcast_snooping 0
	defer ip link del "br$ID"
	ip link set "br$ID" addrgenmode none
	ip link set "br$ID" up
	for n in 1 2 3; do
		port[n]=/sys/class/infiniband/t$n$ID/ports/1
	done
	plug_in 1
	plug_in 2
	wait_until port_is "${port[1]}" INIT
	wait_until port_is "${port[2]}" INIT

	plug_in 3
	expect_no_flood
	wait_until eval "dmesg | grep -E '[tn][12]$ID.*more than two ports'"
	for n in 1 2; do
		port_is "${port[n]}" INIT
		expect_eq "port $n's link_downed" "$(<"${port[n]}/counters/link_downed")" 0
	done
	port_is "${port[3]}" DOWN

	# The peer goes without a word, so the third port takes its place.
	ip link set "p2$ID" nomaster
	wait_until port_is "${port[3]}" INIT
	wait_until port_is "${port[1]}" INIT
	ip link set "p2$ID" master "br$ID"
	expect_no_flood
}

# refuses FILE TEXT
refuses()
{
	! echo "$2" 2>/dev/null >"$1" || fail "${1##*/} took '$2'"
}

bad_settings()
{
	local text

	new_devices_get pkey_table_len 4
	refuses "$RXE_DEBUG/pkey_table_len" 0
	refuses "$RXE_DEBUG/pkey_table_len" 1025
	lone_port

	printf '1=8001\t3=0x0003\r\n' >"$DEBUG_A/pkey_table"
	for text in 4=1 -1=1 2 2= =2 2=10000 2=x "2=2 3" 2=2=2; do
		refuses "$DEBUG_A/pkey_table" "$text"
	done
	expect_eq "the table" "$(xargs <"$DEBUG_A/pkey_table")" "0=0xffff 1=0x8001 3=0x0003"
	refuses "$DEBUG_A/inject_event" pkey

	echo 0 >"$DEBUG_A/query_pkey_calls"
	inject pkey_change
	wait_until queries_reach 4
	echo 1 >"$DEBUG_A/query_pkey_fail"
	expect_status 1 cat "$PORT_A/pkeys/1"
	echo 0 >"$DEBUG_A/query_pkey_fail"
	expect_eq "entry 1" "$(<"$PORT_A/pkeys/1")" 0x8001
}

disruptive "fuzzes the kernel"
run_tests frames_and_smps mutations roce_on_the_cable bad_cables three_ports bad_settings
