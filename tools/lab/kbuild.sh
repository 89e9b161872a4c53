# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# One Kbuild folder per flavour. Commits take turns in it, so a second kernel
# costs only what differs from the first.

# use_build FLAVOUR: lock that folder; set $SRC and $OBJ.
use_build() {
	lock "build-$1"
	SRC=$CACHE/build/$1/src OBJ=$CACHE/build/$1/obj
	mkdir -p "$OBJ"
}

# Fixed names and dates keep an unchanged vmlinux from being linked again.
kmake() {
	CCACHE_DIR=$CACHE/ccache CCACHE_DEPEND=1 CCACHE_MAXSIZE=3G \
		CCACHE_SLOPPINESS=include_file_mtime,include_file_ctime \
		make -C "$SRC" O="$OBJ" -j"$JOBS" ARCH=x86 CC="ccache gcc" LOCALVERSION= \
		KBUILD_BUILD_{USER,HOST}=lab KBUILD_BUILD_VERSION=1 KBUILD_BUILD_TIMESTAMP=2000-01-01 "$@"
}

# configure FRAGMENT...: tinyconfig plus the fragments. An option that this
# source does not have is left out, as stock lacks those of the series; any
# other must survive.
configure() {
	local wanted=$OBJ/wanted.config stamp line name
	cat "$SRC"/{kernel,arch/x86}/configs/tiny.config "$SRC/kernel/configs/tiny-base.config" "$@" >"$wanted"
	stamp=$({ cat "$wanted"; lab_git -C "$SRC" ls-files -s '*Kconfig*'; } | digest)
	[ "$(cat "$OBJ/configured" 2>/dev/null)" != "$stamp" ] || return 0
	rm -f "$OBJ/configured"
	kmake KCONFIG_ALLCONFIG="$wanted" allnoconfig
	while read -r line; do
		name=${line#*CONFIG_} name=${name%%[= ]*}
		case $line in
		'#'*) grep -q "^CONFIG_$name=" "$OBJ/.config" || continue ;;
		*) ! grep -qxF "$line" "$OBJ/.config" || continue ;;
		esac
		! lab_git -C "$SRC" grep -qE "^(menu)?config $name\$" -- '*Kconfig*' ||
			die "'$line' does not survive configuration." "Add what it depends on to tools/lab/configs."
	done < <(grep -hE '^(# )?CONFIG_' "$@")
	echo "$stamp" >"$OBJ/configured"
}

# compile_tools COMMIT: the tools and selftests, with -Werror.
compile_tools() {
	checkout "$SRC" "$1"
	rm -rf "$SCRATCH/tools"
	mkdir "$SCRATCH/tools"
	[ ! -d "$SRC/tools/testing/rdma" ] ||
		make -C "$SRC/tools/testing/rdma" -j"$JOBS" O="$SCRATCH/tools" EXTRA_CFLAGS=-Werror
	make -C "$SRC/tools/testing/selftests/rdma" -j"$JOBS" OUTPUT="$SCRATCH/tools" USERCFLAGS=-Werror
}
