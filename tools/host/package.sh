#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# package.sh deb|rpm VERSION SELFTESTS OUT: write the package rdma-lab-tools into the folder OUT.

# shellcheck source=tools/common.sh
. "$(dirname "$0")/../common.sh"

format=$1 version=$2 tests=$3 OUT=$4
SUMMARY='RDMA connection storms, host checks and kernel selftests'

tools_deb() {
	mkdir "$SCRATCH/root/DEBIAN"
	cat >"$SCRATCH/root/DEBIAN/control" <<-END
		Package: rdma-lab-tools
		Version: $version
		Architecture: $(dpkg --print-architecture)
		Maintainer: lab <lab@lab.invalid>
		Depends: libc6 (>= $(getconf GNU_LIBC_VERSION | cut -d' ' -f2)), librdmacm1, ibverbs-providers, iproute2, jq, perftest
		Recommends: ethtool, gnuplot-nox, ibverbs-utils, infiniband-diags, iputils-ping, rdmacm-utils
		Suggests: opensm
		Description: $SUMMARY
	END
	dpkg-deb --root-owner-group --build "$SCRATCH/root" "$OUT"
}

tools_rpm() {
	cat >"$SCRATCH/spec" <<-END
		Name: rdma-lab-tools
		Version: $version
		Release: 1
		Summary: $SUMMARY
		License: GPL-2.0-only
		Requires: iproute jq perftest
		Recommends: ethtool gnuplot infiniband-diags libibverbs-utils librdmacm-utils
		%description
		$SUMMARY
		%install
		mkdir -p %{buildroot}
		cp -a $SCRATCH/root/usr %{buildroot}
		%files
		/usr/bin/*
		/usr/libexec/rdma-lab
		/usr/share/man/man1/*
	END
	rpmbuild -bb --define "_topdir $SCRATCH/rpm" --define '_build_id_links none' "$SCRATCH/spec"
	cp "$SCRATCH"/rpm/RPMS/*/*.rpm "$OUT"
}

scratch
umask 022
DESTDIR=$SCRATCH/root PREFIX=/usr "$TOOLS/host/install.sh" "$tests"
"tools_$format"
