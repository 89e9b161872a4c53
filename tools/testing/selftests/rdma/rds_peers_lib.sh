#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Many RDS peers of one server, which are addresses on the first device.

# shellcheck source=/dev/null
. "$(dirname "${BASH_SOURCE[0]}")/rds_lib.sh"
# shellcheck source=/dev/null
. "$(dirname "${BASH_SOURCE[0]}")/firmware_lib.sh"

# rds_peers COUNT: sets PEERS to their addresses.
rds_peers()
{
	local n mac

	need_switch firmware
	rds_rig rxe frmr
	mac=$(<"/sys/class/net/$CABLE_A/address")
	PEERS=()
	for ((n = 1; n <= $1; n++)); do
		PEERS+=("198.18.2.$n")
		cat <<-EOF
			address add 198.18.2.$n/32 dev $CABLE_A
			route add 198.18.2.$n/32 dev $CABLE_B
			neigh add 198.18.2.$n dev $CABLE_B lladdr $mac
		EOF
	done >"$TMP/batch"
	ip -batch "$TMP/batch"
	wait_until eval "grep -qs $(printf c612:02%02x "$1") $PORT_A/gids/{?,??}"

	# A server takes one client at a time.
	for n in "${!PEERS[@]}"; do
		start "server$n" rds_load -b "$RDS_B" -p $((5000 + n))
	done
	for n in "${!PEERS[@]}"; do
		wait_until grep -q listening "$TMP/server$n.err"
	done
}

# rds_peers_send OPTION...: each runs rds_load, all at once.
rds_peers_send()
{
	local peer port=5000
	local -A pids

	for peer in "${PEERS[@]}"; do
		start "$peer" rds_load -b "$peer" -c "$RDS_B" -p $((port++)) -t "$DEADLINE" \
			-m message "$@"
		pids[$peer]=$PID
	done
	for peer in "${PEERS[@]}"; do
		wait "${pids[$peer]}" || fail "$peer: $(cat "$TMP/$peer" "$TMP/$peer.err")"
	done
}
