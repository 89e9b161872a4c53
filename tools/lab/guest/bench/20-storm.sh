# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Connection set-up, with cmtime and rdma_storm.

noted_storm() {
	next_command
	note "${STORM[@]}" "$@"
	[ -z "${BESIDE:-}" ] || note "$BESIDE"
	good_storm "$@"
}

cm_listens() { "${IN_B[@]}" rdma resource show cm_id | grep -q LISTEN; }

cmtime_rate() {
	rdma_pair
	pin_neighbours
	note cmtime -s "$IP_B" -b "$IP_A" -c 500
	start server "${IN_B[@]}" cmtime -b "$IP_B" -c 500
	wait_until cm_listens
	timed timeout 300 "${IN_A[@]}" cmtime -s "$IP_B" -b "$IP_A" -c 500
	cat "$TMP/timed"
	row "cmtime, full connect" us/conn lower "$(awk -F'[: ]+' '/^full connect/ && !seen++ { print $3 }' "$TMP/timed")"
}

storm_held() {
	cm_rig -L 8
	held_rows
}

storm_fresh() {
	cm_rig -L 8
	fresh_rows
	hold_lock "$NS_A" lo 500 10
	BESIDE="hold_netlock lo 500 10" busy_rows
}

storm_large() {
	cm_rig -L 8
	noted_storm -L 8 -P 8 -C 1250
	row "storm 8 x 1250 held" conn/s higher "$(result .per_second)"
}

storm_siw() {
	rdma_pair siw
	pin_neighbours
	storm_server -L 8 -b "$IP_B"
	note "${STORM[@]}" -L 8 -P 8 -C 125 -t 10
	storm -L 8 -P 8 -C 125 -t 10 || true
	row "storm 8 x 125 on siw, connected" of-1000 higher "$(result .established)"
	row "storm 8 x 125 on siw" conn/s higher "$(result .per_second)"
}

benchmark cmtime headline wall cmtime_rate
benchmark storm-held headline wall storm_held
benchmark storm-fresh headline wall storm_fresh
benchmark storm-10000 extra wall storm_large
benchmark storm-siw extra wall storm_siw
