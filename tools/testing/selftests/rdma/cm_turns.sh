#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Clock: instructions
#
# A listener serves its peers in turn. The cases are in cm_request.c.

. "$(dirname "$0")/cm_mock_lib.sh"

request()
{
	mock_rig
	harness "${IN_A[@]}" cm_request -r "request.$1"
}

run_tests "request "{peers_take_turns,full_backlog}
