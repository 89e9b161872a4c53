# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# rdma-fabric run: perftest and the storms, against "rdma-fabric serve" on the peer.

# shellcheck source=tools/report/rows.sh
. "$HERE/../report/rows.sh"
# shellcheck source=tools/host/storms.sh
. "$HERE/storms.sh"

fail() { say "$*"; exit 1; }

# Its server may still be starting again.
perftest() {
	local try
	perftest_command "$1"
	next_command
	note "${PERFTEST[@]}" "${@:2}" "${OPT[peer]}"
	for try in 1 2 3 4; do
		! timeout --foreground 120 "${PERFTEST[@]}" "${@:2}" "${OPT[peer]}" >"$TMP/timed" 2>&1 || return 0
		sleep $try
	done
	fail "$1: $(tail -n 3 "$TMP/timed")"
}

noted_storm() {
	next_command
	note "${STORM[@]}" "$@"
	"${STORM[@]}" "$@" >"$TMP/client" || fail "rdma_storm $*: $(result .failures)"
}

perftest_verb() {
	bandwidth_row "$1"
	latency_row "$1"
}

sent_on() { (cd /sys/class/net && cat "${@/%//statistics/tx_packets}") | jq -sc .; }

# A netdev's counters include RDMA only on a software device.
over_bond() {
	local links before
	read -ra links <"/sys/class/net/$NETDEV/bonding/slaves"
	before=$(sent_on "${links[@]}")
	noted_storm -L 8 -P 8 -C 8 -M 65536
	spread_row "64 QPs on the bond's links, busiest" "$(jq -nc "[$before, $(sent_on "${links[@]}")] | transpose | map(.[1] - .[0])")"
}

with_rtnl_busy() {
	local holder
	# Ctrl-Z must not stop it with the lock held, nor may it outlive us for long.
	(trap '' TSTP; exec timeout -s KILL 300 hold_netlock lo 500 10) 2>"$TMP/holder" &
	holder=$!
	# shellcheck disable=SC2064 # now, while the variable exists
	trap "kill $holder 2>/dev/null || true" EXIT
	until [ -s "$TMP/holder" ] || ! kill -0 "$holder"; do sleep 0.1; done
	grep -q held "$TMP/holder" || fail "$(<"$TMP/holder")"
	busy_rows
}

may_hold_rtnl() {
	local answer
	[ "${OPT[disruptive]}" = ask ] || { [ "${OPT[disruptive]}" = yes ]; return; }
	[[ -t 0 && $EUID == 0 ]] || return 1
	read -rp "One storm holds RTNL almost without a break, which stalls all network configuration on this host. Run it? [y/N] " answer
	[[ $answer == [yY]* ]]
}

# measure NAME COMMAND...: one that breaks becomes a failed row.
measure() {
	local status
	BENCHMARK=$1
	next_command
	: >"$TMP/conditions"
	set +e
	(set -e; "${@:2}")
	status=$?
	set -e
	[ $status = 0 ] || broken_row
}

