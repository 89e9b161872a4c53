#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The ends of a RoCE connection agree on an MTU that both netdevs carry.

. "$(dirname "$0")/bulk_lib.sh"

# agree CLIENT_MTU SERVER_MTU PATH_MTU 4|6
agree()
{
	local address=$IP_B verb

	[ "$4" = 4 ] || address=$IP6_B
	rdma_pair
	set_link "$NS_A" mtu "$1"
	set_link "$NS_B" mtu "$2"
	for verb in write read; do
		transfer $verb "$address" 65536 2 2
		expect_json "$TMP/client" ".mtu == $3"
	done
}

# Each REQ and each REJ comes twice, and some after the second REQ.
late_copies()
{
	need_modules sch_netem
	rdma_pair
	add_qdisc "$NS_A" root netem duplicate 100% delay 50ms 50ms
	set_link "$NS_B" mtu 1500
	storm_server
	good_storm -C 20 -M 5000
}

slow "agree 1500 4200 1024 4" "agree 4200 4160 "{"4096 4","2048 6"}
run_tests "agree "{"4200 1500 1024 4","1500 4200 1024 4","4200 4160 4096 4","4200 4160 2048 6"} \
	late_copies
