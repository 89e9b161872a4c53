# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2034 # the files of this folder share their variables
# The RDMA network block device (RNBD), over its transport RTRS.

declare -A PORT+=([rnbd]=1234) MODULES+=([rnbd]='rtrs_server rtrs_client rnbd_server rnbd_client')
declare -A OPTIONS+=([rtrs_server]=sess_queue_depth=16)

# The server listens for as long as its module is loaded.
rnbd_serve() { :; }
rnbd_withdraw() { :; }

rnbd_connect() {
	# The server may still have the session of a client whose device was removed.
	local session=lab$BASHPID
	put /sys/class/rnbd-client/ctl "map_device=sessname=$session path=ip:$CLIENT_IP,ip:$SERVER_IP device_path=/dev/ram2"
	# The default policy uses a per-CPU list while it can be preempted, and then fails I/O.
	put "/sys/class/rtrs-client/$session" mpath_policy=round-robin
	use_disk rnbd '/dev/rnbd[0-9]*'
}

rnbd_reconnect() { wait_until tell '/sys/class/rtrs-client/*/paths/*/reconnect' 1; }

rnbd_disconnect() {
	tell '/sys/block/rnbd*/rnbd/unmap_device' force || true
	wait_until none_exists '/sys/class/rtrs-client/*'
}
