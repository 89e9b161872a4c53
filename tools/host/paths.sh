# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2034 # the callers read these
# $BUILT holds the programs and the selftests, which "make $MAKER" puts there.
# A checkout has them in build/, and an installation beside this folder.

if [ -e "$HERE/../common.sh" ]; then
	BUILT=${HERE%/tools/host}/build MAKER=tools
else
	BUILT=${HERE%/host} MAKER=install
fi
