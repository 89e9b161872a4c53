#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# build.sh DIR [SELFTESTS]: put the programs that rdma-fabric runs into DIR. They are built from
# the view, with no kernel source, unless a folder of built selftests is given to take too.

# shellcheck source=tools/common.sh
. "$(dirname "$0")/../common.sh"

out=$1 tests=${2:-}
PROGRAMS=(rdma_storm rds_load ib_switch hold_netlock)

if [ -z "$tests" ]; then
	"$TOOLS/deps.sh" tools
	scratch
	make -s -C "$TOOLS/testing/rdma" -j"$JOBS" O="$SCRATCH"
	make -s -C "$SCRATCH" -f - hold_netlock <<-'END' SOURCE="$TOOLS/testing/selftests/rdma/hold_netlock.c"
		CFLAGS ?= -O2 -g
		hold_netlock: ; $(CC) -D_GNU_SOURCE= $(CFLAGS) $(EXTRA_CFLAGS) $(LDFLAGS) -o $@ "$(SOURCE)" -pthread
	END
	install -D -t "$out" "${PROGRAMS[@]/#/$SCRATCH/}"
	exit
fi

rm -rf "$out/selftests"
mkdir -p "$out/selftests/net/lib"
cp -r "$tests"/{list,kselftest,rdma} "$out/selftests"
cp -r "$tests/net/lib/sh" "$out/selftests/net/lib"
rm "$out"/selftests/rdma/{*.[ch],Makefile}
ln -sf -t "$out" "${PROGRAMS[@]/#/selftests/rdma/}"
