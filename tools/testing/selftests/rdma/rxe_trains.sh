#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Runs of packets that travel as one skb. For wrong ones, see rxe_train.c.

. "$(dirname "$0")/bulk_lib.sh"
. "$(dirname "$0")/wire_lib.sh"

: "${SEED:=1}" "${FUZZ_FRAMES:=300}"

# skbs NAMESPACE: how many its eth0 has been given.
skbs()
{
	ip -n "$1" -s -j link show eth0 | jq '.[0].stats64.tx.packets'
}

retries()
{
	hw_counter "$DEV_A" completer_retry_err
}

# each_verb: with sizes that end in a full packet, and in one with padding.
each_verb()
{
	local before

	before=$(retries)
	transfer write "$PEER" 300001 2 2
	transfer read "$PEER" 262144 2 2
	transfer send "$PEER" 70003 4 4
	expect_eq "the retries" $(($(retries) - before)) 0
}

# whole 4|6 MTU: a veth passes trains on, and rxe splits none.
whole()
{
	local a b sent received

	pair_rig "$1"
	set_link "$NS_A" mtu "$2"
	a=$(skbs "$NS_A") b=$(skbs "$NS_B")
	sent=$(hw_counter "$DEV_A" sent_pkts) received=$(hw_counter "$DEV_B" rcvd_pkts)
	probe __udp_gso_segment
	each_verb
	expect_eq "the trains that were split" "$(calls)" 0
	a=$(($(skbs "$NS_A") - a)) b=$(($(skbs "$NS_B") - b))
	((a < 80 && b < 80)) || fail "A sent $a skbs, and B $b"
	sent=$(($(hw_counter "$DEV_A" sent_pkts) - sent))
	((sent > 200)) || fail "A counts $sent packets"
	expect_eq "B's count" $(($(hw_counter "$DEV_B" rcvd_pkts) - received)) "$sent"
}

# perftest's server never sets a timeout or a retry count. It sends 320 responses.
responder_in_rtr()
{
	local before read=(ib_read_bw -F -s 65536 -n 5 -m 1024)

	need_programs ib_read_bw
	pair_rig
	before=$(skbs "$NS_B")
	start server "${IN_B[@]}" "${read[@]}" -x "$GID" -d "$DEV_B"
	wait_until eval "ss -N $NS_B -Hltn | grep -q ."
	timeout "$DEADLINE" "${IN_A[@]}" "${read[@]}" -x "$GID" -d "$DEV_A" "$IP_B" >/dev/null
	(($(skbs "$NS_B") - before < 160)) || fail "B sent $(($(skbs "$NS_B") - before)) skbs"
}

as_on_a_wire()
{
	set_feature "$NS_A" tx-udp-segmentation off
	set_feature "$NS_B" tx-udp-segmentation off
}

# segmented 4|6: each packet's ICRC is checked against its own headers.
segmented()
{
	pair_rig "$1"
	as_on_a_wire
	probe __udp_gso_segment
	each_verb
	calls_reach 10 || fail "$(calls) trains were segmented"
}

# merged_by_gro 4|6
merged_by_gro()
{
	local ns

	pair_rig "$1"
	defer drop_pair
	set_link "$NS_A" mtu 1500
	as_on_a_wire
	# A veth skips GRO if its peer could have sent large packets.
	for ns in "$NS_A" "$NS_B"; do
		set_feature "$ns" tso off
		set_feature "$ns" gro on
		# As on a NIC, a poll then finds single packets behind a train.
		ip netns exec "$ns" sh -c "echo 1 >/sys/class/net/eth0/threaded"
	done
	probe udp_gro_complete
	each_verb
	calls_reach 10 || fail "GRO made $(calls) trains"
}

switched_off()
{
	local before

	pair_rig
	set_link "$NS_A" gso_max_segs 1
	before=$(skbs "$NS_A")
	transfer write "$PEER" 262144 1 1
	reaches $((before + 64)) skbs "$NS_A"
}

# path_drops_trains write|read: only packets without a UDP checksum get through.
path_drops_trains()
{
	local filter="filter add dev eth0 ingress protocol ip" before ns

	need_modules sch_ingress cls_u32 act_gact
	pair_rig
	for ns in "$NS_A" "$NS_B"; do
		add_qdisc "$ns" clsact
		tc -n "$ns" -batch - <<-EOF
			$filter pref 1 u32 match u16 0 0xffff at 26 action pass
			$filter pref 2 u32 match u32 0 0 action drop
		EOF
	done
	before=$(retries)
	transfer -t 18 "$1" "$PEER" 65536 40 1
	before=$(($(retries) - before))
	((before >= 1 && before <= 4)) || fail "$before retries for 40 messages"
}

wrong()
{
	SEED=$SEED FUZZ_FRAMES=$FUZZ_FRAMES with_peer rxe_train "$1"
}

disruptive "sends malformed packets"
slow "whole 4 1500" "whole 6 4200" "segmented 6" "merged_by_gro 4" switched_off responder_in_rtr
run_tests "whole "{4,6}" "{4200,1500} {segmented,merged_by_gro}" "{4,6} switched_off \
	"path_drops_trains "{write,read} "wrong "{packet_in_two_pieces,one_ip_id,bad_icrc,gap} \
	"wrong "{packet_for_another_qp,more_than_announced,random} responder_in_rtr
