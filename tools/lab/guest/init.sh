#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# PID 1 of a guest: mount, run /io/job (or a shell), record how it went, power off.

export PATH=/opt/tests/rdma:/usr/sbin:/usr/bin HOME=/tmp LC_ALL=C RDMA_TESTS_DISRUPT=1
mount -t proc proc /proc
echo guest >/proc/sys/kernel/hostname
mkdir -p /dev/shm /dev/net
mknod /dev/net/tun c 10 200
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
cat >/dev/fstab <<END
sys /sys sysfs
tmp /tmp tmpfs
run /run tmpfs
shm /dev/shm tmpfs
debug /sys/kernel/debug debugfs
trace /sys/kernel/tracing tracefs
config /sys/kernel/config configfs
modules /usr/lib/modules 9p trans=virtio,msize=512000,ro,cache=loose
tests /opt/tests 9p trans=virtio,msize=512000,ro,cache=loose
lab /lab 9p trans=virtio,msize=512000,ro,cache=loose
io /io 9p trans=virtio,msize=512000
END
mount -n -a -T /dev/fstab
ip link set lo up
ulimit -n 65536 -l unlimited
cd /tmp || exit

if [ -e /io/setup ] && ! bash /io/setup >/io/out 2>&1; then
	status=2
elif [ -e /io/job ]; then
	bash /io/job >>/io/out 2>&1 </dev/null
	status=$?
else
	cat /io/out >/dev/ttyS0
	PS1='guest# ' setsid -cw bash --norc <>/dev/ttyS0 >&0 2>&0
	status=0
fi
echo "$(</proc/sys/kernel/tainted)" >/io/tainted
echo "$status" >/io/status
echo o >/proc/sysrq-trigger
# The root may be gone already, so wait with a builtin.
read -r </dev/ttyS0
