#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The selftests of a named device run between two guests, as they would between two hosts.
# Slow: it needs the benchmarks' kernel, and a root with an ssh server.

# shellcheck source=tools/lab/tests/pair.sh
. "$(dirname "$0")/pair.sh"

kernel=$("$LAB/kernel.sh" perf patched)
prepare_guest "$kernel" "$CLUSTER_PACKAGES"
run_pair named_device.sh "$kernel" "$kernel"
