#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "make apply" adds what the user's tree lacks of the series, or leaves the user's tree as it was.

# shellcheck source=tools/lab/tests/lib.sh
. "$(dirname "$0")/lib.sh"

state() { git -C linux rev-parse HEAD; git -C linux status --porcelain; git -C linux diff HEAD; ls linux/.git; }

untouched() {
	local before
	before=$(state)
	refused "$1" apply LINUX="$PWD/linux"
	expect_eq "$(state)" "$before"
}

applies_once() {
	local before
	toy_project
	lab apply LINUX="$PWD/linux"
	expect_eq "$(git -C linux rev-parse 'HEAD^{tree}')" "$(git -C author rev-parse 'HEAD^{tree}')"
	before=$(state)
	applied 'already has all 2 patches'
	expect_eq "$(state)" "$before"
}

# applied PATTERN
applied() {
	lab apply LINUX="$PWD/linux" 2>log || fail "$(<log)"
	grep -q -- "$1" log || fail "$(<log)"
}

subjects() { git -C linux log -"$1" --reverse --format=%s | paste -sd,; }

# Their commit has the change of patch 2 under another subject.
their_commit() {
	echo second >>linux/drivers/old.c
	git -C linux commit -qam Theirs
}

equal_commit_is_skipped() {
	toy_project
	their_commit
	sed -i s/second/improved/ linux/drivers/old.c
	git -C linux commit -qam Improve
	applied "Skipped 10-toy/0002: .* same change, as commit $(git -C linux rev-parse --short=12 HEAD^)"
	expect_eq "$(subjects 2)" 'Improve,Add first'
}

reverted_commit_does_not_count() {
	toy_project
	their_commit
	git -C linux revert --no-edit HEAD
	applied 'Applied 2 of 2'
}

# No commit of the tree's equals a patch, and patch 3 hides patch 2.
squashed_patches_are_skipped() {
	toy_project
	sed -i s/second/third/ author/drivers/old.c
	git -C author commit -qam Third
	git -C author format-patch -q -1 --start-number 3 -o "$PWD/project/patches/10-toy"
	commit linux drivers/old.c third
	applied 'Applied 1 of 3'
	expect_eq "$(grep -c 'Skipped 10-toy/000[23]: the tree has its change' log)" 2
}

# Our patch would apply on top of it.
upstream_fix_named_by_the_cover() {
	toy_project
	cover 10-toy 'Upstream: 2 merged as 0123456789ab ("Add their fix")'
	commit linux drivers/other.c 'their fix'
	applied "Skipped 10-toy/0002: the tree has upstream's fix"
	git -C linux reset -q --hard HEAD~2
	applied 'Applied 2 of 2'
}

# The clone is of 7.4, and never had the file that the patch was made from.
later_kernel_is_merged() {
	toy_project
	git -C author reset -q --hard HEAD~2
	commit author drivers/old.c "$(seq 9)"
	toy_cache author
	sed -i 's/^5$/ours/' author/drivers/old.c
	git -C author commit -qam Ours
	rm -rf linux project/patches/10-toy/*
	git -C author format-patch -q -1 -o "$PWD/project/patches/10-toy"
	toy_linux linux 4
	commit linux drivers/old.c "$(seq 9 | sed s/3/theirs/)"
	applied 'Merged 10-toy/0001 three ways'
	grep -q 'is Linux 7.4.0' log
	expect_eq "$(xargs <linux/drivers/old.c)" 'stock 1 2 theirs 4 ours 6 7 8 9'
	expect_eq "$(git -C linux status --porcelain)" ''

	git -C linux reset -q --hard HEAD^
	sed -i 's/^5$/theirs/' linux/drivers/old.c
	git -C linux commit -qam Clash
	untouched 'Conflict in drivers/old.c'
}

shallow_work_tree() {
	toy_project
	mv linux whole
	git clone -q --depth 1 "file://$PWD/whole" shallow
	git -C shallow worktree add -q ../linux
	applied 'Applied 2 of 2'
}

hidden_change_is_kept() {
	toy_project
	git -C linux update-index --assume-unchanged drivers/old.c
	echo mine >>linux/drivers/old.c
	untouched 'does not show'
	grep -qx mine linux/drivers/old.c
}

dirty_tree() { toy_project; echo mine >>linux/drivers/old.c; untouched 'uncommitted changes'; }
conflict_in_the_last_patch() { toy_project; commit linux drivers/old.c mine; untouched '0002.* conflicts'; }
wrong_version() { toy_project; rm -rf linux; toy_linux linux 2; untouched 'is Linux 7.2.0'; }

untracked_file_in_the_way() {
	toy_project
	echo mine >linux/drivers/new.c
	untouched 'untracked file'
	expect_eq "$(<linux/drivers/new.c)" mine
}

not_a_clone() {
	toy_project
	refused 'no kernel tree' apply
	refused 'not the top of a git clone' apply LINUX="$PWD/linux/drivers"
}

# stub NAME BODY: a program that comes first in PATH.
stub() {
	mkdir -p bin
	printf '#!/bin/sh\n%s\n' "$2" >"bin/$1"
	chmod +x "bin/$1"
	PATH=$PWD/bin:$PATH
}

full_disk() {
	toy_project
	stub df 'echo; echo disk 100 99 1 99% /'
	untouched 'disk is too full'
}

missing_package_without_sudo() {
	toy_project
	stub dpkg-query 'exit 1'
	stub id 'echo 1000'
	stub sudo 'exit 1'
	refused 'As root, run: apt-get install gcc' tools
}

run_cases applies_once dirty_tree conflict_in_the_last_patch wrong_version untracked_file_in_the_way \
	equal_commit_is_skipped reverted_commit_does_not_count squashed_patches_are_skipped \
	upstream_fix_named_by_the_cover later_kernel_is_merged shallow_work_tree hidden_change_is_kept \
	not_a_clone full_disk missing_package_without_sudo
