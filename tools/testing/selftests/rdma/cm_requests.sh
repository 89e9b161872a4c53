#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Clock: instructions
#
# Corners in the life of one connection request. The cases are in cm_request.c.

. "$(dirname "$0")/cm_mock_lib.sh"

# request CASE [FIRST_TIMEOUT_MS]
request()
{
	mock_rig
	first_timeout "${2:-250}"
	harness "${IN_A[@]}" cm_request -r "request.$1"
}

disruptive "can crash an unpatched kernel"
run_tests "request "{reused_id,copy}_after_{reject,close} \
	"request "{late_neighbour,timeout_rej,"destroy_at_send_error 0"} \
	"request "{destroy_unread,migrate_and_destroy,migrate_and_accept}
