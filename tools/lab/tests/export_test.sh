#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "make tree" and "make export" carry work both ways and lose none.

# shellcheck source=tools/lab/tests/lib.sh
. "$(dirname "$0")/lib.sh"

exported() {
	toy_project
	export LINUX=$PWD/linux
	lab tree
	lab export
}

patch_names() { (cd project/patches && echo */*); }

round_trip_is_stable() {
	exported
	cp -r project/patches first
	rm -rf project/linux cache
	lab tree
	lab export
	diff -r first project/patches
	expect_eq "$(cd project && echo drivers/*)" drivers/new.c
}

new_topic_is_exported() {
	exported
	git -C project/linux commit -q --allow-empty -m 'topic: 20-more'
	commit project/linux net/third.c third
	lab export
	expect_eq "$(patch_names)" '10-toy/0001-Add-first.patch 10-toy/0002-Add-second.patch 20-more/0001-Add-third.patch'
	expect_eq "$(<project/net/third.c)" third
}

unfinished_work_is_refused() {
	exported
	echo more >>project/linux/drivers/new.c
	refused 'uncommitted changes' export
	git -C project/linux commit -qa --fixup HEAD
	refused 'not squashed' export
}

export_keeps_changed_patches() {
	exported
	sed -i 's/^+first/+theirs/' project/patches/*/0001-*
	refused 'would undo' export
	lab tree
	expect_eq "$(<project/linux/drivers/new.c)" theirs
}

export_keeps_an_edited_view() {
	exported
	echo mine >>project/drivers/new.c
	lab tree
	refused 'drivers/new.c was edited' export
	cp project/drivers/new.c project/linux/drivers
	git -C project/linux commit -qam 'Add mine'
	lab export
	grep -q mine project/patches/*/0003-*
}

tree_keeps_unexported_commits() {
	exported
	commit project/linux drivers/new.c mine
	sed -i 's/^+first/+theirs/' project/patches/*/0001-*
	refused 'never exported' tree
	expect_eq "$(git -C project/linux log -1 --format=%s)" 'Add mine'
}

tree_keeps_a_foreign_folder() {
	toy_project
	refused 'not a work tree' tree TREE="$PWD/author" LINUX="$PWD/linux"
	expect_eq "$(<author/drivers/new.c)" first
}

index_follows_the_covers() {
	local index=project/patches/README.md
	toy_project
	cover 10-toy 'Tree: net' 'Status: fixes' 'Depends: none' 'Upstream: 2 merged already' 'Subject: Mend __toy()'
	toy_topic 20-idea 'Tree: net-next' 'Status: proposal' 'Depends: 10-toy' 'Part: rds' 'Subject: Idea'
	export LINUX=$PWD/linux
	lab tree
	lab export
	grep -xF '| [10-toy](#10-toy) | net | fixes |  | fixes, core, production, all | none | 2 | 2 |' $index
	grep -xF '| [20-idea](#20-idea) | net-next | proposal | rds | core, all | 10-toy | 1 | 3 |' $index
	grep -xF '[Mend \_\_toy()](10-toy/cover.txt)' $index
	grep -xF '2. [Add second](10-toy/0002-Add-second.patch) (**not to be posted:** merged already)' $index
	project/tools/queue/index.sh --check

	sed -i s/proposal/feature/ project/patches/20-idea/cover.txt
	! project/tools/queue/index.sh --check >log 2>&1 || fail "a stale index passed"
	grep -q 'README.md is stale' log
	lab index
	project/tools/queue/index.sh --check
}

run_cases round_trip_is_stable new_topic_is_exported unfinished_work_is_refused export_keeps_changed_patches \
	export_keeps_an_edited_view tree_keeps_unexported_commits tree_keeps_a_foreign_folder index_follows_the_covers
