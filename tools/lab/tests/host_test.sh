#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The host tools run from the checkout and installed, and need no kernel source.

# shellcheck source=tools/lab/tests/lib.sh
. "$(dirname "$0")/lib.sh"

V1=$HERE/run-v1.json

real_tools() {
	toy_project
	cp -r "$HERE/../../testing" project/tools
	# Any use of the kernel source starts here.
	echo 'echo the kernel source was asked for >&2; exit 1' >project/tools/queue/base.sh
}

# works FOLDER HINT: with the two commands in that folder.
works() {
	"$1/rdma-fabric" compare "$V1" "$V1" | grep '^latency, p99'
	"$1/rdma-selftests" --help | grep ^Usage
	! "$1/rdma-selftests" --list 2>log || fail "selftests were listed"
	grep "Run 'make $2 SELFTESTS=1'" log
}

run_from_the_checkout() {
	real_tools
	works project/tools/host tools
	lab tools
	project/build/rdma_storm --help
	[ -x project/build/hold_netlock ]
}

install_needs_no_kernel_source() {
	real_tools
	lab install PREFIX=/opt DESTDIR="$PWD/a root"
	refused 'kernel source was asked for' install PREFIX="$PWD/other" SELFTESTS=1
	refused 'kernel source was asked for' install PREFIX="$PWD/other" LINUX="$PWD/linux"
	refused 'neither 0 nor 1' install SELFTESTS=yes
	rm -rf project
	works 'a root/opt/bin' install
	'a root/opt/bin/rdma_storm' --help
}

# A hung task is among the warnings that fail a guest.
host_knows_the_guests_warnings() {
	toy_project
	mkdir -p project/build/selftests/rdma bin
	echo rdma:toy.sh >project/build/selftests/list
	printf '%s\n' '#!/bin/sh' "cat $PWD/next >>$PWD/kernel.log" | install /dev/stdin project/build/selftests/rdma/toy.sh
	printf '%s\n' '#!/bin/sh' "cat $PWD/kernel.log" | install /dev/stdin bin/dmesg
	export PATH=$PWD/bin:$PATH TMPDIR=$PWD
	echo 'rxe0: added' | tee next >kernel.log
	fakeroot project/tools/host/rdma-selftests --disruptive | grep -x 'PASS rdma:toy'
	echo 'INFO: task kworker/0:1:9 blocked for more than 120 seconds.' >next
	fakeroot project/tools/host/rdma-selftests --disruptive | grep -x 'FAIL rdma:toy: kernel warning'
}

run_cases run_from_the_checkout install_needs_no_kernel_source host_knows_the_guests_warnings
