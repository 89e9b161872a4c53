# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What every script that builds or boots a kernel needs.

# shellcheck source=tools/queue/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../queue/lib.sh"

# shellcheck disable=SC2034 # the callers read it
LAB=$TOOLS/lab
unset ANY_SKIP

# checkout DIR COMMIT: make DIR, which the lab owns and has locked, hold COMMIT.
# Files that do not change keep their times, so builds stay incremental.
checkout() {
	if [ ! -e "$1/.git" ]; then
		need_space "$CACHE" 2000 "a copy of the kernel source"
		rm -rf "$1.new"
		lab_git clone -q --shared --no-checkout "$REPO" "$1.new" 2>/dev/null
		mv "$1.new" "$1"
	fi
	rm -rf "$1"/.git/{*.lock,rebase-apply}
	lab_git -C "$1" checkout -q -f --detach "$2"
}

# qemu_is_recent PROGRAM: whether its emulated CPUs can run in parallel; see emulator.sh.
qemu_is_recent() { { echo 8.1; "$1" --version | awk 'NR == 1 { print $4 }'; } | sort -CV; }
