/* SPDX-License-Identifier: GPL-2.0 */
/* For tests of kselftest_harness.h that assert from helper functions */
#ifndef EXPECT_H
#define EXPECT_H

#include <err.h>

#include "../kselftest_harness.h"

/* The cases have deadlines of their own, and emulation is slow. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT	800

/* The fixture sets this. */
static struct __test_metadata *running_case;

#define EXPECT(what, actual, expected) do {				\
	struct __test_metadata *_metadata = running_case;		\
									\
	ASSERT_EQ((long)(expected), (long)(actual))			\
		TH_LOG("That is %s.", what);				\
} while (0)

/* What the test's script has put into the environment */
static inline const char *setting(const char *name)
{
	const char *value = getenv(name);

	if (!value)
		errx(KSFT_SKIP, "%s is not set; run this through its script", name);
	return value;
}

#endif /* EXPECT_H */
