# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What bulk data costs on rxe, on siw and with TCP, and how long it takes on a link that loses packets.

# noted_bulk ADDRESS ARG...: the server binds to that address, as stock siw takes no IPv4 on ::.
noted_bulk() {
	next_command
	note bulk "${@:2}"
	bulk_server "$NS_B" "$1"
	good_bulk "$NS_A" "${@:2}"
}

# mebibyte_rig rxe|siw MTU
mebibyte_rig() {
	rdma_pair "$1"
	pin_neighbours
	set_link "$NS_A" mtu "$2"
	set_link "$NS_B" mtu "$2"
	condition counted mebibyte "Both ends are counted. Messages have 64 KiB and cross a veth, and nothing polls."
}

# mebibyte_row NAME VERB ADDRESS: 1,024 messages are 64 MiB.
mebibyte_row() {
	noted_bulk "$3" "$2" "$3" 65536 1024 16
	row "$1" kinst/MiB lower "$(result '.ns / 64000')"
}

# rxe_mebibyte MTU
rxe_mebibyte() {
	local verb
	mebibyte_rig rxe "$1"
	for verb in write read send; do
		mebibyte_row "rxe $verb, MTU $1" $verb "$IP_B"
		mebibyte_row "rxe $verb, MTU $1, IPv6" $verb "$IP6_B"
	done

	set_feature "$NS_A" tx-udp-segmentation off
	condition segmented 1 "The link has neither segmentation offload nor GRO, so each packet crosses it by itself."
	mebibyte_row "rxe write, MTU $1, no offload" write "$IP_B"
}

# other_mebibyte MTU
other_mebibyte() {
	mebibyte_rig siw "$1"
	mebibyte_row "siw write, MTU $1" write "$IP_B"

	next_command
	start server "${IN_B[@]}" bulk tcp-serve "$IP_B"
	wait_until grep -q listening "$TMP/server.err"
	note bulk tcp "$IP_B" 65536 1024 1
	bulk_client "$NS_A" tcp "$IP_B" 65536 1024 1
	row "TCP, MTU $1" kinst/MiB lower "$(result '.ns / 64000')"
}

# The packets are dropped on arrival, so that a run of them does not count as one.
lossy_bulk() {
	local ns verb
	need_modules sch_ingress cls_u32 act_gact
	rdma_pair
	pin_neighbours
	for ns in "$NS_A" "$NS_B"; do
		set_feature "$ns" tx-udp-segmentation off
		add_qdisc "$ns" clsact
		tc -n "$ns" filter add dev eth0 ingress protocol ip u32 match u8 0 0xe0 at 28 \
			action pass random netrand drop 100
	done
	condition loss_percent 1 "1% of the RC packets are lost in each direction, at random. The QP's timeout is 67 ms," \
		"and a time counts waiting and a nanosecond for each instruction."
	for verb in write read; do
		noted_bulk "$IP_B" -t 14 $verb "$IP_B" 1048576 128 16
		row "1 MiB $verb at 1% loss, 16 at a time" ms lower "$(result '.ns / 128e6')"
		noted_bulk "$IP_B" -t 14 $verb "$IP_B" 1048576 128 1
		row "1 MiB $verb at 1% loss, one at a time" ms lower "$(result '.ns / 128e6')"
	done
}

for mtu in 4200 1500; do
	benchmark mebibyte-rxe-$mtu headline instructions rxe_mebibyte $mtu
	benchmark mebibyte-others-$mtu headline instructions other_mebibyte $mtu
done
benchmark bulk-drops extra instructions lossy_bulk
