#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# named_device.sh 1|2: guest 1 runs the selftest device.sh, with guest 2 as its peer over ssh.

# shellcheck source=/dev/null
. /opt/tests/rdma/rdma_lib.sh
# shellcheck source=tools/lab/guest/meet.sh
. /lab/meet.sh

set -e
modprobe -a rdma_rxe rdma_ucm rds_rdma
ip address add "192.0.2.$ME/24" dev eth0
ip link set eth0 up
ethtool -s eth0 speed 25000 duplex full autoneg off
rdma link add rxe0 type rxe netdev eth0
mount -t tmpfs -o mode=700 none /root
mkdir /root/.ssh

if [ "$ME" = 2 ]; then
	ssh-keygen -qt ed25519 -N '' -f /root/host_key
	mkdir -p /run/sshd
	meet key
	cp /tmp/shared/key.pub /root/.ssh/authorized_keys
	/usr/sbin/sshd -f /dev/null -h /root/host_key -o ListenAddress=192.0.2.2
	meet serving
	DEADLINE=800 meet finished
	! rdma resource show cm_id | grep -E 'rdma_storm|rds_load' || fail "a server was left behind"
	exit
fi

ssh-keygen -qt ed25519 -N '' -f /root/.ssh/id_ed25519
echo 'StrictHostKeyChecking accept-new' >/root/.ssh/config
cp /root/.ssh/id_ed25519.pub /tmp/shared/key.pub
meet key
meet serving
status=0
RDMA_TESTS_DISRUPT='' RDMA_TESTS_SLOW=1 RDMA_DEV=rxe0 LOCAL_V4=192.0.2.1 REMOTE_V4=192.0.2.2 REMOTE_TYPE=ssh \
	REMOTE_ARGS=root@192.0.2.2 /opt/tests/rdma/device.sh || status=$?
meet finished
exit $status
