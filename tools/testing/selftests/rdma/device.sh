#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The tests that need no switch, on a named device and peer; device_lib.sh has
# the settings. They change nothing in either host's network, and the output
# says what they ran on.

. "$(dirname "$0")/device_lib.sh"

both_ends_are_up()
{
	local describe='uname -srm; rdma dev; rdma link' driver

	device_rig
	driver=$(ethtool -i "$NETDEV" | sed -n 's/^driver: //p')
	echo "local, $RDMA_DEV at $(<"$PORT/rate") on $NETDEV, driver $driver:"
	sh -c "$describe"
	echo "peer${REMOTE_TYPE:+, by $REMOTE_TYPE}:"
	remote "$describe" </dev/null
	port_is "$PORT" ACTIVE || fail "$RDMA_DEV is not active"
	remote "ip -o address show to $REMOTE_V4/32" </dev/null | grep -q . ||
		fail "the peer has no address $REMOTE_V4"
}

# storms MODE
storms()
{
	device_rig
	remote_server rdma_storm --server --bind "$REMOTE_V4" --listeners 2
	good_storm -m "$1" -L 2 -P 2 -C "$2" -M 5000
	expect_json "$TMP/client" ".completed == $((2 * $2))"
	jq -r '"\(.completed) connections, each with a checked message both ways"' "$TMP/client"
}

reconnect_storm()
{
	device_rig
	remote_server rdma_storm --server --bind "$REMOTE_V4" --restart 20
	good_storm -m reconnect -C 20 -M 64
	expect_json "$TMP/client" '.completed == 20 and .phases.outage.count == 20'
}

# ports_by lqpn|rqpn FILE: the port is on a line of its own, below its QP's.
ports_by()
{
	awk -v key="$1" '{
		for (i = 1; i < NF; i++)
			if ($i == key)
				qpn = $(i + 1)
			else if ($i ~ /udp_sport$/)
				print qpn, $(i + 1)
	}' "$2"
}

# A QP's port comes from its path, whose flow label is the same at both ends.
source_ports()
{
	local show="rdma -dd resource show qp" ours theirs

	device_rig
	is_roce || skip "$RDMA_DEV is not a RoCE port"
	remote_server rdma_storm --server --bind "$REMOTE_V4"
	start client "${STORM[@]}" -C 16 --hold 1000
	wait_until grep -q holding "$TMP/client.err"
	$show link "$RDMA_DEV" pid "$(pgrep -d, -P "$PID")" >"$TMP/ours"
	grep -q udp_sport "$TMP/ours" || skip "the kernel reports no UDP source port for $DEVICE"
	remote "$show" </dev/null >"$TMP/theirs"

	# Our QPN and its port, as each end has them
	ours=$(ports_by lqpn "$TMP/ours")
	theirs=$(ports_by rqpn "$TMP/theirs")
	expect_eq "the number of ports from 49152 up" "$(awk '$2 >= 49152' <<<"$ours" | wc -l)" 16
	(($(cut -d' ' -f2 <<<"$ours" | sort -u | wc -l) > 8)) ||
		fail "the ports do not spread: $ours"
	[ -n "$theirs" ] || skip "the peer reports no UDP source port"
	expect_eq "the QPs whose peer has another port" \
		"$(grep -vxF "$theirs" <<<"$ours" || true)" ""
}

port_rate()
{
	local speed

	device_rig
	file_is "$PORT/link_layer" Ethernet || skip "$RDMA_DEV is not an Ethernet port"
	speed=$(<"/sys/class/net/$NETDEV/speed")
	((speed >= 2500)) || skip "$NETDEV has the speed $speed, which no port rate expresses"
	expect_eq "the port's rate" "$(awk '{ print $1 * 1000 }' "$PORT/rate")" "$speed"
}

rds_data()
{
	device_rig
	[ "${REMOTE_TYPE:-}" != netns ] || skip "RDS works only in the initial namespace"
	[ -d /sys/module/rds_rdma ] || skip "rds_rdma is not loaded"
	remote test -d /sys/module/rds_rdma </dev/null || skip "rds_rdma is not loaded on the peer"
	remote_server rds_load -b "$REMOTE_V4"
	rds_load -b "$LOCAL_V4" -c "$REMOTE_V4" -t "$DEADLINE" -n 48 | tee "$TMP/client"
	expect_json "$TMP/client" '.done == 48 and .wrong == 0'
}

# The model checks both ends' memory, so its two QPs are on the local port.
transport()
{
	local seed gid

	device_rig
	[[ $RDMA_DEV == */1 ]] || skip "the model uses only a device's first port"
	file_is "/sys/class/infiniband/$DEVICE/node_type" '*CA' || skip "iWARP QPs need a CM"
	gid=$(local_gid)
	for ((seed = ${SEED:-1}; seed < ${SEED:-1} + ${SEEDS:-4}; seed++)); do
		echo -n "seed $seed: "
		transport_model "$DEVICE"{,} "$gid" $seed "${PACKETS:-400}" "$DEADLINE" portable
	done
}

device_settings
[ -n "${RDMA_DEV:-}" ] || disruptive "without RDMA_DEV it adds devices and addresses to this host"
slow "storms fresh 2"
run_tests_on_rigs both_ends_are_up "storms "{"hold 20","churn 20","fresh 2"} reconnect_storm \
	source_ports port_rate rds_data transport
