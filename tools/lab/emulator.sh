#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Print the QEMU to run. One emulated CPU can keep code that another has patched, so that
# switching a probe or a static key ends in "Oops: int3". That is common before 8.1, and rare
# since. Debian 12 has 7.2, so the version from its backports is unpacked into the cache.

# shellcheck source=tools/lab/lib.sh
. "$(dirname "$0")/lib.sh"

out=$CACHE/qemu

unpack() {
	local dir=$CACHE/download/qemu package
	private_apt "$dir" "deb bookworm-backports" apt-get update
	private_apt "$dir" "deb bookworm-backports" apt-get download \
		{qemu-system-{x86,common,data},seabios}/bookworm-backports
	rm -rf "$out.new"
	for package in "$dir"/*.deb; do dpkg-deb -x "$package" "$out.new"; done
	"$out.new/usr/bin/qemu-system-x86_64" --version
	mv "$out.new" "$out"
}

if [ "${1:-}" = fetch ]; then
	step "Fetching a newer QEMU" unpack
elif [ -n "${QEMU:-}" ]; then
	command -v "$QEMU" || die "QEMU=$QEMU is not a program."
elif qemu_is_recent qemu-system-x86_64 || ! grep -qsx VERSION_CODENAME=bookworm /etc/os-release; then
	command -v qemu-system-x86_64
else
	lock qemu
	if [ -d "$out" ] || "$0" fetch; then
		echo "$out/usr/bin/qemu-system-x86_64"
	else
		say "Notice: using the installed QEMU, whose emulated CPUs have to take turns."
		command -v qemu-system-x86_64
	fi
fi
