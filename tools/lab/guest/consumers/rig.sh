# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2034 # the files of this folder share their variables
# The kernel's own users of RDMA, with their clients on HCA_A and their servers on HCA_B.
# It needs the selftests' ib_lib.sh. A consumer's file gives its PORT, its MODULES and
# their OPTIONS, and NAME_serve, _withdraw, _connect, _reconnect and _disconnect.

CLIENT_IP=198.18.1.1 SERVER_IP=198.18.1.2 CONFIGFS=/sys/kernel/config
ALL_CONSUMERS=(nvme nfs srp rnbd)
declare -A PORT MODULES OPTIONS=([brd]='rd_nr=3 rd_size=8192')

for file in traffic faults "${ALL_CONSUMERS[@]}"; do
	# shellcheck source=/dev/null
	. "$(dirname "${BASH_SOURCE[0]}")/$file.sh"
done

# put FOLDER FILE=TEXT...
put() {
	local setting
	for setting in "${@:2}"; do echo "${setting#*=}" >"$1/${setting%%=*}" || return; done
}

none_exists() { ! compgen -G "$1" >/dev/null; }

# tell GLOB TEXT: write to the one file that matches.
tell() {
	local file
	file=$(compgen -G "$1") && echo "$2" >"$file"
}

# use_disk NAME GLOB
use_disk() {
	wait_until compgen -G "$2"
	compgen -G "$2" >"$TMP/$1.disk"
}

serve() { "$1_serve"; }
withdraw() { "$1_withdraw"; }
connect() { "$1_connect"; start_traffic "$1"; }
disconnect() { stop_traffic "$1"; "$1_disconnect"; }

# each COMMAND: run it for all of CONSUMERS at once, with the name as its argument.
# One that fails, or hangs in the kernel, leaves $TMP/NAME.trouble and does not stop the others.
each() {
	local name end=$((SECONDS + DEADLINE + 10))
	local -A job
	for name in "${CONSUMERS[@]}"; do
		"$1" "$name" &
		job[$name]=$!
	done
	for name in "${CONSUMERS[@]}"; do
		while ! is_gone "${job[$name]}" && [ $SECONDS -lt $end ]; do pause 0.3; done
		if is_gone "${job[$name]}" && wait "${job[$name]}"; then continue; fi
		# If it went on later, it could start a second writer on the same disk.
		is_gone "${job[$name]}" || kill -KILL "${job[$name]}" || true
		echo "$1 $name failed" | tee -a "$TMP/$name.trouble"
	done
}

# Both addresses are local, and an NFS client cannot choose its source. So these rules come
# before the local table, and send what is for the other end over the cable. While the link
# is down that must be unreachable, or a client would reconnect within the server's device.
route_over_cable() {
	ip -batch - <<-END
		rule add pref 10 iif lo from $CLIENT_IP to $CLIENT_IP lookup local
		rule add pref 11 iif lo from $SERVER_IP to $SERVER_IP lookup local
		rule add pref 12 iif lo lookup 100
		rule add pref 13 lookup local
		rule del pref 0
		route replace unreachable $CLIENT_IP table 100 metric 1000
		route replace unreachable $SERVER_IP table 100 metric 1000
	END
	defer ip route flush table 100
	defer eval "printf 'rule %s\n' 'add pref 0 lookup local' 'del pref '{10..13} | ip -batch -"
}

# Undo what a link's going down has undone.
address_cable() {
	sysctl -q net.ipv4.conf.{"$CABLE_A","$CABLE_B"}.{accept_local=1,rp_filter=0}
	ip -batch - <<-END
		link set $CABLE_A up
		address replace $CLIENT_IP/32 dev $CABLE_A
		address replace $SERVER_IP/32 dev $CABLE_B
		route replace $SERVER_IP dev $CABLE_A src $CLIENT_IP table 100
		route replace $CLIENT_IP dev $CABLE_B src $SERVER_IP table 100
		route replace $SERVER_IP dev $CABLE_A src $CLIENT_IP
		route replace $CLIENT_IP dev $CABLE_B src $SERVER_IP
	END
	wait_until has_gid "$HCA_A" ffff:c612
	wait_until has_gid "$HCA_B" ffff:c612
}

load_modules() {
	local module
	for module in ${MODULES[$1]}; do
		# shellcheck disable=SC2086 # the options are separate words
		modprobe "$module" ${OPTIONS[$module]:-}
	done
}

# Leave the RDMA core with no user, so that the soak can unload it.
unload_modules() {
	local module
	for module in rnbd_{client,server} rtrs_{client,server,core} ib_srp ib_srpt nvme_rdma nvmet_rdma rpcrdma; do
		[ ! -d "/sys/module/$module" ] || wait_until rmmod "$module"
	done
}

# consumer_rig NAME...: the servers are up afterwards. Sets CONSUMERS.
consumer_rig() {
	CONSUMERS=("$@")
	need_modules rdma_rxe rdma_cm sch_netem
	# shellcheck disable=SC2086 # the options are separate words
	modprobe brd ${OPTIONS[brd]}
	head -c "$PATTERN_BYTES" /dev/urandom >"$TMP/pattern"
	add_cable
	add_hca "$HCA_A" "$CABLE_A" rxe
	add_hca "$HCA_B" "$CABLE_B" rxe
	route_over_cable
	address_cable
	each load_modules
	each serve
}

end_consumer_rig() {
	each disconnect
	remove_device "$HCA_B"
	each withdraw
	unload_modules
}
