# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2034 # the files of this folder share their variables
# SCSI over RDMA (SRP), to the kernel's own target.

declare -A PORT+=([srp]=5555) MODULES+=([srp]='ib_srp ib_srpt target_core_iblock sd_mod')
SRP_ID=0000000000001234 SRP_STORE=$CONFIGFS/target/core/iblock_0/disk SRPT=$CONFIGFS/target/srpt
# The first reconnect must come after link_down has ended. If one cannot resolve its address,
# stock's srp_rport_reconnect() keeps the old QP, whose sends later enter free_tx twice.
declare -A OPTIONS+=([ib_srp]='reconnect_delay=10 fast_io_fail_tmo=15 dev_loss_tmo=600')
declare -A OPTIONS+=([ib_srpt]=srpt_service_guid=0x$SRP_ID)

# first_gid DEVICE: as 32 hexadecimal digits.
first_gid() { tr -d : <"/sys/class/infiniband/$1/ports/1/gids/0"; }

srp_serve() {
	local client group acl
	client=$(first_gid "$HCA_A")
	group=$SRPT/0x$(first_gid "$HCA_B")/tpgt_1
	acl=$group/acls/0x0000000000000000${client:16}
	mkdir -p "$SRP_STORE" "$group/lun/lun_0" "$acl/lun_0"
	put "$SRP_STORE" control=udev_path=/dev/ram1 enable=1
	ln -s "$SRP_STORE" "$group/lun/lun_0/disk"
	ln -s "$group/lun/lun_0" "$acl/lun_0/disk"
	put "$SRPT" "discovery_auth/rdma_cm_port=${PORT[srp]}"
	put "$group" enable=1
}

srp_withdraw() {
	local group=("$SRPT"/0x*/tpgt_1)
	put "${group[0]}" enable=0
	put "$SRPT" discovery_auth/rdma_cm_port=0
	rm "${group[0]}"/{acls/*,lun}/lun_0/disk
	rmdir "${group[0]}"/{acls/*/lun_0,acls/*,lun/lun_0,} "${group[0]%/*}" "$SRPT" "$SRP_STORE" "${SRP_STORE%/*}"
}

srp_connect() {
	put "/sys/class/infiniband_srp/srp-$HCA_A-1" \
		"add_target=id_ext=$SRP_ID,ioc_guid=$SRP_ID,dest=$SERVER_IP:${PORT[srp]},queue_size=16,max_cmd_per_lun=8,ch_count=1"
	use_disk srp '/dev/sd?'
}

# The target closes the sessions of a port group that is disabled.
srp_reconnect() { put "$SRPT"/0x*/tpgt_1 enable=0 enable=1; }

srp_disconnect() {
	tell '/sys/class/srp_remote_ports/*/delete' 1 || true
	wait_until none_exists '/sys/class/srp_remote_ports/*'
}
