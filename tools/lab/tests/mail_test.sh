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
	cover 10-toy 'Tree: rdma-rc' 'Depends: none' 'Subject: Toy'
	cover 20-more 'Tree: net-next' 'Depends: 10-toy' 'Figures: plain' "Subject: $LONG"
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
	grep -qx ' "Toy"' cover
	expect_eq "$(grep -c '^prerequisite-patch-id: ' cover)" 2
}

selftests_can_wait() {
	toy_topics
	GIT_AUTHOR_NAME=test GIT_COMMITTER_NAME=test EMAIL=test@test.invalid commit author tools/testing/selftests/rdma/toy.sh test
	git -C author format-patch -q -1 --start-number 3 -o "$PWD/project/patches/10-toy"
	cover 20-more 'Tree: net-next' 'Depends: 10-toy' 'Subject: More' 'Alone: has booted'
	lab mail TOPIC=10-toy LINUX="$PWD/linux" OUT="$PWD/all"
	grep -q '^Subject: .* 0/3' all/0000-*
	grep -q 'this one was only compiled' all/0000-*
	lab mail TOPIC=10-toy LINUX="$PWD/linux" OUT="$PWD/fixes" SELFTESTS=0
	grep -q '^Subject: .* 0/2' fixes/0000-*
	lab mail TOPIC=20-more LINUX="$PWD/linux" OUT="$PWD/more" SELFTESTS=0
	expect_eq "$(grep -c '^prerequisite-patch-id: ' more/0000-*)" 2
	grep -q 'this one has booted' more/0000-*
}

unit_of_two_words_keeps_its_columns() {
	toy_topics
	jq '(.rows[] | select(.name == "plain")).unit = "x fair"' "$HERE/result-v1.json" >result
	lab mail TOPIC=20-more LINUX="$PWD/linux" OUT="$PWD/mail" RESULT="$PWD/result"
	tr -s ' ' <mail/0000-* | grep -x 'plain x fair 100 25'
}

figures_of_a_set_say_so() {
	toy_topics
	jq '.command += " SET=core"' "$HERE/result-v1.json" >result
	lab mail TOPIC=20-more LINUX="$PWD/linux" OUT="$PWD/mail" RESULT="$PWD/result"
	grep -q '^Measured with only part .*SET=core' mail/0000-*
}

letter_takes_published_figures() {
	toy_topics
	refused 'has no result file' mail TOPIC=20-more LINUX="$PWD/linux"
	mkdir -p project/Documentation/results
	jq 'del(.rows[0])' "$HERE/result-v1.json" >project/Documentation/results/other.json
	refused 'has no row for 20-more' mail TOPIC=20-more LINUX="$PWD/linux"
	paired_result '{name: "plain", stock: [100, 100], patched: [50, 51], conditions: [{text: "A delay is injected."}]}' \
		'{name: "TCP", control: true, stock: [10, 10], patched: [10, 13]}' \
		'{name: "unwanted", stock: [1], patched: [1], conditions: [{text: "Not this one."}]}' >project/Documentation/results/new.json
	lab mail TOPIC=20-more LINUX="$PWD/linux" OUT="$PWD/mail"
	tr -s ' ' <mail/0000-* >cover
	grep -A 1 -xF 'plain [1] ms 100 50.5' cover | grep -x ' better; 95% interval of the ratio: 0.445 to 0.573'
	grep -qxF '[1] A delay is injected.' cover
	grep -q "^WARNING: the control row 'TCP'" cover
	expect_eq "$(grep -c '^EMULATED\|Not this one' cover)" 1
	expect_eq "$(sed -n '/^Why/,/^Tested/p' mail/0000-* | awk 'length > 72')" ''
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
	refused 'nothing is left to post' mail TOPIC=10-toy LINUX="$PWD/linux"
}

merged_patch_is_left_out() {
	toy_topics
	commit linux drivers/new.c first
	git -C linux commit -q --amend -m Theirs
	lab mail TOPIC=10-toy LINUX="$PWD/linux" OUT="$PWD/mail" 2>log
	grep -q 'Left out 10-toy/0001: the tree has the same change' log
	expect_eq "$(cd mail && echo *)" '0000-cover-letter.patch 0001-Add-second.patch'
	grep -q 'Patch A, "Add first": the tree has' mail/0000-*
	git -C linux am -q "$PWD"/mail/0001-*
}

marked_patch_is_left_out() {
	toy_topics
	cover 10-toy 'Tree: rdma-rc' 'Depends: none' 'Upstream: 1 another fix came first' 'Subject: Toy'
	sed -i 's/$/\r/' project/patches/10-toy/cover.txt
	lab mail TOPIC=10-toy LINUX="$PWD/linux" OUT="$PWD/mail" 2>log
	grep -qx 'Left out 10-toy/0001: another fix came first.' log
	expect_eq "$(cd mail && echo *)" '0000-cover-letter.patch 0001-Add-second.patch'
	grep -qx Why. mail/0000-*
	refused 'another fix came first' mail TOPIC=10-toy PATCH=1 LINUX="$PWD/linux"
	cover 10-toy 'Tree: rdma-rc' 'Depends: none' 'Upstream: 3 merged' 'Subject: Toy'
	refused "cover.txt has 'Upstream: 3 merged'" mail TOPIC=10-toy LINUX="$PWD/linux"
}

