#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# install.sh [SELFTESTS]: install the tools and man pages below DESTDIR/PREFIX, and that folder of built selftests.

# shellcheck source=tools/common.sh
. "$(dirname "$0")/../common.sh"

[[ ${PREFIX:=/usr/local} == /* ]] || die "PREFIX=$PREFIX is not an absolute path."
umask 022
root=${DESTDIR:-}$PREFIX
lib=$root/libexec/rdma-lab
{ mkdir -p "$root"/{bin,share/man/man1} "$lib" && [ -w "$lib" ]; } 2>/dev/null ||
	die "cannot write to $root." "Use sudo, or another PREFIX."

"$TOOLS/host/build.sh" "$lib" "$@"
rm -rf "$lib"/{host,report}
install -D -m 644 -t "$lib/host" "$TOOLS"/host/{{check,compare,machine,paths,run,serve,storms}.sh,*.jq,*.txt}
install -t "$lib/host" "$TOOLS"/host/rdma-{fabric,selftests}
install -D -m 644 -t "$lib/report" "$TOOLS"/report/{{results,rows,tally,warnings}.sh,*.jq,expected-skips}
chmod -R a+rX "$lib"
ln -sf -t "$root/bin" ../libexec/rdma-lab/{host/rdma-{fabric,selftests},rdma_storm,rds_load,ib_switch}
install -m 644 -t "$root/share/man/man1" "$TOP"/tools/{host,testing/rdma}/*.1
ln -sf rdma-fabric.1 "$root/share/man/man1/rdma-selftests.1"
[ -n "${1:-}" ] || say "The selftests were left out, as they need the kernel source. SELFTESTS=1 fetches that and adds them."
say "Installed in $root"
