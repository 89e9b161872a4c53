# SPDX-License-Identifier: GPL-2.0
# Print a result file as one table.

include "summary";
include "verdict";

heading, "", ([cells] | aligned(3; 7)), "", footnotes
