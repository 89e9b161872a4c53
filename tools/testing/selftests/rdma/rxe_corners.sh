#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Corners of rxe's transport that kernel consumers depend on; see rxe_corner.c.

. "$(dirname "$0")/wire_lib.sh"

# A page pool would run softirqs from there.
no_free_with_interrupts_off()
{
	pair_rig
	trace skb/kfree_skb
	corner rxe_corner packets_for_a_broken_qp
	wait_until eval "[ \$(grep -c protocol=2048 $TRACE) -ge 3 ]"
	expect_status 1 grep '\] [dD].*protocol=2048' "$TRACE"
}

disruptive "can crash an unpatched kernel"
run_tests "corner rxe_corner "{last_wqe_once,half_a_message,invalidate_free_window} \
	"corner rxe_corner "{counters_on_the_wire,qp1_by_another_number} \
	"corner rxe_corner "{attach_while_detaching,flush_after_error,receive_with_bad_cursor} \
	no_free_with_interrupts_off
