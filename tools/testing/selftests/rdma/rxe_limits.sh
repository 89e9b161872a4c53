#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Large objects, and what a multicast group leaves behind; see rxe_limits.c.

. "$(dirname "$0")/wire_lib.sh"

disruptive "makes an unpatched kernel warn"
run_tests "corner rxe_limits "{mr_above_1_gib,largest_cq,multicast_address_is_removed}
