#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Requests that are repeated, or that get the wrong response; see rxe_retry.c.

. "$(dirname "$0")/wire_lib.sh"

disruptive "can crash an unpatched kernel"
run_tests "corner rxe_retry "{senseless_response,ack_for_an_atomic} \
	"corner rxe_retry "{fence,bind,atomic_write}_in_a_retry \
	"corner rxe_retry "fence_after_{a_read,an_atomic_write}
