# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What counts as a kernel warning, on a guest's console and in a host's log.

KERNEL_WARNING='BUG[: ]|WARNING:|Oops|Kernel panic|INFO: (task|trying|possible)|detected stall|UBSAN:'
KERNEL_WARNING+='|waiting for .* to become free|lock debugging|turning off the locking'

# kernel_warnings FILE: print the lines that report one.
kernel_warnings() { grep -asE "$KERNEL_WARNING" "$1" || true; }
