#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# sparse.sh KERNEL_SOURCE: print the path of a sparse that this kernel accepts.
# Debian 12 and 13 ship one that is too old, and Kbuild then checks nothing.

# shellcheck source=tools/lab/lib.sh
. "$(dirname "$0")/lib.sh"

dir=$CACHE/sparse
valid() { [ "$("$source/scripts/checker-valid.sh" "$1")" = 1 ]; }

build() {
	rm -rf "$dir"
	private_apt "$dir" "deb-src forky" apt-get update
	private_apt "$dir" "deb-src forky" apt-get source --only-source --download-only sparse
	mkdir "$dir/src"
	tar -xf "$dir"/sparse_*.orig.tar.?z -C "$dir/src" --strip-components=1
	make -C "$dir/src" -j"$JOBS" sparse
}

source=$1
if valid sparse; then
	command -v sparse
	exit
fi
lock sparse
valid "$dir/src/sparse" || step "Building sparse" build
valid "$dir/src/sparse" || die "Debian's newest sparse is too old for this kernel." "Put a newer one in PATH."
echo "$dir/src/sparse"
