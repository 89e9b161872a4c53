#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Retries before the timeout; see rxe_early.c.

. "$(dirname "$0")/wire_lib.sh"

early()
{
	with_peer rxe_early "$1"
}

slow "early "{none_for_a_slow_peer,takes_no_retry}
run_tests "early "{none_without_a_loss,one_for_each_loss,after_a_gap_in_a_read} \
	"early "{none_for_a_slow_peer,takes_no_retry}