letter_counts_only_what_is_posted() {
	local labels=(1 A 2 3 4 B 5)
	# shellcheck source=tools/queue/renumber.sh
	. "$HERE/../../queue/renumber.sh"
	expect_eq "$(printf 'Patches 1 to 5 and\n7 help. Patch 6 has 2 parts.\n\nPatch\n1 stays.\n' | renumbered)" \
		$'Patches 1 to 5 and A help. Patch B has 2 parts.\n\nPatch\n1 stays.'
	expect_eq "$(echo 'See patches 3, 4 and 7, and patch 1.' | renumbered)" 'See patches 2, 3 and 5, and patch 1.'

	toy_topics
	cover 10-toy 'Tree: rdma-rc' 'Depends: none' 'Upstream: 1 another fix came first' 'Subject: Toy'
	echo 'Patch 2 is hard, and patch 1 is not.' >>project/patches/10-toy/cover.txt
	lab mail TOPIC=10 LINUX="$PWD/linux" OUT="$PWD/mail"
	grep -q 'Patch 1 is hard, and patch A is not.' mail/0000-*
	grep -q 'Patch A, "Add first": another fix came first.' mail/0000-*
}

# 20-more changes the file of 10-toy's first patch, and not that of its second.
unposted_prerequisite_is_named_only_if_needed() {
	toy_topics
	cover 20-more 'Tree: net-next' 'Depends: 10-toy' 'Subject: More'
	cover 10-toy 'Tree: rdma-rc' 'Depends: none' 'Upstream: 2 theirs came first' 'Subject: Toy'
	lab mail TOPIC=20-more LINUX="$PWD/linux" OUT="$PWD/free"
	expect_eq "$(grep -c '^prerequisite-patch-id: \|theirs came first' free/0000-*)" 1
	cover 10-toy 'Tree: rdma-rc' 'Depends: none' 'Upstream: 1 theirs came first' 'Subject: Toy'
	lab mail TOPIC=20-more LINUX="$PWD/linux" OUT="$PWD/bound"
	expect_eq "$(grep -c '^prerequisite-patch-id: ' bound/0000-*)" 2
	grep -q '"Add first": theirs came first' bound/0000-*
}

security_side_is_pointed_out() {
	toy_topics
	cover 10-toy 'Tree: rdma-rc' 'Depends: none' 'Security: 2 any user can cause it' 'Subject: Toy'
	lab mail TOPIC=10-toy PATCH=2 LINUX="$PWD/linux" 2>log
	grep -q '"Add second" has a security side: any user can cause it' log
	lab mail TOPIC=10-toy PATCH=1 LINUX="$PWD/linux" 2>log
	expect_eq "$(grep -c 'security side' log)" 0
}

one_patch_alone() {
	local mail=project/build/mail/10-toy-patch2-v1
	toy_topics
	lab mail TOPIC=10-toy PATCH=0002 LINUX="$PWD/linux" 2>log
	expect_eq "$(ls $mail)" 0001-Add-second.patch
	grep -qx 'Subject: \[PATCH rdma-rc\] Add second' $mail/*
	grep -qx "base-commit: $(git -C linux rev-parse HEAD)" $mail/*
	expect_eq "$(grep -c prerequisite $mail/*)" 0
	(eval "$(grep -E '^  (cd|git interpret)' log)")
	git -C linux am -q "$PWD/$mail"/*
	git -C linux log -1 | grep -q 'Signed-off-by: A Sender'
	refused 'patches 1 to 2' mail TOPIC=10-toy PATCH=3 LINUX="$PWD/linux"
	git -C linux reset -q --hard HEAD^
	toy_cache linux
	refused 'It was tried alone' mail TOPIC=20-more PATCH=1 LINUX="$PWD/linux"
}

bad_input_is_refused() {
	toy_topics
	refused 'no topic' mail LINUX="$PWD/linux"
	refused '10-toy 20-more' mail TOPIC=toy LINUX="$PWD/linux"
	refused 'git clone' mail TOPIC=10-toy LINUX="$PWD/project"
	refused 'no Figures: line' mail TOPIC=10-toy LINUX="$PWD/linux" RESULT=result
	refused 'PATCH= writes none' mail TOPIC=20-more PATCH=1 LINUX="$PWD/linux" RESULT=result
	refused 'may have your edits' mail TOPIC=10-toy LINUX="$PWD/linux" OUT="$PWD/author"
	commit linux drivers/old.c other
	refused 'conflicts with' mail TOPIC=10-toy LINUX="$PWD/linux"
	git -C linux config --unset user.email
	refused 'who you are' mail TOPIC=10-toy LINUX="$PWD/linux"
	[ ! -e project/build/mail/10-toy-v1 ]
}

run_cases posting_applies cover_has_figures_and_prerequisites selftests_can_wait unit_of_two_words_keeps_its_columns figures_of_a_set_say_so \
	letter_takes_published_figures merged_dependency_is_left_out merged_patch_is_left_out marked_patch_is_left_out \
	letter_counts_only_what_is_posted unposted_prerequisite_is_named_only_if_needed security_side_is_pointed_out \
	one_patch_alone bad_input_is_refused
