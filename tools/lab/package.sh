#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# package.sh deb|rpm: a test kernel, its headers and the tools, as packages in OUT=.

# shellcheck source=tools/lab/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tools/lab/choice.sh
. "$LAB/choice.sh"
# shellcheck source=tools/lab/kbuild.sh
. "$LAB/kbuild.sh"

format=$1

# Print HOST_CONFIG, which may be compressed, or have DOS line ends.
host_config() {
	if [ -z "${HOST_CONFIG:-}" ]; then
		HOST_CONFIG=/boot/config-$(uname -r)
		[ -e "$HOST_CONFIG" ] || HOST_CONFIG=/proc/config.gz
		[ -e "$HOST_CONFIG" ] || die "this host does not have its kernel's configuration." "Name one with HOST_CONFIG=."
	fi
	[[ -f $HOST_CONFIG && -r $HOST_CONFIG ]] || die "HOST_CONFIG=$HOST_CONFIG is not a file that can be read."
	zcat -f <"$HOST_CONFIG" | tr -d '\r'
}

# A distribution's certificates and signing key are not in this source.
adopt_config() {
	local name
	rm -f "$OBJ/configured"
	grep -vE '^CONFIG_(SYSTEM_(TRUSTED|REVOCATION)_KEYS|MODULE_SIG_KEY|LOCALVERSION|EFI_SBAT_FILE)=' \
		"$SCRATCH/config" >"$OBJ/.config"
	printf '%s\n' '# CONFIG_LOCALVERSION_AUTO is not set' CONFIG_RDMA_RXE_{IB,TEST_SWITCHES}=y >>"$OBJ/.config"
	kmake olddefconfig
	sed -nE 's/^(CONFIG_(INFINIBAND|RDMA|RDS|MLX)[A-Z0-9_]*)=[ym]$/\1/p' "$SCRATCH/config" | while read -r name; do
		grep -q "^$name=" "$OBJ/.config" || echo "Notice: $name is off, or gone, in this kernel."
	done >"$SCRATCH/notices"
}

kernel_package() {
	checkout "$SRC" "$commit"
	if [ "${HOST_CONFIG:-}" = lab ]; then configure "$LAB"/configs/{common,perf}.config; else adopt_config; fi
	rm -rf "$OBJ"/../*.{deb,changes,buildinfo} "$OBJ/rpmbuild"
	# The package's revision is this plus one. It must rise even after the cache has been deleted.
	date -u +%Y%m%d%H%M%S >"$OBJ/.version"
	DEB_BUILD_PROFILES=pkg.linux-upstream.nokerneldbg KDEB_CHANGELOG_DIST=unstable \
		kmake LOCALVERSION="-rdma-$(release_name)" INSTALL_MOD_STRIP=1 RPMOPTS='--without=debuginfo' "bin$format-pkg"
	# The headers for building modules, but not the C library's, which would replace the distribution's.
	case $format in
	deb) cp "$OBJ"/../linux-{image,headers}-*.deb "$OUT" ;;
	rpm) cp "$OBJ"/rpmbuild/RPMS/*/kernel-{,devel-}[0-9]*.rpm "$OUT" ;;
	esac
}

one_of KERNEL "${KERNEL:=patched}" patched stock
need_patched_for_choice
say_choice
scratch
umask 022
folder=perf space=1500
if [ "${HOST_CONFIG:-}" != lab ]; then
	folder=host space=30000
	host_config >"$SCRATCH/config"
	grep -qx CONFIG_X86_64=y "$SCRATCH/config" || die "$HOST_CONFIG is not the configuration of an x86-64 kernel."
	grep -qx CONFIG_MODULES=y "$SCRATCH/config" || die "$HOST_CONFIG has no CONFIG_MODULES, which the headers package needs."
	grep -q '^CONFIG_INFINIBAND=' "$SCRATCH/config" || die "$HOST_CONFIG has no CONFIG_INFINIBAND."
fi
mkdir -p "${OUT:=$TOP/build/packages}" || die "cannot make OUT=$OUT."
OUT=$(realpath "$OUT")
"$TOOLS/deps.sh" source kernel tools "$format"
commit=$(kernel_commit "$KERNEL")
version=$BASE_VERSION.$(git -C "$TOP" log -1 --format=%cd --date=format:%Y%m%d%H%M 2>/dev/null || echo 0)

tests=$("$LAB/userspace.sh")
step "Packaging the tools" "$TOOLS/host/package.sh" "$format" "$version" "$tests" "$OUT"
use_build $folder
[ -e "$OBJ/vmlinux" ] || need_space "$CACHE" $space "a kernel of this configuration"
step "Building and packaging the $KERNEL kernel" kernel_package
[ ! -e "$SCRATCH/notices" ] || cat "$SCRATCH/notices" >&2
ls "$OUT"/*."$format"
