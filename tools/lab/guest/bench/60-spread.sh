# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# How evenly 64 QPs spread, and what more QPs bring.

# packets_by FIELD PATHS: from $TMP/wire.
packets_by() { jq -c "(group_by(.$1) | map(length)) + [range($2) | 0] | .[:$2]" "$TMP/wire"; }

# unlabelled rc|uc COUNT ADDRESS: flows whose ports come from their QPNs.
unlabelled() { flows "$@" | sed -E 's/^(connect .*) [0-9]+$/\1 0/'; }

over_bond() {
	rdma_bond 4
	note qp_script "64 RC QPs, no flow label"
	unlabelled rc 64 "$IP_B" | script
	spread_row "64 QPs on 4 bond links, busiest" "$(packets_by dev 4)"

	storm_server
	note "${STORM[@]}" -C 64 --no-qp
	printf '%s\n' "sh ${STORM[*]} -C 64 --no-qp >/dev/null" "watch 192" | script
	spread_row "CM messages on 4 bond links, busiest" "$(packets_by dev 4)"
}

over_ecmp() {
	route_rig 4
	gateways eth0 1 2 3 4
	hash_on_ports
	ip -n "$NS_A" route add "$FAR" nexthop via "${GW}1" nexthop via "${GW}2" nexthop via "${GW}3" nexthop via "${GW}4"
	note qp_script "64 RC QPs, no flow label"
	unlabelled rc 64 "$FAR" | script
	spread_row "64 QPs on 4 next hops, busiest" "$(packets_by hop 4)"
}

spread_receive() {
	local ns
	for ns in "$NS_A" "$NS_B"; do
		ip netns exec "$ns" sh -c "printf %x $(((1 << $(nproc)) - 1)) >/sys/class/net/eth0/queues/rx-0/rps_cpus"
	done
}

# Which CPU a flow's packets arrive on, and which then handles them.
over_rps() {
	rdma_pair
	pin_neighbours
	spread_receive
	echo "p:arrival rxe_resp_queue_pkt qp=\$arg1" >>"$TRACING/kprobe_events"
	defer eval "echo -:arrival >>$TRACING/kprobe_events"
	# shellcheck disable=SC2016 # the probe's variable
	probe rxe_receiver 'qp=$arg1'
	echo 1 >"${TRACE%/*}/events/kprobes/arrival/enable"
	perftest ib_write_bw -s 64 -q 64 -n 20 -t 1
	awk '/ qp=/ { match($0, /\[[0-9]+\]/); cpu = substr($0, RSTART, RLENGTH) }
		/arrival:/ { home[$NF] = cpu; n[cpu]++; all++ }
		/rdma_[0-9]+:/ && $NF in home { runs++; near += home[$NF] == cpu }
		END { for (cpu in n) if (n[cpu] > max) max = n[cpu]; print max / all, 100 * near / runs }' "$TRACE" >"$TMP/cpus"
	read -r busiest near <"$TMP/cpus"
	row "64 QPs on the RPS CPUs, busiest" "x fair" lower "$(jq -n "$busiest * $(nproc)")"
	row "handled on the receiving CPU" % higher "$near"
}

more_qps() {
	local qps
	rdma_pair
	pin_neighbours
	spread_receive
	for qps in 1 8; do
		perftest ib_write_bw -s 65536 -q $qps -n $((1000 / qps)) -t 16
		row "write 64 KiB, RPS, $qps QP" MiB/s higher "$(perftest_column 4)"
	done
}

benchmark spread-bond extra wall over_bond
benchmark spread-ecmp headline wall over_ecmp
benchmark spread-rps extra wall over_rps
benchmark more-qps extra wall more_qps
