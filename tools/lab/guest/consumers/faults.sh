# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the consumers go through. FAULT starts one, and after_FAULT does what an
# administrator would do next. Traffic must flow after that.

# Those that stock does not survive come last.
# shellcheck disable=SC2034 # the suite and the soak read it
CONSUMER_FAULTS=(reconnects client_removal server_removal lossy_cable link_down)

# Changing a qdisc keeps the packets in it, which deleting it would not.
netem() { printf 'qdisc replace dev %s root netem limit 10000 %s\n' "$CABLE_A" "$*" "$CABLE_B" "$*" | tc -batch -; }

lossy_cable() { netem delay 2ms 1ms reorder 25% duplicate 5% loss 2%; }

# The traffic has to get through the loss as well.
after_lossy_cable() {
	each traffic_flows
	netem delay 0ms reorder 0% duplicate 0% loss 0%
}

# connections NAME: the numbers of its client's rdma-cm IDs.
connections() {
	rdma -j resource show cm_id link "$HCA_A/1" | jq -r --arg server "$SERVER_IP:${PORT[$1]}" \
		'flatten[] | select(.state == "CONNECT" and ."dst-addr" == $server) | ."cm-idn"'
}

# has_new_connection NAME OLD_NUMBERS
has_new_connection() { connections "$1" | grep -vxF "${2:-none}"; }

reconnect() {
	connections "$1" >"$TMP/$1.connections"
	"$1_reconnect"
}

reconnected() {
	traffic_flows "$1"
	wait_until has_new_connection "$1" "$(<"$TMP/$1.connections")"
}

reconnects() { each reconnect; }
after_reconnects() { each reconnected; }

link_down() { ip link set "$CABLE_A" down; pause 2; }
after_link_down() { address_cable; }

# remove_device NAME: it must end, although RTRS alone holds it up for 30 s.
remove_device() {
	rdma link del "$1" &
	DEADLINE=$((DEADLINE + 60)) wait_until is_gone $!
	wait $!
}

client_removal() { remove_device "$HCA_A"; }

after_client_removal() {
	rdma link add "$HCA_A" type rxe netdev "$CABLE_A"
	address_cable
	each disconnect
	each connect
}

server_removal() { remove_device "$HCA_B"; }

# An NFS client cannot unmount until its server is back.
after_server_removal() {
	rdma link add "$HCA_B" type rxe netdev "$CABLE_B"
	address_cable
	each disconnect
	each withdraw
	each serve
	each connect
}
