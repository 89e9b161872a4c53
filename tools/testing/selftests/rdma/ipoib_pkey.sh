#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# IPoIB follows its P_Key through every change of the port's table. HCA_A is
# under test. Unless a case says otherwise, its table starts as 0=0xffff
# 1=0x0001 2=0x0002, and HCA_B is a full member of everything.

. "$(dirname "$0")/ib_lib.sh"

build_rig()
{
	partitions "p=0x0001, ipoib : ALL=limited, SELF=full" \
		"q=0x0002, ipoib : ALL=limited, SELF=full"
	ib_fabric connected
	add_child 1
}

restore_table()
{
	local entries

	entries=$(<"$DEBUG_A/pkey_table")
	[ "$entries" != $'0=0xffff\n1=0x0001\n2=0x0002' ] || return 0
	set_pkeys "${entries//=0x????/=0}" 0=0xffff 1=0x0001 2=0x0002
}

# The first table, and c1 with no neighbour and no connection. Sets PD, c1's.
child_rig()
{
	shared_rig build_rig
	ip -n "$NS_A" link set c1 down
	restore_table
	ip -n "$NS_B" -batch - <<<$'link set c1 down\nlink set c1 up'
	wait_until no_query_runs
	ip -n "$NS_A" link set c1 up
	wait_until has_carrier "$NS_A" c1
	wait_until has_carrier "$NS_B" c1
	PD=$(pd_of c1)
}

# add_to_a NAME P_KEY: a child of HCA_A alone, until the case ends.
add_to_a()
{
	ip -n "$NS_A" link add "$1" link ib0 up type ipoib pkey "$2"
	defer ip -n "$NS_A" link del "$1"
}

# works_on INDEX [ADDRESS]: with one UD QP and a connection each way, all on that index.
works_on()
{
	local want="RC $1 RC $1 UD $1" end=$((SECONDS + DEADLINE))

	until answers "${2:-10.1.0.2}" -s 10000 >/dev/null && qps_are "$PD" "$want"; do
		[ "$SECONDS" -lt "$end" ] ||
			fail "no answer, or the QPs are '$(working_qps "$PD")', not '$want'"
		pause 0.2
	done
}

has_stopped()
{
	wait_until qps_are "$PD" ""
	expect_status 1 has_carrier "$NS_A" c1
}

carrier_changes()
{
	ip netns exec "$NS_A" cat "/sys/class/net/$1/carrier_changes"
}

# flapped INTERFACE CHANGES_BEFORE
flapped()
{
	[ "$(carrier_changes "$1")" -ge $(($2 + 2)) ] && has_carrier "$NS_A" "$1"
}

# Flushes run in order, so this one ends after those that are queued.
settle()
{
	local before

	wait_until has_carrier "$NS_A" ib0
	ip -n "$NS_A" link show marker >/dev/null 2>&1 || add_to_a marker 0xffff
	wait_until has_carrier "$NS_A" marker
	before=$(carrier_changes marker)
	inject lid_change
	wait_until flapped marker "$before"
	wait_until has_carrier "$NS_A" c1
}

# The key moves, goes, comes back in slot 0, and moves while its child is down.
key_travels()
{
	child_rig
	works_on 1
	set_pkeys 1=0x0002 2=0 100=0x0001
	works_on 100
	set_pkeys 100=0
	has_stopped
	set_pkeys 0=0x0001 5=0xffff
	works_on 0

	set_pkeys 0=0xffff 5=0 7=0x0001
	works_on 7
	ip -n "$NS_A" link set c1 down
	set_pkeys 7=0x0002 1=0 9=0x0001
	ip -n "$NS_A" link set c1 up
	works_on 9
}

# The peer has to hear that the old connection is gone.
disconnect_follows_key()
{
	local before

	child_rig
	works_on 1
	before=$(<"$PORT_B/cm_rx_msgs/dreq")
	set_pkeys 1=0 2=0x0001
	wait_until eval "[ \$(<$PORT_B/cm_rx_msgs/dreq) -gt $before ]"
}

