# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# rdma-cm storms on rxe and siw.

kills() { stop "${LOAD[RANDOM % 2]}"; }
loss() { lose 5; }
fresh_processes() { load "${STORM[@]}" -L 2 -P 2 -C 20 -m fresh -t 3; }
unread_events() { load "${STORM[@]}" -m abandon -C 100 -t 3; }
overflow() { load "${STORM[@]}" -C 100 -w 100 --no-qp -t 3; }
deletion() { start delete "${IN_B[@]}" rdma link del "$DEV_B"; defer drop_pair; }

# add_again rxe|siw: after the deletion, on the same netdev, so that A's device meets a new peer.
add_again() {
	wait_until test ! -e "/sys/class/infiniband/$DEV_B"
	wait_until "${IN_B[@]}" rdma link add "$DEV_B" type "$1" netdev eth0
	[ "$1" != rxe ] || wait_for_gids
}

dead_peers() {
	ip -n "$NS_A" neigh replace 192.0.2.101 lladdr 02:00:00:00:00:99 dev eth0 nud permanent
	load "${STORM_TO[@]}" 192.0.2.101 -C 150 -w 150 --no-qp -t 3
	load "${STORM_TO[@]}" "$IP_DEAD" -C 20 -w 20 -t 3
}

cold_caches() {
	local ns
	for ns in "$NS_A" "$NS_B" "$NS_A" "$NS_B"; do
		ip -n "$ns" neigh flush dev eth0
		pause 0.5
	done
}

rtnl_busy() {
	load "${IN_A[@]}" hold_netlock lo 500 10
	fresh_processes
}

link_flap() {
	ip -n "$NS_A" link set eth0 down
	ip -n "$NS_A" link set eth0 up
}

# The load is killed in mid-storm, and the CM goes under live devices.
unloading() {
	local job
	for job in "${LOAD[@]}"; do stop "$job"; done
	LOAD=()
	! grep -q '^ib_ipoib ' /proc/modules || rmmod ib_ipoib
	for job in rdma_ucm rdma_cm iw_cm ib_cm; do wait_until rmmod $job; done
	fail_allocations 0
	modprobe rdma_ucm
}

# storm_through rxe|siw FAULT
storm_through() {
	# RDS listens on every device, so the pair would never be idle.
	! grep -q '^rds_rdma ' /proc/modules || wait_until rmmod rds_rdma
	rdma_pair "$1"
	load "${IN_B[@]}" rdma_storm --server -L 2 --backlog 16
	load "${STORM[@]}" -L 2 -P 2 -C 40 -w 8 -M 3000 -t 20
	(wait_until shows cm_id 'state CONNECT') || fail "$(tail -n 5 "$TMP"/load[01]{,.err})"
	disturb "$2"

	case $2 in
	deletion) add_again "$1" ;;
	# The core drops an event that it cannot allocate work for.
	link_flap) flap ;;
	esac
	wait_until pair_is_idle
	storm_server -L 2 --port 7500
	good_storm -L 2 -P 2 -C 3 -M 3000 --port 7500
}

SCENARIOS+=("storm_through rxe "{kills,loss,fresh_processes,unread_events,overflow,dead_peers,cold_caches,rtnl_busy,link_flap,unloading,deletion})
SCENARIOS+=("storm_through siw "{kills,loss,overflow,link_flap,deletion})
