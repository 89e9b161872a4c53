#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Put the stock kernel source into the lab's repository and print its commit.
# It comes from LINUX= (a clone or a tarball), else from Debian, else from kernel.org.

# shellcheck source=tools/queue/lib.sh
. "$(dirname "$0")/lib.sh"

DL=$CACHE/download

# The recorded release if Debian still has it, else its latest of the same series.
debian_version() {
	private_apt "$DL" "deb-src $BASE_SUITE" apt-cache showsrc --only-source linux |
		awk -v want="$BASE_SERIES." '$1 == "Version:" && index($2, want) == 1 { print $2 }' | sort -V |
		awk -v want="$BASE_VERSION-" 'index($1, want) == 1 { exact = $1 } { last = $1 }
			END { print exact ? exact : last }'
}

from_kernel_org() {
	local url=${KERNEL_MIRROR:-https://cdn.kernel.org/pub/linux/kernel}/v${BASE_SERIES%%.*}.x
	local name=linux-$BASE_VERSION.tar.xz
	cd "$DL"
	if ! curl -fsS -o sums "$url/sha256sums.asc" || ! curl -fsS -C - -o "$name" "$url/$name"; then
		die "neither Debian nor $url gave Linux $BASE_VERSION." "Name a clone or tarball of your own with LINUX=."
	fi
	grep " $name\$" sums | sha256sum -c || { rm "$name"; die "$name was damaged on the way." "Run the command again."; }
}

# Set $tarball.
download() {
	local version=
	need_space "$CACHE" 200 "the kernel tarball"
	mkdir -p "$DL"
	if command -v apt-get >/dev/null; then
		step "Reading Debian's source index" private_apt "$DL" "deb-src $BASE_SUITE" apt-get update
		version=$(debian_version) || version=
	fi
	if [ -z "$version" ]; then
		say "Notice: apt has no Linux $BASE_SERIES; taking kernel.org's."
		step "Downloading Linux $BASE_VERSION" from_kernel_org
		tarball=$DL/linux-$BASE_VERSION.tar.xz
		return
	fi
	step "Downloading Linux ${version%%-*}" private_apt "$DL" "deb-src $BASE_SUITE" \
		apt-get source --only-source --download-only "linux=$version"
	tarball=$DL/linux_${version%%-*}.orig.tar.xz
	if [ "${version%%-*}" != "$BASE_VERSION" ]; then
		say "Notice: Debian no longer has Linux $BASE_VERSION; using ${version%%-*}."
	elif [ "$(sha256sum <"$tarball")" != "$BASE_SHA256  -" ]; then
		die "$tarball does not have the recorded checksum." "Delete it and run the command again."
	fi
}

unpack_tarball() { tar -xf "$1" -C "$CACHE/import" --strip-components=1; }
unpack_clone() { git -C "$1" archive HEAD | tar -x -C "$CACHE/import"; }

commit_import() {
	local tree commit
	export GIT_INDEX_FILE=$CACHE/import.index
	rm -f "$GIT_INDEX_FILE"{,.lock}
	# One pack instead of 90,000 loose objects.
	lab_git -C "$CACHE/import" --git-dir="$REPO" --work-tree=. -c core.bigFileThreshold=1 -c pack.compression=1 add -f -A
	tree=$(repo_git write-tree)
	commit=$(repo_git commit-tree -m "Linux $2" "$tree")
	repo_git update-ref "$1" "$commit"
	rm -rf "$CACHE"/import{,.index}
}

# import REF UNPACKER SOURCE
import() {
	local version
	rm -rf "$CACHE/import"
	need_space "$CACHE" 2500 "unpacking the kernel source"
	mkdir "$CACHE/import"
	step "Unpacking the kernel source" "$2" "$3"
	version=$(makefile_version 2>/dev/null <"$CACHE/import/Makefile") || version=
	need_base_version "$version" "$3"
	step "Importing Linux $version" commit_import "$1" "$version"
}

have() { repo_git rev-parse -q --verify "$1" >/dev/null; }

lock base
[ -e "$REPO/HEAD" ] || lab_git init -q --bare "$REPO"

if [ -z "${LINUX:-}" ]; then
	ref=refs/base/$BASE_VERSION
	have "$ref" || { download; import "$ref" unpack_tarball "$tarball"; }
elif [ -f "$LINUX" ]; then
	ref=refs/base/tar-$(digest <"$LINUX")
	have "$ref" || import "$ref" unpack_tarball "$LINUX"
elif [ -e "$LINUX/.git" ]; then
	need_base_version "$(git -C "$LINUX" show HEAD:Makefile 2>/dev/null | makefile_version)" "$LINUX"
	[ -z "$(git -C "$LINUX" --no-optional-locks status --porcelain -uno)" ] ||
		die "$LINUX has uncommitted changes, which the lab would not build." "Commit or stash them."
	ref=refs/base/git-$(git -C "$LINUX" rev-parse 'HEAD^{tree}')
	have "$ref" || import "$ref" unpack_clone "$LINUX"
else
	die "LINUX=$LINUX is neither a git clone nor a tarball."
fi
repo_git rev-parse "$ref"