# No DREQ can leave, and the consumer has to hear of that.
disconnect_without_key()
{
	child_rig
	works_on 1
	storm_server
	start client "${STORM_TO[@]}" 10.1.0.2 -C 1 --hold 8
	wait_until grep -q holding "$TMP/client.err"
	set_pkeys 1=0
	wait_until is_gone "$PID"
	expect_json "$TMP/client" '.ending == "complete" and .cm_retries.dreq == 0 and
		.failures[0].cause == "disconnected"'
}

# dropped INTERFACE: in NS_A, without RTNL.
dropped()
{
	"${IN_A[@]}" cat /proc/net/dev | awk -v name="$1:" '$1 == name { print $13 }'
}

# change_behind_rtnl INDEX=KEY...: the flush cannot run yet.
change_behind_rtnl()
{
	count_queries
	set_pkeys "$@"
	wait_until queries_reach 128
	# A port has one reader, so the clients have had the first event when it reads again.
	inject pkey_change
	wait_until queries_reach 256
}

silent_until_flush()
{
	local before

	child_rig
	works_on 1
	hold_lock "$NS_A" lo
	change_behind_rtnl 1=0x0002 2=0x0001
	before=$(dropped c1)
	"${IN_A[@]}" bash -c 'echo >/dev/udp/10.1.0.2/9'
	[ "$(dropped c1)" -gt "$before" ] || fail "the packet was not dropped"
	stop "$HOLDER"
	works_on 2
}

key_returns_before_flush()
{
	child_rig
	works_on 1
	settle
	probe ib_sa_join_multicast
	hold_lock "$NS_A" lo
	change_behind_rtnl 1=0
	change_behind_rtnl 1=0x0001
	stop "$HOLDER"
	wait_until calls_reach 2
	works_on 1
}

# By OpenSM: the partition is withdrawn and granted, and both ends become limited.
manager_changes_membership()
{
	child_rig
	defer drop_rig
	works_on 1
	partitions "p=0x0001, ipoib : SELF=full"
	sweep
	has_stopped
	partitions "p=0x0001, ipoib : ALL=limited"
	sweep
	wait_until has_carrier "$NS_A" c1
	expect_status 1 answers 10.1.0.2 >/dev/null
	partitions "p=0x0001, ipoib : ALL=full"
	sweep
	works_on "$(sed -n 's/=0x8001//p' "$DEBUG_A/pkey_table")"
}

# A LID change gets to the new table before the P_Key event does.
move_behind_lid_change()
{
	local before

	child_rig
	before=$(carrier_changes c1)
	echo 1=0x0002 2=0x0001 >"$DEBUG_A/pkey_table"
	inject lid_change
	wait_until flapped c1 "$before"
	inject pkey_change
	works_on 2
}

# The first connection starts while slow firmware serves an irrelevant event.
connect_during_event()
{
	child_rig
	"${IN_A[@]}" ip neigh replace 10.1.0.2 dev c1 use
	wait_until eval "ip -n $NS_A neigh show 10.1.0.2 | grep REACHABLE"

	count_queries
	slow_queries 40000
	set_pkeys 50=0x0050
	wait_until queries_reach 128
	# IPoIB used to search the table now, for as long again, with its index at 0.
	pause 0.5
	answers 10.1.0.2 -W "$DEADLINE" >/dev/null || fail "the first packet was lost"
	expect_eq "the QPs" "$(working_qps "$PD")" "RC 1 RC 1 UD 1"
}

# By OpenSM: slot 0 gets the key of a waiting child, and so the parent's changes.
manager_fills_slot_0()
{
	ib_fabric connected
	add_child 1
	PD=$(pd_of c1)
	partitions "p=0x0001, indx0, ipoib : ALL=full"
	sweep
	grep -qx 0=0x8001 "$DEBUG_A/pkey_table"
	works_on 0
	[ "$1" = ipv6 ] || return 0

	ip -n "$NS_A" link del c1
	ip -n "$NS_B" link del c1
	PD=$(pd_of ib0)
	works_on 0 "$IP6_B"
}

