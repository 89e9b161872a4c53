#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# ib_pair.sh 1|2: one port of an InfiniBand subnet. Guest 2 has OpenSM and the servers.

# shellcheck source=/dev/null
. /opt/tests/rdma/ib_lib.sh
# shellcheck source=/dev/null
. /opt/tests/rdma/ib_programs_lib.sh
# shellcheck source=tools/lab/guest/meet.sh
. /lab/meet.sh

# shellcheck disable=SC2034 # start_sm reads it
HCA_B=sib0
PORT=/sys/class/infiniband/sib0/ports/1

# join NAME MODE: the subnet, with ib0 and c1 up at both ends.
join() {
	add_hca sib0 eth0
	wait_until port_is $PORT INIT
	meet "$1-trained"
	partitions "p=0x0001, ipoib : ALL=full"
	[ "$ME" = 1 ] || start_sm
	wait_until port_is $PORT ACTIVE
	ip -batch - <<-END
		link set ib0 up type ipoib mode $2
		address add 192.0.2.$ME/24 dev ib0
		address add 2001:db8::$ME/64 dev ib0 nodad
		link add c1 link ib0 up type ipoib pkey 0x8001 mode $2
		address add 10.1.0.$ME/24 dev c1
	END
	echo "$(($(<$PORT/lid))) $(port_guid sib0)" >"/tmp/shared/port$ME"
	defer meet "$1-done"
	meet "$1-up"
}

# ipoib NAME: guest 1 sends.
ipoib() {
	if [ "$ME" = 1 ]; then
		head -c 4M /dev/urandom >"$TMP/data"
		check_ipoib "$(</sys/class/net/ib0/mode)" 2
		meet "$1-sink"
		send_file "$TMP/data" 192.0.2.2
	else
		start data tcp_sink
		wait_until grep -q listening "$TMP/data.err"
		meet "$1-sink"
		wait "$PID"
	fi
	cksum <"$TMP/data" >"/tmp/shared/sum$ME"
	meet "$1-summed"
	expect_eq "the checksum" "$(</tmp/shared/sum2)" "$(</tmp/shared/sum1)"
}

diagnostics() {
	local lid guid
	[ "$ME" = 1 ] || start ibping ibping -S -C sib0
	if [ "$ME" = 1 ]; then
		read -r lid guid </tmp/shared/port2
		check_diagnostics sib0 "$lid" "$guid" "$lid"
		wait_until ibping_answers sib0 "$lid"
	fi
	meet diagnosed
}

programs() {
	local name
	for name in "${PROGRAMS[@]}"; do
		program_pair "$name" sib0 "192.0.2.$ME" 192.0.2.2
		if [ "$ME" = 2 ]; then
			start server stdbuf -oL "$name" "${SERVER_ARGS[@]}"
			wait_until program_is_ready "$name"
		fi
		meet "$name"
		[ "$ME" = 2 ] || says . timeout "$DEADLINE" "$name" "${CLIENT_ARGS[@]}"
		meet "$name-done"
		[ "$ME" = 1 ] || end_server "$name" "$PID"
	done
}

# With SIGHUP, and then with a new manager.
new_partitions() {
	if [ "$ME" = 2 ]; then
		partitions "p=0x0001, ipoib : ALL=full" "q=0x0002 : ALL=limited"
		sweep
		stop "$SM"
		partitions "p=0x0001, ipoib : ALL=full" "q=0x0002 : ALL=limited" "r=0x0003 : ALL=full"
		start_sm
	fi
	wait_until file_is $PORT/pkeys/2 0x0002
	wait_until file_is $PORT/pkeys/3 0x8003
	wait_until ping -c 1 -W 2 "10.1.0.$OTHER"
}

datagram_mode_and_programs() {
	join datagram datagram
	ipoib datagram
	diagnostics
	programs
	new_partitions
}

# connected_mode srq|no_srq
connected_mode() {
	[ "$1" = srq ] || new_devices_get srq 0
	join "$1" connected
	ipoib "$1"
}

set -e
modprobe -a rdma_rxe ib_ipoib
ip link set eth0 addrgenmode none
ip link set eth0 mtu 4200 up
set +e
run_tests {datagram_mode_and_programs,"connected_mode "{srq,no_srq}}" on guest $ME"
