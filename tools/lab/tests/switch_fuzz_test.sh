#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# ib_switch survives damaged frames under ASan and UBSan. SEED= and FUZZ_FRAMES= choose them.

# shellcheck source=tools/lab/lib.sh
. "$(dirname "$0")/../lib.sh"

MAKEFLAGS='' make -s -C "$TOOLS/testing/rdma" O="$IO" fuzz
