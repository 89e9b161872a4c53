#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# kernel.sh debug|perf|kcsan stock|hca|model|patched: build that kernel unless it is cached,
# and print the folder with its bzImage, config and modules.

# shellcheck source=tools/lab/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tools/lab/choice.sh
. "$LAB/choice.sh"
# shellcheck source=tools/lab/kbuild.sh
. "$LAB/kbuild.sh"

flavour=$1 which=$2
one_of FLAVOUR "$flavour" debug perf kcsan
one_of KERNEL "$which" "${KNOWN_KERNELS[@]}"
configs=("$LAB"/configs/{common,"$flavour"}.config)

build() {
	checkout "$SRC" "$commit"
	configure "${configs[@]}"
	# KCSAN watches only modules, which all of RDMA is: the rest would be slow, and report its own races.
	# shellcheck disable=SC2016 # Kbuild's variable
	[ "$flavour" != kcsan ] || export KCSAN_SANITIZE='$(if $(part-of-module),y,n)'
	kmake bzImage modules
	rm -rf "$out.new"
	kmake INSTALL_MOD_PATH="$out.new" modules_install
	rm -f "$out.new"/lib/modules/*/{build,source}
	cp "$OBJ/arch/x86/boot/bzImage" "$OBJ/System.map" "$out.new"
	cp "$OBJ/.config" "$out.new/config"
	mv "$out.new" "$out"
}

commit=$(kernel_commit "$which")

# Tests and documents do not change the kernel.
key=$({
	repo_git ls-tree "$commit" | grep -vE '	(tools|Documentation|MAINTAINERS)$'
	grep -hE '^(# )?CONFIG_' "${configs[@]}"
	gcc --version
} | digest)
out=$CACHE/kernels/$flavour-$key

[ -d "$out" ] || use_build "$flavour"
if [ ! -d "$out" ]; then
	need_space "$CACHE" 1500 "a kernel build"
	step "Building the $which $flavour kernel" build
fi
echo "$out"
