#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Clock: instructions
#
# RDS sets up its peers' connections at the same time, and they carry data.

. "$(dirname "$0")/rds_peers_lib.sh"

peers_at_once()
{
	rds_peers 4
	firmware "$HCA_B" create_qp_us=1000000
	rds_peers_send -n 20 -o write
	expect_eq "the peak" "$(<"$RXE_DEBUG/firmware/$HCA_B/peak_slots")" 4
}

disruptive "adds addresses to the initial namespace"
run_tests peers_at_once
