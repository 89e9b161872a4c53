# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What counts as a kernel warning, on a guest's console and in a host's log.

KERNEL_WARNING='BUG[: ]|WARNING:|Oops|Kernel panic|INFO: (task|trying|possible)|detected stall|UBSAN:'
KERNEL_WARNING+='|waiting for .* to become free|lock debugging|turning off the locking'

# kernel_warnings FILE: print the lines that report one.
kernel_warnings() { grep -asE "$KERNEL_WARNING" "$1" || true; }

# hit_removed_breakpoint FILE: whether the first warning is a trap on an int3 (0xcc) that the
# dump of the code no longer has. A real CPU cannot do that; see tools/lab/emulator.sh.
hit_removed_breakpoint() {
	[[ $(kernel_warnings "$1" | sed -n 1p) == *'Oops: int3'* &&
		$(grep -am1 ' Code: ' "$1") =~ ([0-9a-f]{2})\ \< && ${BASH_REMATCH[1]} != cc ]]
}
