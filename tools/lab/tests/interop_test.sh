#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A stock guest and one of KERNEL= connect to each other.
# Slow: it needs a stock kernel to be built too.

# shellcheck source=tools/lab/tests/pair.sh
. "$(dirname "$0")/pair.sh"

run_pair interop.sh "$("$LAB/kernel.sh" debug "${KERNEL:-patched}")" "$("$LAB/kernel.sh" debug stock)"
