#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# bench.sh NAME...: run those benchmarks, adding their rows to /io/samples.
# bench.sh --list: print each one's name, set, clock and baseline.

declare -A bodies
listing=()

# [BASELINE=hca|model] benchmark NAME headline|extra wall|instructions FUNCTION ARGS...
benchmark() {
	listing+=("$1" "$2" "$3" "${BASELINE:-stock}")
	bodies[$1]=${*:4}
}

SAMPLES=/io/samples
# This clock leaps to the next timer while the guest waits for the host's files.
# shellcheck disable=SC2034 # the selftests' library reads it
[ "${CLOCK:-}" != instructions ] || DEADLINE=3000
# shellcheck source=tools/report/rows.sh
[ "$1" = --list ] || . /io/rows.sh

for file in "$(dirname "$0")"/bench/*.sh; do
	# shellcheck source=/dev/null
	. "$file"
done
if [ "$1" = --list ]; then
	printf '%-22s %-9s %-13s %s\n' "${listing[@]}"
	exit
fi

# shellcheck source=/dev/null
. /opt/tests/rdma/bulk_lib.sh
# shellcheck source=/dev/null
. /opt/tests/rdma/wire_lib.sh
# shellcheck source=/dev/null
. /opt/tests/rdma/rds_peers_lib.sh
# shellcheck source=/dev/null
. /opt/tests/rdma/ib_switch_lib.sh
# shellcheck source=/dev/null
. /lab/cluster_lib.sh
make_tmp

# Every RDMA program opens these as it starts. On a host that is served from the
# page cache, but 9p asks QEMU each time, and the wait would count as work.
for folder in /etc/libibverbs.d /usr/lib/x86_64-linux-gnu/libibverbs; do
	cp -rL $folder /run/
	mount --bind "/run/${folder##*/}" $folder
done
cp /etc/ld.so.cache /run/
mount --bind /run/ld.so.cache /etc/ld.so.cache

for BENCHMARK; do
	read -ra body <<<"${bodies[$BENCHMARK]}"
	SECONDS=0
	run_case "${body[@]}"
	drop_pair
	echo "$BENCHMARK took $SECONDS s"
	[ "$CASE_STATUS" = 0 ] || broken_row
done
