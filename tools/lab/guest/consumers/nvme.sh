# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2034 # the files of this folder share their variables
# NVMe over RDMA, to the kernel's own target.

declare -A PORT+=([nvme]=4420) MODULES+=([nvme]='nvme_rdma nvmet_rdma')
NQN=nqn.2000-01.invalid.lab
NVME_SUBSYSTEM=$CONFIGFS/nvmet/subsystems/$NQN:disk NVME_PORT=$CONFIGFS/nvmet/ports/1

nvme_serve() {
	mkdir -p "$NVME_SUBSYSTEM/namespaces/1" "$NVME_PORT"
	put "$NVME_SUBSYSTEM" attr_allow_any_host=1 namespaces/1/{device_path=/dev/ram0,enable=1}
	put "$NVME_PORT" addr_{trtype=rdma,adrfam=ipv4,traddr="$SERVER_IP",trsvcid="${PORT[nvme]}"}
	ln -s "$NVME_SUBSYSTEM" "$NVME_PORT/subsystems/"
}

# The server's device must be gone, and the listener with it. If nvmet has to destroy the
# listener, lockdep reports stock's order of nvmet_config_sem and handler_mutex, and stops.
nvme_withdraw() {
	rm "$NVME_PORT/subsystems/$NQN:disk"
	rmdir "$NVME_PORT" "$NVME_SUBSYSTEM"{/namespaces/1,}
}

nvme_connect() {
	local options=transport=rdma,traddr=$SERVER_IP,trsvcid=${PORT[nvme]},nqn=$NQN:disk
	options+=,hostnqn=$NQN:host,hostid=00000000-0000-4000-8000-000000000001
	echo "$options,queue_size=16,reconnect_delay=1,ctrl_loss_tmo=-1,keep_alive_tmo=30" >/dev/nvme-fabrics
	use_disk nvme '/dev/nvme*n1'
}

# A controller that is reconnecting already refuses.
nvme_reconnect() { wait_until tell '/sys/class/nvme/nvme*/reset_controller' 1; }

nvme_disconnect() {
	tell '/sys/class/nvme/nvme*/delete_controller' 1 || true
	wait_until none_exists '/sys/class/nvme/nvme*'
}
