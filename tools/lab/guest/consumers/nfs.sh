# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2034 # the files of this folder share their variables
# NFS 4.1 over RDMA, to the kernel's own server.

declare -A PORT+=([nfs]=20049) MODULES+=([nfs]='nfsd nfsv4 rpcrdma')
NFS_EXPORT=/run/nfs-export NFS_MOUNT=/run/nfs-mount

nfs_serve() {
	mkdir -p $NFS_EXPORT $NFS_MOUNT
	mount -t tmpfs export $NFS_EXPORT
	mount -t tmpfs state /var/lib/nfs
	mount -t nfsd nfsd /proc/fs/nfsd
	mkdir /var/lib/nfs/v4recovery
	touch /var/lib/nfs/{etab,rmtab} $NFS_EXPORT/disk
	exportfs -i -o rw,fsid=0,insecure,no_root_squash,no_subtree_check "$CLIENT_IP:$NFS_EXPORT"
	rpc.mountd --foreground --no-nfs-version 3 2>"$TMP/mountd.err" &
	echo $! >"$TMP/mountd.pid"
	put /proc/fs/nfsd 'versions=-3 +4 +4.1' nfsv4gracetime=10 "portlist=rdma ${PORT[nfs]}" threads=2
}

nfs_withdraw() {
	local mountd
	read -r mountd <"$TMP/mountd.pid"
	put /proc/fs/nfsd threads=0
	kill "$mountd"
	wait_until umount /proc/fs/nfsd
	wait_until umount /var/lib/nfs
	wait_until umount $NFS_EXPORT
}

nfs_connect() {
	mount -i -t nfs4 -o "vers=4.1,proto=rdma,port=${PORT[nfs]},addr=$SERVER_IP,clientaddr=$CLIENT_IP,timeo=100" \
		"$SERVER_IP:/" $NFS_MOUNT
	use_disk nfs $NFS_MOUNT/disk
}

# Setting a transport's address makes it reconnect. That of the server's backchannel must
# be left alone: rpc_sysfs_xprt_dstaddr_store() would dereference a NULL xprt_class.
nfs_reconnect() {
	local transport
	for transport in /sys/kernel/sunrpc/xprt-switches/*/xprt-*-rdma; do
		grep -qs "dst_port=${PORT[nfs]}" "$transport/xprt_info" || continue
		# A writer that finds the transport busy is never woken, so try again.
		# shellcheck disable=SC2016 # the inner shell expands them
		wait_until timeout -s KILL 3 sh -c 'echo "$1" >"$2"' - "$SERVER_IP" "$transport/dstaddr"
	done
}

nfs_disconnect() { ! mountpoint -q $NFS_MOUNT || wait_until umount -i $NFS_MOUNT; }
