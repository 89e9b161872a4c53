# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Port queries, idle and with RTNL held for 3 s.

middle() { printf '%s\n' "$@" | sort -n | sed -n "$((($# + 1) / 2))p"; }

# idle_and_held NAME COMMAND...: the median of five calls each way. One call
# that waits the hold out stands for them all.
idle_and_held() {
	local name=$1 idle=() held=()
	shift
	next_command
	condition timed process "The time is that of a whole process, its start-up included."
	condition rtnl_held_ms
	note "$@"
	timed "$@"
	for _ in 1 2 3 4 5; do
		timed "$@"
		idle+=("$MICROSECONDS")
	done
	row "$name, idle" ms lower "$(milliseconds "$(middle "${idle[@]}")")"

	note hold_netlock lo 3000
	condition rtnl_held_ms 3000 "Another process holds RTNL for 3 s."
	hold_lock "$NS_A" lo 3000
	for _ in 1 2 3 4 5; do
		timed "$@"
		if is_gone "$HOLDER" || [ "$MICROSECONDS" -ge 2000000 ]; then
			[ "$MICROSECONDS" -lt 1000000 ] || held=()
			held+=("$MICROSECONDS")
			break
		fi
		held+=("$MICROSECONDS")
	done
	stop "$HOLDER"
	row "$name, RTNL held" ms lower "$(milliseconds "$(middle "${held[@]}")")"
}

rtnl_queries() {
	cm_rig -L 8
	"${IN_A[@]}" ip link add eth1 up type veth
	add_rdma "$NS_A" "siw$ID" siw eth1
	idle_and_held "ibv_devinfo rxe" "${IN_A[@]}" ibv_devinfo -d "$DEV_A"
	idle_and_held "ibv_devinfo siw" "${IN_A[@]}" ibv_devinfo -d "siw$ID"
	idle_and_held "sysfs state" cat "/sys/class/infiniband/$DEV_A/ports/1/state"
	idle_and_held "rdma link" "${IN_A[@]}" rdma link
	idle_and_held "first connect" "${STORM[@]}" -C 1
}

benchmark rtnl headline wall rtnl_queries
