#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Clock: instructions
#
# The CM issues no firmware command that it does not need, and overlaps the
# rest. The clock counts instructions, so a command outlasts the work around it.

. "$(dirname "$0")/firmware_lib.sh"

# qp_commands READS CLIENT_MODIFIES: without reads the client's flags do change.
qp_commands()
{
	firmware_rig
	kernel_listens
	kernel_storm 10 "$1"
	expect_eq "the client's modifies" "$(commands "$DEV_A" modify_qp)" $((10 * $2))
	expect_eq "the server's modifies" "$(commands "$DEV_B" modify_qp)" 30
}

handles()
{
	echo $(($(commands "$1" create_ah) - $(commands "$1" destroy_ah)))
}

no_handles()
{
	[ "$(handles "$DEV_A") $(handles "$DEV_B")" = "0 0" ]
}

slow_handles_rig()
{
	firmware_rig
	firmware "$DEV_A" slow_ah=1
	firmware "$DEV_B" slow_ah=1
}

cheap_handles_are_not_shared()
{
	firmware_rig
	kernel_listens
	kernel_storm 4
	wait_until no_handles
}

shared_handles()
{
	local dev

	slow_handles_rig
	first_timeout 0
	kernel_listens
	kernel_storm 80
	for dev in "$DEV_A" "$DEV_B"; do
		(($(handles "$dev") > 4 && $(handles "$dev") <= 16)) ||
			fail "$dev has $(handles "$dev") handles"
	done
	end_client
	wait_until nothing_is_left
	wait_until no_handles
	for dev in "$DEV_A" "$DEV_B"; do
		(($(commands "$dev" create_ah destroy_ah) < 40)) ||
			fail "$dev had too many commands"
		expect_eq "$dev's commands with interrupts off" "$(commands "$dev" irqs_off)" 0
	done
}

# The DREQ must not use the shared handle, whose GID the device no longer has.
gid_is_deleted()
{
	local sent

	slow_handles_rig
	kernel_listens
	kernel_storm 1
	sent=$(counter "$DEV_A" cm_tx_msgs/dreq)
	ip -n "$NS_A" address del "$IP_A/24" dev eth0
	wait_until eval "! has_gid $DEV_A ffff:c000"
	end_client
	wait_until eval "[ \$(handles $DEV_A) = 0 ]"
	expect_eq "the number of DREQs" "$(counter "$DEV_A" cm_tx_msgs/dreq)" "$sent"
}

# Nothing lingers that would keep an address from getting its old GID index.
gid_is_released()
{
	local gids=/sys/class/infiniband/$DEV_A/ports/1/gids before

	slow_handles_rig
	kernel_listens
	before=$(grep -l ffff:c000 "$gids"/[0-7])
	kernel_storm 4
	end_client
	wait_until no_handles
	ip -n "$NS_A" address del "$IP_A/24" dev eth0
	ip -n "$NS_A" address add "$IP_A/24" dev eth0
	wait_for_gids
	expect_eq "the GID's file" "$(grep -l ffff:c000 "$gids"/[0-7])" "$before"
}

# requests_at_once PEAK [OPTION]: 32 workers, and the peer's queue.
requests_at_once()
{
	firmware_rig
	kernel_listens "${@:2}"
	firmware "$DEV_B" create_qp_us=$(($1 == 1 ? 20000 : 1000000))
	kernel_storm 40
	expect_eq "the peak" "$(jq .peak_requests "$TMP/session")" "$1"
}

# The server is slow enough for the client to have sent all its REQs first.
replies_at_once()
{
	firmware_rig
	kernel_listens parallel
	firmware "$DEV_B" create_qp_us=1000000
	kernel_connects 20
	wait_until reaches 20 commands "$DEV_B" create_qp
	firmware "$DEV_A" modify_qp_us=500000
	session_is "$KCLIENT" '.established == 20'
	expect_eq "the peak" "$(<"$RXE_DEBUG/firmware/$DEV_A/peak_slots")" 20
}

one_set_of_cqs()
{
	firmware_rig
	# A device keeps its pool, so this needs new ones.
	drop_pair
	firmware_rig
	kernel_listens parallel
	firmware "$DEV_A" create_cq_us=500000
	firmware "$DEV_B" create_cq_us=500000
	kernel_storm 10
	expect_eq "the client's CQs" "$(commands "$DEV_A" create_cq)" "$(nproc)"
	expect_eq "the server's CQs" "$(commands "$DEV_B" create_cq)" "$(nproc)"
}

# The client gives up while the server creates its QP. The accept must still work.
rej_waits_for_the_handler()
{
	firmware_rig
	kernel_listens parallel
	firmware "$DEV_B" create_qp_us=1000000
	kernel_connects 1
	wait_until reaches 1 commands "$DEV_B" create_qp
	end_client
	wait_until nothing_is_left
	(($(commands "$DEV_B" modify_qp) >= 3)) || fail "the server's QP did not get to RTS"
}

# interrupted server|client COMMAND...: while that end's handlers wait for firmware.
interrupted()
{
	local dev=$DEV_B before=0

	slow_handles_rig
	kernel_listens parallel
	[ "$1" = server ] || dev=$DEV_A before=40
	firmware "$dev" modify_qp_us=300000
	kernel_connects 40
	wait_until reaches $((before + 10)) commands "$dev" modify_qp
	"${@:2}"
	end_client
	end_server
	wait_until nothing_is_left
}

remove()
{
	defer drop_pair
	if [ "$1" = a ]; then del_rdma "$NS_A" "$DEV_A"; else del_rdma "$NS_B" "$DEV_B"; fi
}

run_tests "qp_commands 1 3" "qp_commands 0 4" shared_handles gid_is_deleted gid_is_released \
	cheap_handles_are_not_shared rej_waits_for_the_handler \
	"requests_at_once 1" "requests_at_once 33 parallel" replies_at_once one_set_of_cqs \
	"interrupted "{server,client}" "end_{server,client} \
	"interrupted server remove b" "interrupted client remove a"
