#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "make deb" and "make rpm" hand over the kernel and its headers, but not the C library's.

# shellcheck source=tools/lab/tests/lib.sh
. "$(dirname "$0")/lib.sh"

# Kbuild's packages are empty files here, under the names that it gives them.
toy_kbuild() {
	toy_project
	toy_cache linux
	truncate -s 0 project/tools/{deps.sh,lab/userspace.sh,host/package.sh}
	cat >>project/tools/lab/kbuild.sh <<-'END'
		need_space() { :; }
		configure() { :; }
		kmake() {
			touch "$OBJ"/../linux-{image-7.3.0,libc-dev}_1.deb
			[[ $DEB_BUILD_PROFILES == *nokernelheaders* ]] || touch "$OBJ/../linux-headers-7.3.0_1.deb"
			mkdir -p "$OBJ/rpmbuild/RPMS/x86_64"
			touch "$OBJ"/rpmbuild/RPMS/x86_64/kernel-{,devel-,headers-}7.3.0.rpm
		}
	END
}

debs() {
	toy_kbuild
	lab deb HOST_CONFIG=lab OUT="$PWD/out"
	expect_eq "$(cd out && echo *)" 'linux-headers-7.3.0_1.deb linux-image-7.3.0_1.deb'
}

rpms() {
	toy_kbuild
	lab rpm HOST_CONFIG=lab OUT="$PWD/out"
	expect_eq "$(cd out && echo *)" 'kernel-7.3.0.rpm kernel-devel-7.3.0.rpm'
}

configuration_without_modules() {
	toy_kbuild
	printf '%s\n' CONFIG_X86_64=y CONFIG_INFINIBAND=y >config
	refused 'has no CONFIG_MODULES' deb HOST_CONFIG="$PWD/config"
}

run_cases debs rpms configuration_without_modules
