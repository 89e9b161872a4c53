#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Retries before the timeout; see rxe_early.c.

. "$(dirname "$0")/bulk_lib.sh"
. "$(dirname "$0")/wire_lib.sh"

early()
{
	with_peer rxe_early "$1"
}

# The peer's packets arrive in bursts, so that two ACKs come together.
bunched()
{
	need_modules sch_netem
	pair_rig
	add_qdisc "$NS_B" root netem delay 30ms slot 100ms 100ms
	early "$1"
}

slow "early "{none_for_a_slow_peer,takes_no_retry,read_ends_when_asked_again}
run_tests "early "{none_without_a_loss,one_for_each_loss,none_beside_a_read} \
	"early "{none_with_few_rnr_retries,none_for_a_slow_peer,takes_no_retry} \
	"bunched ack_"{ends_a_resend,behind_a_lost_response} "early read_ends_when_asked_again"
