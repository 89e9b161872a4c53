# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# IPoIB on the software HCA: 128 entries, limited keys, and 4 ms for each query.

CHILDREN=({1..16})

# Wait until the firmware has been idle for 5 s. QUIET is the time of its last query.
firmware_is_idle() {
	local calls last=-1
	until [ "$last" != -1 ] && [ $((${EPOCHREALTIME/./} - QUIET)) -gt 5000000 ]; do
		read -r calls <"$DEBUG_A/query_pkey_calls"
		[ "$calls" = "$last" ] || QUIET=${EPOCHREALTIME/./} last=$calls
		pause 0.01
	done
}

slow_firmware() {
	echo 4000 >"$DEBUG_A/query_pkey_delay_us"
	defer eval "echo 0 >$DEBUG_A/query_pkey_delay_us"
	condition query_delay_us 4000 "The firmware is modelled: a delay of 4 ms is injected into each P_Key query."
	condition pkey_table_entries 128 "The P_Key table has 128 entries, and the keys are limited members." \
		"That is the worst case, as ib_find_pkey() stops early only at a full member."
}

# phase NAME COMMAND...: the time is until it is done and the firmware has had its last query.
phase() {
	local start end
	echo 0 >"$DEBUG_A/query_pkey_calls"
	start=${EPOCHREALTIME/./}
	"${@:2}"
	end=${EPOCHREALTIME/./}
	firmware_is_idle
	row "$1" ms lower "$(milliseconds $(((end > QUIET ? end : QUIET) - start)))"
	row "$1, queries" count lower "$(<"$DEBUG_A/query_pkey_calls")"
	next_command
}

children_have_carrier() {
	local n end=$((SECONDS + DEADLINE))
	for n in "${CHILDREN[@]}"; do
		until file_is "$NET_A/c$n/operstate" up; do
			[ $SECONDS -lt $end ] || fail "c$n has no carrier"
			pause 0.01
		done
	done
}

children_up() {
	note "ip link set cN up, for 16 children"
	set_children "$NS_A" up
	children_have_carrier
}

# The packet is too large for datagram mode.
children_answer() {
	local n pids=()
	note "ping -c 1 -s 10000, on 16 children at once"
	for n in "${CHILDREN[@]}"; do
		{ until answers "10.$n.0.2" -s 10000; do pause 0.1; done; } >/dev/null 2>&1 &
		pids+=($!)
	done
	for n in "${pids[@]}"; do wait_until is_gone "$n"; done
}

unused_key_arrives() { note "a new key in slot 100"; set_pkeys 100=0x0100; }

keys_move() {
	local n entries=() index key
	note "all 16 keys move by 32 slots"
	while IFS='=' read -r index key; do
		((index < 1 || index > 16)) || entries+=("$index=0" "$((index + 32))=$key")
	done <"$DEBUG_A/pkey_table"
	set_pkeys "${entries[@]}"
	for n in "${CHILDREN[@]}"; do
		until [ "$(<"$NET_A/c$n/carrier_changes")" -gt "${CHANGES[n]}" ]; do pause 0.01; done
	done
	children_have_carrier
	children_answer
}

# set_children NAMESPACE SETTINGS
set_children() { printf "link set c%s $2\n" "${CHILDREN[@]}" | ip -n "$1" -batch -; }

# A change of mode crashes the baseline if anything else wants RTNL just then; see 15-ipoib-fixes.
# So it is made while the children are down and the fabric is quiet. Those of A stay down.
add_connected_children() {
	local n ns
	for n in "${CHILDREN[@]}"; do add_child "$n" datagram; done
	for ns in "$NS_A" "$NS_B"; do set_children "$ns" down; done
	firmware_is_idle
	for ns in "$NS_A" "$NS_B"; do set_children "$ns" "type ipoib mode connected"; done
	set_children "$NS_B" up
}

ipoib_phases() {
	local n lines=()
	# shellcheck disable=SC2034 # the selftests' library reads it
	DEADLINE=900
	for n in "${CHILDREN[@]}"; do lines+=("p$n=$n, ipoib : ALL=limited, SELF=full"); done
	DEFAULT_MEMBERS="ALL=limited, SELF=full" partitions "${lines[@]}"
	ib_fabric connected
	add_connected_children
	mkdir "$TMP/sys"
	"${IN_A[@]}" mount -t sysfs none "$TMP/sys"
	defer umount "$TMP/sys"
	NET_A=$TMP/sys/class/net
	firmware_is_idle
	slow_firmware

	phase "IPoIB 16 children up" children_up
	phase "IPoIB first packets" children_answer
	phase "IPoIB unused key" unused_key_arrives
	for n in "${CHILDREN[@]}"; do CHANGES[n]=$(<"$NET_A/c$n/carrier_changes"); done
	phase "IPoIB 16 keys move" keys_move
}

# Opening an interface looks its key up, in the device's table or in the cache.
pkey_lookup() {
	local function=ib_find_pkey instance=$TRACING/instances/lookup
	[ "$KERNEL" = hca ] || function=ib_find_cached_pkey
	partitions "p=1, ipoib : ALL=limited, SELF=full"
	ib_fabric connected
	ip -n "$NS_A" link add c1 link ib0 type ipoib pkey 0x8001
	firmware_is_idle
	slow_firmware
	printf '%s\n' "p:lookup/in $function" "r:lookup/out $function" >>"$TRACING/kprobe_events"
	defer eval "printf -- '-:lookup/%s\n' in out >>$TRACING/kprobe_events"
	mkdir "$instance"
	defer rmdir "$instance"
	echo 1 >"$instance/events/lookup/enable"
	note "ip link set c1 up, with probes on $function"
	ip -n "$NS_A" link set c1 up
	condition modelled lookup "This is a model, not a measurement of firmware. It sets a search of the table" \
		"by ib_find_pkey() beside a read of the cache by ib_find_cached_pkey()."
	row "one P_Key lookup (a model)" us lower "$(awk '$1 ~ /^ip-/ && $5 == "in:" && !from { from = $4 + 0 }
		$1 ~ /^ip-/ && $5 == "out:" { printf "%.0f", ($4 - from) * 1e6; exit }' "$instance/trace")"
}

ipoib_throughput() {
	ib_fabric connected
	wait_until answers "$IP_B"
	start server "${IN_B[@]}" iperf3 -s -1
	wait_until tcp_listens 5201
	note iperf3 -c "$IP_B" -l 64K -n 64M
	timed "${IN_A[@]}" iperf3 -c "$IP_B" -l 64K -n 64M -J
	row "IPoIB connected mode, TCP" MiB/Ginstr higher "$(jq '.end.sum_received.bits_per_second / 8388608' "$TMP/timed")"
}

BASELINE=hca benchmark ipoib-pkeys extra wall ipoib_phases
BASELINE=hca benchmark ipoib-lookup extra instructions pkey_lookup
BASELINE=hca benchmark ipoib-throughput extra instructions ipoib_throughput
