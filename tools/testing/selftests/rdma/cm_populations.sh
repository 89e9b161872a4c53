#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Clock: instructions
#
# The CM against mixes of healthy, slow, hung, dead and unresolvable peers.
# cm_rules.h has the rules.
#
# SEED is the first seed, and SEEDS is how many are run. With MINUTES, further
# seeds follow for that long. If the clock of this machine is not the real one,
# WALL_CLOCK_DIR names a folder whose files get their times from one that is.

. "$(dirname "$0")/cm_mock_lib.sh"

: "${SEED:=1}" "${SEEDS:=4}" "${MINUTES:=0}"

population_rig()
{
	mock_rig
	first_timeout 250
	[ "$(</sys/module/ib_core/parameters/recv_queue_size)" = 512 ] ||
		skip "ib_core.recv_queue_size is not the default"
}

# population ARGUMENT...: see cm_population.c.
population()
{
	population_rig
	"${IN_A[@]}" cm_population "$DEV_A" "$@"
}

starve_by_many_dead()
{
	population -d 1000 healthy:1:64 dead:300:1
}

starve_by_hung_service()
{
	population -h 6000 -d 3000 healthy:1:256 hung:1:1 dead:8:40
}

window_leak()
{
	population -t 6000 hung:1:200
}

slow_server()
{
	population slow:1:200:20
}

# The queue holds one window and its RTUs, but not a window for each peer. Its
# own count of drops would include the DREQs at the end, which have no window.
slow_link()
{
	local before

	mock_rig
	first_timeout 0
	need_modules sch_netem
	add_qdisc "$NS_A" root netem rate 1mbit limit 300
	before=$(counter "$DEV_A" cm_tx_retries/req)
	"${IN_A[@]}" cm_population "$DEV_A" healthy:4:150
	expect_eq "the number of repeated requests" \
		$(($(counter "$DEV_A" cm_tx_retries/req) - before)) 0
}

lost_on_idle_link()
{
	population -i lossy:1:1
	population -i -w lossy:1:1
	population -i lossy:1:8
}

many_senders()
{
	population unresolvable:200:1 caller:1:4 healthy:1:4
}

# Its requests are dropped together after a few seconds, not at one a second.
one_busy_sender()
{
	population unresolvable:1:50 caller:1:4
}

sixteen_sends()
{
	population -e dead:2:3
}

# This prints how long 64 connections take, first to a peer that is new and
# then to one that has answered before.
burst_beside_dead()
{
	local dead warm status=0

	for warm in "" -w; do
		for dead in 0 1000; do
			population $warm -d 3000 healthy:1:64 dead:$dead:1 || status=1
		done
	done
	return $status
}

wall_clock()
{
	local file

	if [ -z "${WALL_CLOCK_DIR:-}" ]; then
		date +%s
		return
	fi
	file=$(mktemp -p "$WALL_CLOCK_DIR")
	touch "$file"
	stat -c %Y "$file"
	rm "$file"
}

# Requests of unresolvable senders that are still queued fail at once without a
# route, and so do not hold up the next seed.
flush_unresolvable()
{
	ip -n "$NS_A" route flush root 198.19.0.0/16
	"${IN_A[@]}" cm_population "$DEV_A" caller:1:1 >/dev/null || true
	ip -n "$NS_A" route add 198.19.0.0/24 dev eth0
	ip -n "$NS_A" route add 198.19.0.0/16 via "$IP_DEAD"
}

seeds()
{
	local end failed=() lines seed status

	population_rig
	end=$(($(wall_clock) + MINUTES * 60))
	for ((seed = SEED; ; seed++)); do
		((seed < SEED + SEEDS)) || { ((MINUTES)) && (($(wall_clock) < end)); } || break
		status=0
		"${IN_A[@]}" cm_population "$DEV_A" -s "$seed" >"$TMP/out" 2>&1 || status=$?
		mapfile -t lines <"$TMP/out"
		if ((status > 1)); then
			lines+=("FAIL status $status")
		fi
		echo "seed $seed: ${lines[-1]} (${lines[0]})"
		((status)) || continue

		printf '    %s\n' "${lines[@]:1:${#lines[@]}-2}"
		failed+=("$seed")
		flush_unresolvable
	done
	[ ${#failed[@]} = 0 ] ||
		fail "repeat with CASES=seeds SEEDS=1 and SEED set to one of: ${failed[*]}"
}

disruptive "changes ib_cm's parameters"
slow burst_beside_dead
run_tests starve_by_many_dead starve_by_hung_service window_leak slow_server \
	slow_link lost_on_idle_link sixteen_sends many_senders one_busy_sender \
	burst_beside_dead seeds
