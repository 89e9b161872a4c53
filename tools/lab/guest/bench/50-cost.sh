# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Instructions and memory, both ends counted. A millisecond of this clock is a
# million instructions, so microseconds are thousands of them.

# cost_rows NAME CONNECTIONS: from the last storm.
cost_rows() {
	condition counted storm "Both ends are counted, with the start of the processes and rxe's work on each QP."
	row "set-up, $1" kinst/conn lower "$(result ".setup_ms * 1000 / $2")"
	row "teardown, $1" kinst/conn lower "$(result ".teardown_ms * 1000 / $2")"
}

# storm_cost EACH: a first storm pages the programs in.
storm_cost() {
	cm_rig -L 8
	good_storm -L 8 -P 8 -C 1
	noted_storm -L 8 -P 8 -C "$1"
	cost_rows "8 x $1" $((8 * $1))
	noted_storm -L 8 -P 8 -C "$1" -w 1
	cost_rows "8 x $1, one at a time" $((8 * $1))
}

# A storm of one connection for each process is nearly all start-up. The difference is the rest.
split_cost() {
	local few
	cm_rig -L 8
	good_storm -L 8 -P 8 -C 1
	noted_storm -L 8 -P 8 -C 1
	few=$(result .setup_ms)
	noted_storm -L 8 -P 8 -C 125
	condition counted split "Both ends are counted, with rxe's work on each QP. The start-up is the difference to a storm of 8 x 1."
	row "set-up without start-up, 8 x 125" kinst/conn lower "$(result "(.setup_ms - $few) * 1000 / 992")"
	row "start-up of a process" Minstr lower "$(result "($few - (.setup_ms - $few) * 8 / 992) / 8")"
}

used_kib() {
	echo 3 >/proc/sys/vm/drop_caches
	echo 1 >/proc/sys/vm/stat_refresh
	# Free pages that sit on a CPU's own list are not in MemFree.
	awk '/^MemTotal/ { n += $2 } /^(MemFree|Cached)/ { n -= $2 } $1 == "count:" { n -= 4 * $2 }
		END { print n }' /proc/meminfo /proc/zoneinfo
}

# hold EACH [OPTION...]: keep 8 x EACH more connections, and set KIB to the memory in use.
hold() {
	start "hold$1" "${STORM[@]}" -L 8 -P 8 -C "$@" -w 1 --hold 80000
	DEADLINE=600 wait_until grep -q holding "$TMP/hold$1.err"
	KIB=$(used_kib)
}

# What the processes themselves take is measured with one connection each, and left out.
storm_memory() {
	local base processes
	cm_rig -L 8
	hold 1
	base=$KIB
	hold 2
	processes=$((KIB - base)) base=$KIB
	note "${STORM[@]}" -L 8 -P 8 -C "$@" -w 1 --hold 80000
	hold "$@"
	condition counted memory "The memory is that of both ends, with rxe's QPs."
	row "memory, 8 x $1${3:+, $3 reads}, per connection" KiB lower "$(jq -n "($KIB - $base - $processes) / (8 * $1 - 16)")"
}

unread_events() {
	local n
	rdma_pair
	pin_neighbours
	for n in 1000 10000; do
		noted_storm -m abandon -C $n
		row "closing with $n unread events" Minstr lower "$(result .teardown_ms)"
	done
}

read_cost() {
	rdma_pair
	pin_neighbours
	perftest ib_read_bw -e -s 64 -n 5000
	row "64 B RDMA read" kinstr lower "$(jq -n "1 / $(perftest_column 5)")"
}

# With one message at a time, no worker can take a batch.
round_trip_cost() {
	local verb
	rdma_pair
	pin_neighbours
	for verb in read send; do
		perftest "ib_${verb}_lat" -e -s 64 -n 1000
		row "64 B $verb, one at a time" kinstr lower "$(perftest_column 5)"
	done
}

# perftest can only poll for a write, and that would be counted.
bulk_cost() {
	local verb
	rdma_pair
	pin_neighbours
	for verb in read send; do
		perftest "ib_${verb}_bw" -e -s 65536 -n 1000 -t 16
		row "64 KiB $verb" kinstr lower "$(jq -n "1 / $(perftest_column 5)")"
	done
}

benchmark cost-storm headline instructions storm_cost 125
benchmark cost-split headline instructions split_cost
benchmark cost-storm-10000 extra instructions storm_cost 1250
benchmark memory-1000 extra instructions storm_memory 125
benchmark memory-10000 extra instructions storm_memory 1250
benchmark memory-reads extra instructions storm_memory 125 --reads 128
benchmark unread-events extra instructions unread_events
benchmark cost-read headline instructions read_cost
benchmark cost-round-trip extra instructions round_trip_cost
benchmark cost-bulk extra instructions bulk_cost
