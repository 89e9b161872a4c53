#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Corners of rxe's transport that kernel consumers depend on; see rxe_corner.c.

. "$(dirname "$0")/wire_lib.sh"

corner()
{
	pair_rig
	"${IN_A[@]}" rxe_corner "$DEV_A" "$GID" "$1"
}

fence_after_a_read()
{
	pair_rig
	"${IN_A[@]}" rxe_corner "$DEV_A" "$GID" fence_after_a_read "$DEV_B"
}

# A page pool would run softirqs from there.
no_free_with_interrupts_off()
{
	pair_rig
	trace skb/kfree_skb
	"${IN_A[@]}" rxe_corner "$DEV_A" "$GID" packets_for_a_broken_qp
	wait_until eval "[ \$(grep -c protocol=2048 $TRACE) -ge 3 ]"
	expect_status 1 grep '\] [dD].*protocol=2048' "$TRACE"
}

disruptive "can crash an unpatched kernel"
run_tests "corner "{last_wqe_once,half_a_message,senseless_response,ack_for_an_atomic} \
	"corner invalidate_free_window" \
	"corner "{counters_on_the_wire,qp1_by_another_number,attach_while_detaching} \
	"corner "{fence_in_a_retry,flush_after_error} fence_after_a_read \
	"corner "{bind_in_a_retry,atomic_write_in_a_retry,fence_after_an_atomic_write} \
	no_free_with_interrupts_off
