# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Checked traffic on a consumer's disk. Each round adds a line to $TMP/NAME.good, .failed or .wrong.

ROUND_BLOCKS=(4096 20480 262144) PATTERN_BYTES=$((2 << 20)) SLOT_BYTES=$((1 << 20))

# traffic NAME: write two blocks, read them back past the page cache, and compare; for ever.
traffic() {
	local disk round block from at copy=$TMP/$1.copy
	read -r disk <"$TMP/$1.disk"
	# Under emulation, these loops would starve the shell that makes the faults.
	renice -n 10 $BASHPID >/dev/null
	for ((round = 0; ; round++)); do
		block=${ROUND_BLOCKS[round % ${#ROUND_BLOCKS[@]}]}
		from=$((RANDOM * 31 % (PATTERN_BYTES - 2 * block))) at=$((round % 8 * SLOT_BYTES))
		if ! dd if="$TMP/pattern" of="$disk" bs="$block" count=2 skip=${from}B seek=${at}B \
			oflag=direct conv=notrunc,nocreat status=none ||
			! dd if="$disk" of="$copy" bs="$block" count=2 skip=${at}B iflag=direct status=none; then
			echo >>"$TMP/$1.failed"
			pause 1
		elif cmp -n $((2 * block)) "$copy" "$TMP/pattern" 0 $from >>"$TMP/$1.wrong" 2>&1; then
			echo >>"$TMP/$1.good"
		elif [ ! -s "$TMP/$1.wrong" ]; then
			# cmp was killed, and has said nothing about the data.
			echo >>"$TMP/$1.failed"
		fi
	done
}

# The process group lets stop_traffic reach a dd that is under way.
start_traffic() {
	set -m
	traffic "$1" >"$TMP/$1.errors" 2>&1 &
	echo $! >"$TMP/$1.pid"
	set +m
}

stop_traffic() {
	[ -e "$TMP/$1.pid" ] || return 0
	kill -KILL -- "-$(<"$TMP/$1.pid")"
	rm "$TMP/$1.pid"
}

# rounds NAME good|failed: sets ROUNDS.
rounds() {
	local lines=()
	[ ! -e "$TMP/$1.$2" ] || mapfile lines <"$TMP/$1.$2"
	ROUNDS=${#lines[@]}
}

# traffic_flows NAME: a round of each size completes from now on.
traffic_flows() {
	local goal end=$((SECONDS + DEADLINE))
	[ -e "$TMP/$1.pid" ] || fail "$1 is not connected"
	[ ! -e "$TMP/$1.trouble" ] || fail "$1 has failed already"
	rounds "$1" good
	goal=$((ROUNDS + ${#ROUND_BLOCKS[@]}))
	while rounds "$1" good; [ "$ROUNDS" -lt $goal ]; do
		[ $SECONDS -lt $end ] || fail "$1 has stopped: $(tail -n 1 "$TMP/$1.errors")"
		pause 0.5
	done
}

data_is_right() { [ ! -s "$TMP/$1.wrong" ] || fail "$1 read wrong data: $(<"$TMP/$1.wrong")"; }
