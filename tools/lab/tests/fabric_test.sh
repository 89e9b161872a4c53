#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "make shell FABRIC=ib" gives a subnet that is up, with or without NODES=.

# shellcheck source=tools/lab/lib.sh
. "$(dirname "$0")/../lib.sh"

echo 'sminfo -C sib0 | grep SMINFO_MASTER && ping -c 1 192.0.2.2' >"$IO/script"
FABRIC=ib RUN=$IO/script "$LAB/shell.sh"

echo 'ibhosts -C sib0 -t 5000 | grep sib2 && ip netns exec node2 ping -c 1 -W 30 192.0.2.2' >"$IO/script"
FABRIC=ib NODES=3 RUN=$IO/script "$LAB/shell.sh"
