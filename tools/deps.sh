#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# deps.sh GROUP...: install the Debian packages that those groups lack.

# shellcheck source=tools/common.sh
. "$(dirname "$0")/common.sh"

declare -A groups=(
	[source]='git xz-utils curl ca-certificates debian-archive-keyring'
	[tools]='gcc make libc6-dev librdmacm-dev libibverbs-dev'
	[kernel]='gcc make libc6-dev bc bison flex libelf-dev libssl-dev lz4 kmod ccache perl python3 rsync'
	[guest]='qemu-system-x86 mmdebstrap uidmap fakeroot fakechroot jq'
	[plot]='gnuplot-nox'
	[deb]='debhelper dpkg-dev libdw-dev cpio dwarves zstd'
	[rpm]='rpm libdw-dev cpio dwarves zstd'
	[clang]='clang-19'
	[check]='shellcheck perl python3 python3-ply python3-git mandoc pkgconf jq'
)

if ! command -v dpkg-query >/dev/null; then
	say "Notice: this is not Debian, so install the equivalents yourself:"
	for group; do say "  ${groups[$group]}"; done
	exit 0
fi

missing=()
for group; do
	for package in ${groups[$group]}; do
		[[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
			missing+=("$package")
	done
done
[ ${#missing[@]} != 0 ] || exit 0

as_root=()
if [ "$(id -u)" != 0 ]; then
	say "Installing with sudo: ${missing[*]}"
	sudo true ||
		die "packages are missing, and sudo cannot be used to install them." \
			"As root, run: apt-get install ${missing[*]}"
	as_root=(sudo)
fi

install_missing() {
	# One unreachable third-party source must not stop the rest.
	"${as_root[@]}" apt-get update || true
	"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "${missing[@]}" ||
		die "apt could not install: ${missing[*]}" "Mend apt as it says above, or install them by hand."
}

lock packages
step "Installing packages" install_missing
