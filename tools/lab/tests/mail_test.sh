#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "make mail" writes a posting that applies, and leaves the clone alone.

# shellcheck source=tools/lab/tests/lib.sh
. "$(dirname "$0")/lib.sh"

LONG='More, under a subject so long that git would fold it onto a second line'

# 20-more depends on 10-toy.
toy_topics() {
	toy_project
	commit author drivers/new.c third
	git -C author format-patch -q -1 -o "$PWD/project/patches/20-more"
	printf '%s\n' 'Tree: rdma-rc' 'Depends: none' 'Subject: Toy' '' 'Why.' '' 'Tested on toys.' >project/patches/10-toy/cover.txt
	printf '%s\n' 'Tree: net-next' 'Depends: 10-toy' 'Figures: plain' "Subject: $LONG" '' 'Why more.' '' 'Tested on toys.' \
		>project/patches/20-more/cover.txt
	commit linux scripts/get_maintainer.pl 'print "M <m\@test.invalid>\n"; print "l\@test.invalid\n" if "@ARGV" !~ /--nol /;'
	git -C linux config user.name 'A Sender'
	git -C linux config user.email sender@test.invalid
	unset GIT_{AUTHOR,COMMITTER}_{NAME,EMAIL}
}

posting_applies() {
	local before
	toy_topics
	before=$(find linux -type f -exec cksum {} + | sort)
	lab mail TOPIC=10-toy LINUX="$PWD/linux" OUT="$PWD/the mail" 2>log
	expect_eq "$(find linux -type f -exec cksum {} + | sort)" "$before"
	grep -q 'only you can certify' log
	grep -qx 'Subject: \[PATCH rdma-rc 0/2\] Toy' the\ mail/0000-*
	grep -qx "base-commit: $(git -C linux rev-parse HEAD)" the\ mail/0000-*
	expect_eq "$(cat the\ mail/* | grep -cx 'From: A Sender <sender@test.invalid>')" 3
	expect_eq "$(cat the\ mail/* | grep -cx 'To: M <m@test.invalid>\|Cc: l@test.invalid')" 6
	expect_eq "$(cat the\ mail/* | grep -c '^Signed-off-by')" 0

	(eval "$(grep -E '^  (cd|git interpret)' log)")
	git -C linux am -q "$PWD"/the\ mail/000[12]-*
	expect_eq "$(git -C linux log -2 --format='%an %(trailers:separator=)' | uniq)" 'A Sender Signed-off-by: A Sender <sender@test.invalid>'
}

cover_has_figures_and_prerequisites() {
	toy_topics
	lab mail TOPIC=20-more LINUX="$PWD/linux" VERSION=2 RESULT="$HERE/result-v1.json"
	tr -s ' ' <project/build/mail/20-more-v2/v2-0000-cover-letter.patch >cover
	grep -qx "Subject: \[PATCH net-next v2 0/1\] $LONG" cover
	grep -qx 'plain ms 100 25' cover
	grep -q ^EMULATED cover
	grep -qx ' 10-toy: Toy' cover
	expect_eq "$(grep -c '^prerequisite-patch-id: ' cover)" 2
}

unit_of_two_words_keeps_its_columns() {
	toy_topics
	jq '(.rows[] | select(.name == "plain")).unit = "x fair"' "$HERE/result-v1.json" >result
	lab mail TOPIC=20-more LINUX="$PWD/linux" OUT="$PWD/mail" RESULT="$PWD/result"
	tr -s ' ' <mail/0000-* | grep -x 'plain x fair 100 25'
}

# Its last patch has changed what its first one made.
merged_dependency_is_left_out() {
	toy_topics
	git -C author format-patch -q -1 --start-number 3 -o "$PWD/project/patches/10-toy"
	rm project/patches/20-more/*.patch
	git -C author config user.name test
	git -C author config user.email test@test.invalid
	commit author drivers/new.c fourth
	git -C author format-patch -q -1 -o "$PWD/project/patches/20-more"
	git -C linux am -q "$PWD"/project/patches/10-toy/*.patch
	lab mail TOPIC=20-more LINUX="$PWD/linux" OUT="$PWD/mail" RESULT="$HERE/result-v1.json"
	expect_eq "$(grep -c 'prerequisite-patch-id\|10-toy' mail/0000-*)" 0
	git -C linux am -q "$PWD"/mail/0001-*
	refused 'already has' mail TOPIC=10-toy LINUX="$PWD/linux"
}

bad_input_is_refused() {
	toy_topics
	refused 'no topic' mail LINUX="$PWD/linux"
	refused '10-toy 20-more' mail TOPIC=toy LINUX="$PWD/linux"
	refused 'git clone' mail TOPIC=10-toy LINUX="$PWD/project"
	refused 'may have your edits' mail TOPIC=10-toy LINUX="$PWD/linux" OUT="$PWD/author"
	commit linux drivers/old.c other
	refused 'conflicts with' mail TOPIC=10-toy LINUX="$PWD/linux"
	git -C linux config --unset user.email
	refused 'who you are' mail TOPIC=10-toy LINUX="$PWD/linux"
	[ ! -e project/build/mail/10-toy-v1 ]
}

run_cases posting_applies cover_has_figures_and_prerequisites unit_of_two_words_keeps_its_columns \
	merged_dependency_is_left_out bad_input_is_refused
