#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# An InfiniBand subnet across two guests.
# Slow: it boots two guests.

# shellcheck source=tools/lab/tests/pair.sh
. "$(dirname "$0")/pair.sh"

kernel=$("$LAB/kernel.sh" "${FLAVOUR:-debug}" "${KERNEL:-patched}")
run_pair ib_pair.sh "$kernel" "$kernel"