parents_entry_moves()
{
	child_rig
	PD=$(pd_of ib0)
	set_pkeys 0=0x7fff 1=0xffff
	works_on 1 "$IP_B"
	set_pkeys 1=0x8002 5=0xffff
	works_on 5 "$IP_B"
}

duplicate_key()
{
	child_rig
	set_pkeys 1=0 3=0x0001 7=0x0001
	works_on 3
}

failed_query()
{
	child_rig
	count_queries
	echo 1 >"$DEBUG_A/query_pkey_fail"
	set_pkeys 1=0 4=0x0001
	wait_until queries_reach 1
	echo 0 >"$DEBUG_A/query_pkey_fail"
	works_on 4
}

# The driver drops the P_Key event, and a later event of another kind makes up for it.
change_without_event()
{
	local event slot=1

	child_rig
	for event in port_active lid_change client_reregister; do
		echo "$event"
		wait_until no_query_runs
		echo "$slot=0 $((slot + 3))=0x0001" >"$DEBUG_A/pkey_table"
		slot=$((slot + 3))
		inject "$event"
		works_on "$slot"
	done
}

# open_without_event new|moved: no event follows, as while mlx4 and mlx5 probe.
open_without_event()
{
	child_rig
	if [ "$1" = new ]; then
		set_pkeys 1=0
		has_stopped
	fi
	ip -n "$NS_A" link set c1 down
	wait_until no_query_runs
	echo 1=0x0002 2=0x0001 >"$DEBUG_A/pkey_table"
	ip -n "$NS_A" link set c1 up
	works_on 2
}

address_of()
{
	ip -n "$NS_A" -j link show "$1" | jq -r '.[].address'
}

# An rdma-cm request on the default partition, for the address of a child with no key.
request_for_keyless_child()
{
	child_rig
	wait_until answers "$IP_B"
	add_to_a c9 0x8009
	ip -n "$NS_A" address add 10.9.0.1/24 dev c9
	defer ip -n "$NS_B" address del 10.9.0.2/24 dev ib0
	defer ip -n "$NS_B" neigh del 10.9.0.1 dev ib0
	ip -n "$NS_B" -batch - <<-EOF
		address add 10.9.0.2/24 dev ib0
		neigh add 10.9.0.1 dev ib0 lladdr $(address_of ib0)
	EOF
	start server "${IN_A[@]}" rdma_storm --server
	wait_until grep -q listening "$TMP/server.err"
	"${IN_B[@]}" rdma_storm -c "$IP_A" -C 1 -t "$DEADLINE" >/dev/null
	"${IN_B[@]}" rdma_storm -c 10.9.0.1 -C 1 -t 10 --json >"$TMP/client" || true
	expect_json "$TMP/client" '.completed == 0'
}

# HCA_B's parent, on the default partition, connects to the QPN of HCA_A's child.
connection_from_other_partition()
{
	local before

	child_rig
	before=$(cat "$PORT_A"/cm_tx_msgs/re[jp])
	ip -n "$NS_B" neigh add 192.0.2.9 dev ib0 lladdr "$(address_of c1)"
	defer ip -n "$NS_B" neigh del 192.0.2.9 dev ib0
	start ping "${IN_B[@]}" ping -i 0.2 192.0.2.9
	wait_until eval "[ \"\$(cat $PORT_A/cm_tx_msgs/re[jp])\" != '$before' ]"
	expect_eq "the QPs" "$(working_qps "$PD")" "UD 1"
}

