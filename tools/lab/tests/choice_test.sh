#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# SET= and TOPIC= choose the same topics for every command.

# shellcheck source=tools/lab/tests/lib.sh
. "$(dirname "$0")/lib.sh"

toy_sets() {
	toy_project
	toy_cache linux
	cover 10-toy 'Status: fixes' 'Depends: none'
	toy_topic 20-fix 'Status: fixes' 'Depends: none' 'Formerly: 60-fix'
	toy_topic 30-feature 'Status: feature' 'Depends: 20-fix'
	toy_topic 40-idea 'Status: proposal; only the tests need it' 'Depends: 30-feature' 'Part: rate'
	toy_topic 50-above 'Status: feature' 'Depends: 40-idea'
	toy_topic 55-higher 'Status: tests' 'Depends: 10-toy 50-above'
}

# The toy topics' numbers in a list of files; 10-toy makes new.c.
numbers() { sed -nE 's|drivers/new.c|10|p; s|drivers/([0-9]+)-.*|\1|p' | sort | xargs; }

# applies TOPICS MAKE_ARGS...
applies() {
	rm -rf clone
	git clone -q linux clone
	lab apply LINUX="$PWD/clone" "${@:2}"
	expect_eq "$(git -C clone ls-files | numbers)" "$1"
}

sets_and_topics_apply() {
	toy_sets
	applies '10 20' SET=fixes
	applies '10 20 30' SET=production
	applies '20 30 40' SET=core
	applies '10 20 30 40 50 55' SET=all
	applies '20 30' TOPIC=30-feature
	applies '20' TOPIC=60-fix
	applies '10 20 30' TOPIC=30-feature,10-toy
	applies '10 20 30 40' SET=core TOPIC=10-toy
}

# builds TOPICS MAKE_ARGS...: the command stops at its first patched kernel, which has those topics.
builds() {
	rm -f built
	! lab "${@:2}" >log 2>&1 || fail "make ${*:2} went on"
	[ -e built ] || fail "make ${*:2}: $(<log)"
	expect_eq "$(git -C cache/linux.git ls-tree -r --name-only "$(<built)" | numbers)" "$1"
}

kernels_have_the_choice() {
	toy_sets
	: >project/tools/deps.sh
	: >project/tools/lab/userspace.sh
	cat >project/tools/lab/kbuild.sh <<-END
		use_build() { OBJ=.; }
		need_space() { :; }
		step() {
			[[ \$1 == Building*patched* ]] || { mkdir -p "\${out:-.}"; return; }
			echo "\$commit" >$PWD/built
			KERNEL=patched release_name >$PWD/release
			exit 1
		}
	END
	builds '20 30' shell TOPIC=30-feature
	builds '10 20' bench SET=fixes
	builds '10 20 30 40' deb HOST_CONFIG=lab SET=core TOPIC=10-toy
	expect_eq "$(<release)" core-10
	builds '10 20 30 40 50 55' rpm HOST_CONFIG=lab
	expect_eq "$(<release)" patched
}

bad_choices_are_refused() {
	toy_sets
	refused 'Choose from: fixes core production all' apply LINUX="$PWD/linux" SET=stable
	refused 'Choose from: 10-toy 20-fix' shell TOPIC=toy
	refused 'KERNEL=stock would ignore it' shell SET=fixes KERNEL=stock
	refused 'KERNEL=stock would ignore it' deb SET=fixes KERNEL=stock
	refused 'cannot go with SET=fixes' test SET=fixes FROM=tree
	refused 'FABRIC=ib needs the software HCA' shell SET=fixes FABRIC=ib
	refused 'needs the software HCA' bench TOPIC=20-fix B=ipoib
	cover 40-idea 'Status: proposal' 'Depends: 50-above'
	refused 'SET=core is empty' bench SET=core
	refused '40-idea/cover.txt depends on 50-above' apply LINUX="$PWD/linux" TOPIC=55-higher
	expect_eq "$(git -C linux log -1 --format=%s)" 'Add stock'
}

run_cases sets_and_topics_apply kernels_have_the_choice bad_choices_are_refused
