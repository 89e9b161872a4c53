# SPDX-License-Identifier: GPL-2.0
# Print a result file as one table.

include "summary";

def left($width): . + " " * ([$width - length, 1] | max);
def right($width): " " * ([$width - length, 1] | max) + .;
def line: (.[0] | left(40)) + (.[1] | left(11)) + (.[2] | left(6)) + (.[3:6] | map(right(10)) | add) + (.[6] | right(13));

heading, "", (cells | line), "", footnotes