# RTNL is what the flush waits for, and the deletion gets it first.
child_deleted_with_flush_queued()
{
	local i

	child_rig
	for i in 2 3 4 5; do
		echo "link add d$i link ib0 type ipoib pkey 0x800$i"
	done | ip -n "$NS_A" -batch -
	for i in 2 3 4; do
		defer ip -n "$NS_A" link del "d$i"
	done
	slow_queries 5000
	hold_lock "$NS_A" lo 3000
	start delete ip -n "$NS_A" link del d5
	set_pkeys 1=0 4=0x0001
	wait_until is_gone "$PID"
	echo 0 >"$DEBUG_A/query_pkey_delay_us"
	works_on 4
}

# The peer drops the packet, as it has another partition's key.
removed_with_send_outstanding()
{
	local taint

	child_rig
	works_on 1
	taint=$(</proc/sys/kernel/tainted)
	echo 1=0x0002 2=0x0001 >"$DEBUG_A/pkey_table"
	"${IN_A[@]}" bash -c 'echo >/dev/udp/10.1.0.2/9; exec ip link del c1'
	expect_eq "its QPs" "$(awk -v pd="$PD" '$4 == pd' "$DEBUG_A/qps")" ""
	expect_eq "the taint" "$(</proc/sys/kernel/tainted)" "$taint"
	ip -n "$NS_B" link del c1
	add_child 1
}

# Somebody is always waiting for RTNL, and gets it if the change lets go.
mode_change_with_rtnl_busy()
{
	local key name

	need_modules ib_ipoib
	add_cable
	add_hca "$HCA_A" "$CABLE_A"
	name=$(ipoib_name "$HCA_A")
	add_ns "$NS_A"
	hold_lock "$NS_A" lo 20 1
	hold_lock "$NS_A" lo 20 1
	for key in {1..20}; do
		echo "link add c$ID.$key link $name type ipoib pkey $key mode connected"
	done | ip -batch -
}

# The core reads the table once for an event, and IPoIB adds no search of its own.
one_table_read()
{
	local event before

	child_rig
	settle
	count_queries
	add_child 2
	defer ip -n "$NS_A" link del c2
	defer ip -n "$NS_B" link del c2
	ip -n "$NS_A" address add 239.0.2.1/32 dev c2 autojoin
	wait_until answers 10.2.0.2
	works_on 1
	expect_queries "for a new interface, its joins and connections" 1

	# An irrelevant change: all of the reading fits in while RTNL is held.
	before="$(carrier_changes c1) $(grep RC "$DEBUG_A/qps")"
	hold_lock "$NS_A" lo
	set_pkeys 50=0x0050
	wait_until queries_reach 128
	stop "$HOLDER"
	set_pkeys 2=0 51=0x0002
	wait_until eval "[[ \$(working_qps $(pd_of c2)) == *'UD 51' ]]"
	wait_until answers 10.2.0.2
	works_on 1
	expect_eq "c1's carrier" "$(carrier_changes c1)" "${before%% *}"
	expect_eq "c1's connections" "$(grep "RC RTS $PD " "$DEBUG_A/qps")" \
		"$(grep "RC RTS $PD " <<<"${before#* }")"
	expect_queries "for two P_Key events" 256

	inject port_err
	inject sm_change
	for event in client_reregister port_active; do
		inject "$event"
		expect_queries "for $event" 128
	done
	settle
	works_on 1
	expect_queries "for lid_change" 128
}

disruptive "holds RTNL, and can crash an unpatched kernel"
slow "manager_fills_slot_0 child"
run_tests_on_rigs connect_during_event key_travels disconnect_{follows,without}_key \
	silent_until_flush key_returns_before_flush move_behind_lid_change parents_entry_moves \
	duplicate_key failed_query change_without_event "open_without_event "{new,moved} \
	request_for_keyless_child connection_from_other_partition one_table_read \
	removed_with_send_outstanding child_deleted_with_flush_queued \
	manager_changes_membership "manager_fills_slot_0 "{child,ipv6} mode_change_with_rtnl_busy