# save true|false: whether the run was interrupted.
save() {
	local port=$CLASS/${used/\//\/ports\/}
	jq -s --arg date "$(date -u +%FT%TZ)" --arg release "$(uname -r)" --arg topics "$(topic_states)" \
		--arg host "$(uname -n)" --arg cpu "$(sed -n 's/^model name\s*: //p' /proc/cpuinfo | sort -u)" \
		--argjson cores "$(nproc)" --arg device "${OPT[device]}" --arg driver "$(driver_of "${OPT[device]}")" \
		--arg transport "$(transport_of "${OPT[device]}" "${port##*/}")" \
		--arg firmware "$(read_or "$CLASS/${OPT[device]}/fw_ver" '')" --arg rate "$(read_or "${port}/rate" '')" \
		--arg netdev "$NETDEV" --arg mtu "$(read_or "/sys/class/net/$NETDEV/mtu" '')" --arg peer "${OPT[peer]}" \
		--arg perftest "$(ib_write_bw --version 2>&1 || true)" --argjson interrupted "$1" \
		--argjson peers "$(printf '%s\n' "${peers[@]}" | jq -Rnc '[inputs]')" '{
			format: "rdma-fabric-run", version: 1, $date, $release, $interrupted, $peers,
			topics: $topics | split("\n") | map(split(" ") | {(.[0]): .[1]}) | add,
			setup: {$host, $cpu, $cores, $device, $driver, $transport, $firmware, $rate, $netdev, $mtu, $peer, $perftest},
			samples: .
		}' "$SAMPLES" >"${OPT[output]}" || { trap - EXIT; die "cannot write ${OPT[output]}. The samples are in $SAMPLES"; }
	say "Saved as ${OPT[output]}"
}

need_device
[ ${#PEER_OPTIONS[@]} != 0 ] || die "--peer is missing."
[ -n "${OPT[output]:-}" ] || die "--output is missing."
[ ! -e "${OPT[output]}" ] || die "${OPT[output]} exists already."
{ : >"${OPT[output]}" && rm -- "${OPT[output]}"; } 2>/dev/null || die "cannot create the file ${OPT[output]}."
[[ ${OPT[disruptive]} != yes || $EUID == 0 ]] || die "--disruptive yes needs root."
need_built rdma_storm
need_programs "${PERFTESTS[@]}" jq ip rdma
TMP=$(mktemp -d)
trap 'rm -rf "$TMP"' EXIT
SAMPLES=$TMP/samples CLOCK=wall

rdma_storm --list "${PEER_OPTIONS[@]}" >"$TMP/peers" || exit 2
mapfile -t peers <"$TMP/peers"
OPT[peer]=${peers[0]}
STORM=(rdma_storm --json --connect "${OPT[peer]}" --port "$STORM_PORT")
[[ ${OPT[peer]} != *:* ]] || die "perftest is run over IPv4 here, so the first peer cannot be an IPv6 address."
address=$(getent ahostsv4 "${OPT[peer]}" | awk 'NR == 1 { print $1 }') || address=${OPT[peer]}
NETDEV=$(ip -j route get "$address" | jq -r '.[0].dev') || die "there is no route to '${OPT[peer]}'."

# rdma-cm picks the device by the route, so see which one a connection gets.
"${STORM[@]}" -C 1 -t 20 --hold 2 >"$TMP/client" 2>"$TMP/held" &
until grep -qs holding "$TMP/held" || ! kill -0 $! 2>/dev/null; do sleep 0.1; done
used=$(rdma -j resource show cm_id dst-port "$STORM_PORT" | jq -r '[.. | select(.ifname?)][0] // empty | "\(.ifname)/\(.port)"')
wait $! || die "no connection to ${OPT[peer]}: $(result '.failures[0] | "\(.cause), \(.detail)"')$(<"$TMP/held")" \
	"Is 'rdma-fabric serve' running there, with the same --port?"
[ -n "$used" ] || say "Warning: 'rdma resource' does not show the connection, so the storms may use another device."
[[ ${used:=${OPT[device]}/1} == "${OPT[device]}"/* ]] || die "the route to ${OPT[peer]} uses $used, not ${OPT[device]}."

busy=1
may_hold_rtnl || { busy=; say "Leaving out the storm with RTNL busy; root can have it with --disruptive yes."; }
[ -z "$busy" ] || need_built hold_netlock
faulty=1
peer_has_faulty_servers || { faulty=; say "Leaving out the storms with faults, as 'rdma-fabric serve' on ${OPT[peer]} is too old."; }
trap '[ ! -s "$SAMPLES" ] || save true; exit 130' HUP INT TERM
for run in $(seq "${OPT[runs]}"); do
	say "Run $run of ${OPT[runs]}"
	for verb in write read send; do measure perftest-$verb perftest_verb $verb; done
	measure storm-held held_rows
	measure storm-fresh fresh_rows
	[ ${#peers[@]} = 1 ] || measure storm-peers to_many_peers
	if [ -n "$faulty" ]; then
		measure slow-server to_slow_server
		measure reconnect after_restart
		# iWARP refuses what overflows a backlog, so it has no such dead peer.
		[ "$(transport_of "${used%/*}" "${used#*/}")" = iWARP ] || measure dead-peer beside_dead_peer
	fi
	[ -z "$busy" ] || measure storm-rtnl with_rtnl_busy
	[[ ! -e /sys/class/net/$NETDEV/bonding || $(driver_of "${OPT[device]}") != @(rxe|siw) ]] || measure spread-bond over_bond
done
save false
! grep -q '"error":true' "$SAMPLES" || { say "Some measurements failed; see above."; exit 1; }
