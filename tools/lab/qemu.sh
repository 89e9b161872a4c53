# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Boot guests. They have no network card unless the caller adds one.

# shellcheck source=tools/report/warnings.sh
. "$(dirname "${BASH_SOURCE[0]}")/../report/warnings.sh"

# The tests that need a cluster's software share one root.
# shellcheck disable=SC2034 # they read it
CLUSTER_PACKAGES=openmpi-bin,python3-mpi4py,ucx-utils,libfabric-bin,openssh-server,ibutils,tshark

# A /dev/kvm that opens may still not run a guest, so boot one and see.
kvm_works() {
	[ -w /dev/kvm ] && [ "$(uname -m)" = x86_64 ] || return 1
	{ timeout --foreground 20 "$QEMU" -machine q35 -accel kvm -cpu host -m 512 -nodefaults -display none \
		-no-reboot -serial stdio -kernel "$1/bzImage" -append 'console=ttyS0 panic=-1' </dev/null 2>&1 || true; } |
		grep 'Unable to mount root' >/dev/null
}

# prepare_guest KERNEL_DIR [PACKAGE,...]: set $QEMU, $TCG_THREADS, $ROOTFS, $TESTS and $ACCEL.
prepare_guest() {
	QEMU=$("$LAB/emulator.sh")
	if [ -z "${TCG_THREADS:-}" ]; then
		if qemu_is_recent "$QEMU"; then TCG_THREADS=multi; else TCG_THREADS=single; fi
	fi
	one_of TCG_THREADS "$TCG_THREADS" single multi
	ROOTFS=$("$LAB/rootfs.sh" "${2:-}")
	TESTS=$("$LAB/userspace.sh")
	if [ -z "${ACCEL:-}" ]; then
		if kvm_works "$1"; then ACCEL=kvm; else ACCEL=tcg; fi
	fi
	one_of ACCEL "$ACCEL" kvm tcg
	export QEMU TCG_THREADS ROOTFS TESTS ACCEL
}

# boot KERNEL_DIR IO_DIR SECONDS [QEMU ARGS...]: run IO_DIR/job as root.
# IO_DIR gets out and console, and status and tainted if the guest got that far.
# IO_DIR/setup, if there is one, runs first. With no job the console is a shell
# on this terminal. With CLOCK=instructions there is one CPU, and a nanosecond of
# guest time is one instruction.
# BOOT_ARGS adds to the kernel's command line. With WRITABLE=1 the guest can change $ROOTFS.
boot() {
	local kernel=$1 io=$2 limit=$3 cpu console=(-serial mon:stdio) shares=() share
	shift 3
	if [ "${CLOCK:-}" = instructions ]; then
		cpu=(-accel tcg -cpu 'max,la57=off' -smp 1 -icount 'shift=0,sleep=off')
	elif [ "$ACCEL" = kvm ]; then
		cpu=(-accel kvm -cpu host -smp "${CPUS:-2}")
	else
		cpu=(-accel "tcg,thread=$TCG_THREADS" -cpu 'max,la57=off' -smp "${CPUS:-2}")
	fi
	[ ! -e "$io/job" ] || console=(-serial "file:$io/console")
	for share in "/dev/root=$ROOTFS" "modules=$kernel/lib/modules" "tests=$TESTS" "lab=${LAB//,/,,}/guest"; do
		shares+=(-virtfs "local,id=fs${#shares[@]},mount_tag=${share%%=*},path=${share#*=},security_model=none,multidevs=remap,readonly=on")
	done
	[ -z "${WRITABLE:-}" ] || { shares[1]=${shares[1]%,readonly=on}; local BOOT_ARGS="rw ${BOOT_ARGS:-}"; }
	: >"$io/out"
	# The guest sees only guest/ of this project, and the benchmarks need this too.
	cp "$TOOLS/report/rows.sh" "$io"
	timeout --foreground "$limit" "$QEMU" -machine q35 "${cpu[@]}" -m 2G -nodefaults -display none \
		-no-reboot "${console[@]}" -kernel "$kernel/bzImage" "${shares[@]}" \
		-virtfs "local,mount_tag=io,path=$io,security_model=none" \
		-append "console=ttyS0 loglevel=5 tsc=reliable sysctl.kernel.lock_stat=0 sysctl.net.core.netdev_unregister_timeout_secs=120 \
panic=-1 oops=panic root=/dev/root ro rootfstype=9p \
rootflags=trans=virtio,cache=loose,msize=512000 init=/init ${BOOT_ARGS:-}" "$@" 2>"$io/qemu" || echo $? >"$io/qemu-status"
}

# guest_fault IO_DIR: print what went wrong with the guest itself, if anything.
guest_fault() {
	local warning
	# Machine check, bad page, oops, warning, soft lockup.
	local taints=$((1 << 4 | 1 << 5 | 1 << 7 | 1 << 9 | 1 << 14))
	warning=$(kernel_warnings "$1/console" | tr -d '\r\0' | sed -n 1p)
	if [ -n "$warning" ]; then
		echo "kernel warning: $warning"
	elif [ "$(cat "$1/qemu-status" 2>/dev/null)" = 124 ]; then
		echo timeout
	elif [ ! -s "$1/status" ]; then
		echo "the guest did not finish $(head -n 1 "$1/qemu")"
	elif (($(<"$1/tainted") & taints)); then
		echo "kernel warning: taint $(<"$1/tainted")"
	fi
}
