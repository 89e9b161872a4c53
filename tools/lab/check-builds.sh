#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Compile what the series touches in the other ways that maintainers will, and
# see which fixes apply to the long-term kernel.

# shellcheck source=tools/lab/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tools/lab/kbuild.sh
. "$LAB/kbuild.sh"
# shellcheck source=tools/queue/patches.sh
. "$QUEUE/patches.sh"

configs=("$LAB"/configs/{common,each}.config)

# compile COMMIT PATCH...: those of the patches' C files that this configuration
# builds, with -Werror. $OFF names the options to leave out; $MAKE_ARGS goes to Kbuild.
compile() {
	local commit=$1 file objects=()
	shift
	checkout "$SRC" "$commit"
	grep -hvE "^CONFIG_(${OFF:-none})=" "${configs[@]}" >"$SCRATCH/config"
	cat "$SRC"/{kernel,arch/x86}/configs/tiny.config "$SRC/kernel/configs/tiny-base.config" - "$SCRATCH/config" \
		<<<CONFIG_WERROR=y >"$OBJ/wanted.config"
	kmake "${MAKE_ARGS[@]}" KCONFIG_ALLCONFIG="$OBJ/wanted.config" allnoconfig
	[ -z "${OFF:-}" ] || ! grep -E "^CONFIG_($OFF)=" "$OBJ/.config" || die "that option is still on."
	while read -r file; do
		if is_built "$file"; then
			objects+=("${file%.c}.o")
		elif [ -e "$SRC/$file" ]; then
			[ -n "${OFF:-}" ] || die "$file is not in this configuration." "Enable it in configs/each.config."
			echo "Not in this configuration: $file"
		fi
	done < <(sed -n 's|^diff --git a/.* b/\(.*\.c\)$|\1|p' "$@" | grep -v ^tools/ | sort -u)
	[ ${#objects[@]} != 0 ] || die "none of the files is in this configuration."
	kmake "${MAKE_ARGS[@]}" "${objects[@]}"
	echo "${#objects[@]} files"
	# A 64-bit division compiles on 32-bit x86, and then does not link.
	! (cd "$OBJ" && nm -A -u "${objects[@]}") | grep -E ' __u?(div|mod|divmod)di[34]$'
}

# is_built FILE: ask the makefiles above it for their objects.
is_built() {
	local dir=${1%/*}
	[ -e "$SRC/$1" ] || return 1
	[ -e "$SRC/$dir/Makefile" ] || dir=${dir%/*}
	# shellcheck disable=SC2016 # make's variables
	make -s -f "$OBJ/.config" -f "$SRC/$dir/Makefile" -f - objects <<<'objects: ; @echo $(obj-y) $(obj-m) \
		$(foreach m,$(basename $(obj-y) $(obj-m)),$($m-y) $($m-m) $($m-objs))' |
		grep -wF -- "$(basename "$1" .c).o" >/dev/null
}

# check_topic TOPIC
check_topic() {
	local commit patches=("$TOP/patches/$1"/*.patch)
	commit=$("$QUEUE/series.sh" "$1")
	! grep -q '^diff --git a/\(drivers\|net\)/' "${patches[@]}" || compile "$commit" "${patches[@]}"
	! grep -q '^diff --git a/tools/' "${patches[@]}" || compile_tools "$commit"
}

check_topics() {
	local topic
	for topic in $(all_topics); do
		step "Building $topic with its dependencies alone" check_topic "$topic"
	done
}

check_options-off() {
	local OFF
	for OFF in RDMA_RXE_IB RDMA_RXE_TEST_SWITCHES INFINIBAND_FMR \
		'INFINIBAND_IPOIB_CM|IPV6.*|PROC_FS|DEBUG_FS|FTRACE|KPROBE_EVENTS'; do
		step "Building without $OFF" compile "$head" "${PATCHES[@]}"
	done
}

check_32-bit() { OFF=64BIT step "Building for 32-bit x86" compile "$head" "${PATCHES[@]}"; }

check_clang() {
	"$TOOLS/deps.sh" clang
	MAKE_ARGS=(CC=clang-19)
	step "Building with clang" compile "$head" "${PATCHES[@]}"
	MAKE_ARGS=()
}

# Debian 12 and 13 both have it as a package.
fetch_lts() {
	mkdir "$SCRATCH/lts"
	cd "$SCRATCH"
	apt-get download "linux-source-$LTS_SERIES" || die "apt cannot get it." "Run 'apt-get update'."
	dpkg-deb --fsys-tarfile linux-source-*.deb | tar -xO "./usr/src/linux-source-$LTS_SERIES.tar.xz" |
		tar -xJ -C lts --strip-components=1 --wildcards --no-wildcards-match-slash \
			'*/Makefile' '*/drivers/infiniband' '*/include/rdma' '*/net/rds'
}

# In order, each on top of those that applied.
check_lts() {
	local patch list=$TOP/Documentation/not-for-$LTS_SERIES.txt
	step "Fetching Linux $LTS_SERIES" fetch_lts
	lab_git init -q "$SCRATCH/lts"
	for patch in "${PATCHES[@]}"; do
		if ! grep -qx 'Status: fixes' "${patch%/*}/cover.txt" || is_test "$patch"; then continue; fi
		lab_git -C "$SCRATCH/lts" apply "$patch" 2>/dev/null || echo "${patch#"$TOP"/patches/}"
	done >"$SCRATCH/list"
	diff -u --label "${list#"$TOP"/}" --label now <(grep -sv '^#' "$list") "$SCRATCH/list" ||
		die "${list#"$TOP"/} is out of date for Linux $(makefile_version <"$SCRATCH/lts/Makefile")."
	say "The fixes apply to Linux $(makefile_version <"$SCRATCH/lts/Makefile"), but for the $(wc -l <"$SCRATCH/list") listed."
}

names=$(printf '%s\n' lts topics options-off 32-bit clang)
[ "${T:-}" != list ] || { echo "$names"; exit; }
[ -z "${T:-}" ] || names=$(pick T "$T" "$names")
"$TOOLS/deps.sh" source kernel tools
export FROM=patches
list_patches
head=$("$QUEUE/series.sh")
scratch
use_build other
MAKE_ARGS=()
for name in $names; do "check_$name"; done
say "All builds passed."
