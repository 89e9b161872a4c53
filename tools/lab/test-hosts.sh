#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# An operator's whole job, in guests: install the packages into a clean root, boot
# each kernel from it on two hosts, measure, compare, and run selftests.

# shellcheck source=tools/lab/tests/pair.sh
. "$(dirname "$0")/tests/pair.sh"
# shellcheck source=tools/report/tally.sh
. "$TOOLS/report/tally.sh"

install_packages() {
	mkdir "$logs/install"
	cp "$SCRATCH"/packages/{linux-image,rdma-lab-tools}[-_]*.deb "$logs/install"
	echo 'umount /usr/lib/modules && dpkg -i /io/*.deb && sync' >"$logs/install/job"
	WRITABLE=1 boot "$kernel" "$logs/install" 900
	rm "$logs"/install/*.deb
	cat "$logs/install/out"
	[[ -z $(guest_fault "$logs/install") && $(<"$logs/install/status") == 0 ]]
}

# on_hosts stock|patched: that kernel, as it was installed.
on_hosts() {
	local installed=$SCRATCH/$1 IO=$logs/$1 status=0
	mkdir "$installed" "$IO"
	ln -s "$ROOTFS"/boot/vmlinuz-*-rdma-"$1" "$installed/bzImage"
	ln -s "$ROOTFS/usr/lib" "$installed/lib"
	[ "$1" = stock ] || { mkdir "$IO/shared"; cp "$logs/stock/shared/stock.json" "$IO/shared"; }
	(run_pair hosts.sh "$installed" "$installed") >"$IO/out" 2>&1 || status=$?
	tally "hosts:$1" "$IO/out" $status '' >>"$logs/verdicts"
}

"$TOOLS/deps.sh" source kernel tools guest
scratch
for which in stock patched; do
	KERNEL=$which HOST_CONFIG=lab OUT=$SCRATCH/packages "$LAB/package.sh" deb >/dev/null
done
kernel=$("$LAB/kernel.sh" perf patched)
prepare_guest "$kernel"
lock test-hosts
logs=$CACHE/log/test-hosts
rm -rf "$logs"
mkdir "$logs" "$SCRATCH/nothing"
cp -a "$ROOTFS" "$SCRATCH/root"
ROOTFS=$SCRATCH/root TESTS=$SCRATCH/nothing

step "Installing in a guest" install_packages
for which in stock patched; do step "Two $which hosts" on_hosts "$which"; done
cat "$logs/verdicts"
say "The output is in $logs"
summary "$logs/verdicts"
