#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# rootfs.sh [PACKAGE,...]: build the guests' root, an unmodified Debian 13 with those
# packages added, unless it is cached; print its folder.

# shellcheck source=tools/lab/lib.sh
. "$(dirname "$0")/lib.sh"

packages=kmod,mount,procps,iproute2,iputils-ping,ethtool,jq,mawk
packages+=,iperf3,ibverbs-providers,ibverbs-utils,rdmacm-utils,perftest
packages+=,opensm,infiniband-diags,python3,python3-yaml${1:+,$1}
root=$CACHE/rootfs-$(digest <<<"$packages")

# Through a tarball, so that the files belong to the caller, root or not.
build() {
	local mirror
	mirror=$(debian_mirror)
	rm -rf "$root.new"
	mkdir "$root.new"
	mmdebstrap --variant=essential --include="$packages" --architectures=amd64 \
		--keyring=/usr/share/keyrings/debian-archive-keyring.gpg \
		--dpkgopt='path-exclude=/usr/share/'{doc,man,locale}'/*' --dpkgopt='path-include=/usr/share/doc/rdma-core*' \
		trixie - "deb $mirror trixie main" | tar -x -C "$root.new" --no-same-owner --exclude='./dev/*'
	mkdir -p "$root.new"/{io,lab,opt/tests,usr/lib/modules}
	mv "$root.new" "$root"
}

lock rootfs
if [ ! -d "$root" ]; then
	need_space "$CACHE" 800 "the guest root"
	step "Building the guest root" build
fi
cmp -s "$LAB/guest/init.sh" "$root/init" || install "$LAB/guest/init.sh" "$root/init"
echo "$root"
