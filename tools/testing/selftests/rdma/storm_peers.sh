#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# rdma_storm with many peers, and with a server that restarts.

. "$(dirname "$0")/cm_lib.sh"

PEERS=(192.0.2.{2,4,6})
CLIENT=("${IN_A[@]}" rdma_storm --timeout "$DEADLINE")

# serve ADDRESS OPTION...: its counts end up in $TMP/ADDRESS.
serve()
{
	start "$1" "${IN_B[@]}" rdma_storm --server --json --bind "$@"
	wait_until grep -q listening "$TMP/$1.err"
}

three_addresses()
{
	local address

	rdma_pair
	pin_neighbours
	for address in "${PEERS[@]:1}"; do
		add_address "$NS_B" "$address/24"
		ip -n "$NS_A" neigh replace "$address" lladdr "$MAC_B" dev eth0 nud permanent
	done
	wait_until has_gid "$DEV_B" c000:0206
}

# each_peer_gets_its_share OPTION...
each_peer_gets_its_share()
{
	local address servers=()

	three_addresses
	for address in "${PEERS[@]}"; do
		serve "$address" --count 4
		servers+=("$PID")
	done
	"${CLIENT[@]}" --json -c "${PEERS[0]}" -c "${PEERS[1]}" -c "${PEERS[2]}" \
		-P 2 -C 2 "$@" >"$TMP/client"
	expect_json "$TMP/client" '.completed == 12 and .phases.setup.count == 12 and
		(.peers | map([.name, .completed])) ==
		[["192.0.2.2", 4], ["192.0.2.4", 4], ["192.0.2.6", 4]] and
		.heat_map_ms == [[.peers[].p50_ms]]'

	wait "${servers[@]}"
	for address in "${PEERS[@]}"; do
		expect_json "$TMP/$address" '.requests == 4 and .closed == 4'
	done
}

# The dead one comes first, and has more connections than a window takes.
dead_peer_holds_up_no_other()
{
	three_addresses
	serve "${PEERS[0]}"
	ip -n "$NS_A" neigh replace "$IP_DEAD" lladdr 02:00:00:00:00:99 dev eth0 nud permanent
	expect_status 1 "${CLIENT[@]}" --json -c "$IP_DEAD,${PEERS[0]},${PEERS[1]}" \
		-C 3 -w 1 -t 10 "$@" >"$TMP/client"
	expect_json "$TMP/client" '.ending == "timeout" and .completed == 3 and
		[.peers[].state] == ["dead", "ok", "dead"] and
		(.failures | map([.cause, .count])) ==
		[["not_started", 2], ["timeout", 1], ["rejected", 3]] and
		(.heat_map_ms[0] | map(type)) == ["null", "number", "null"]'
}

slow_peer_is_named()
{
	three_addresses
	serve "${PEERS[0]}"
	serve "${PEERS[1]}" --delay 5000
	serve "${PEERS[2]}"
	"${CLIENT[@]}" -c '192.0.2.[2,4,6]' -C 3 -w 1 >"$TMP/client"
	grep -q '^slow: 192.0.2.4: a median of' "$TMP/client" || fail "$(<"$TMP/client")"
	grep -qE '^ +[0-9][1-9][0-9]$' "$TMP/client" || fail "no heat map in $(<"$TMP/client")"
}

# names_in TEXT: what a host file with that text names.
names_in()
{
	printf '%b' "$1" >"$TMP/hosts"
	rdma_storm --list --hosts "$TMP/hosts" | xargs
}

# bad_file TEXT PATTERN
bad_file()
{
	printf '%b' "$1" >"$TMP/hosts"
	expect_status 2 rdma_storm --list --hosts "$TMP/hosts" 2>"$TMP/err"
	grep -q -- "$2" "$TMP/err" || fail "$1: $(<"$TMP/err")"
}

host_files()
{
	local text n=203.0.113

	for text in "$n.1\n$n.2\n$n.3\n" \
		"\xef\xbb\xbf$n.1\r\n\r\n  $n.2\t\r\n$n.3" \
		"# rack 1\n$n.1 slots=4 max_slots=8\n$n.2 slots = 4 # new\n#$n.9\nme@$n.3\n" \
		"$n.1:4\n$n.1:4\n$n.2,$n.3,\n" \
		"$n.[1-2] $n.[3,1]\n"; do
		expect_eq "the hosts of '$text'" "$(names_in "$text")" "$n.1 $n.2 $n.3"
	done
	expect_eq "IPv6 hosts" "$(names_in '2001:db8:1::1\n2001:db8:1::[09-10] slots=2\n')" \
		'2001:db8:1::1 2001:db8:1::09 2001:db8:1::10'

	bad_file '# none\n' 'names no host'
	bad_file "$n.1\n$n.[3-1]\n" 'line 2: .* bad range'
	bad_file "$n.1 4\n" "line 1: '4' is a number"
	bad_file "$n.1\n\n\"$n.2\"\n" 'line 3: .* no host name'
	bad_file '\xff\xfea\0\n\0' 'not plain text'
	bad_file '10.[0-255].[0-255].1\n' 'more than 4096 hosts'
}

# reconnects OPTION...: twice, as one server is to serve any number of clients.
reconnects()
{
	cm_rig -L 2 --restart 8
	for _ in 1 2; do
		good_storm -m reconnect -L 2 -P 2 -C 4 -w 2 "$@"
		expect_json "$TMP/client" '.completed == 8 and .phases.outage.count == 8 and
			.phases.setup.count == 8 and .phases.outage.max_ms <= .setup_ms'
	done
	kill -INT "$SERVER"
	wait "$SERVER"
	expect_json "$TMP/server" '.restarts == 2 and .closed == 16 and .established >= 32'
}

server_is_restarted_by_hand()
{
	local client

	cm_rig
	start client "${STORM[@]}" -m reconnect -C 5 --retry 200
	client=$PID
	wait_until grep -q 'holding 5' "$TMP/client.err"
	stop "$SERVER"
	wait_until reaches 5 counter "$DEV_A" cm_rx_msgs/rej
	storm_server
	wait "$client"
	expect_json "$TMP/client" '.completed == 5 and .failed_tries >= 5'
}

# The third connection is not due before two seconds have passed.
rate_and_reads()
{
	cm_rig
	good_storm -C 3 --rate 1 --reads 16
	expect_json "$TMP/client" '.completed == 3 and .setup_ms >= 2000'
	expect_status 1 storm -C 1 --reads 254
	expect_status 2 storm --rate 1 -m fresh
}

server_never_restarts()
{
	cm_rig
	expect_status 1 storm -m reconnect -C 2 -t 8
	expect_json "$TMP/client" '.failures | map([.cause, .detail, .count]) ==
		[["timeout", "the server did not restart", 2]]'
}

slow "each_peer_gets_its_share -m "{churn,fresh} "dead_peer_holds_up_no_other -m fresh" \
	slow_peer_is_named "reconnects --no-qp" server_is_restarted_by_hand server_never_restarts
run_tests host_files rate_and_reads \
	"each_peer_gets_its_share -m "{"hold -M 100",churn,fresh} \
	"dead_peer_holds_up_no_other -m "{hold,fresh} slow_peer_is_named \
	"reconnects "{"-M 100",--no-qp} server_is_restarted_by_hand server_never_restarts
