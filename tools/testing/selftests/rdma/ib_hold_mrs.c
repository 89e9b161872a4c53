// SPDX-License-Identifier: GPL-2.0
/*
 * ib_hold_mrs DEVICE SPARE
 *
 * Take all the MRs that the device has left, give back SPARE of them, print how
 * many there were, and hold the rest until killed.
 */

#include <stdio.h>
#include <stdlib.h>

#include "verbs.h"

int main(int argc, char **argv)
{
	struct ibv_device_attr attr;
	struct ibv_mr **mrs;
	static char byte;
	int count, spare;

	if (argc != 3)
		errx(2, "usage: ib_hold_mrs DEVICE SPARE");
	open_device(argv[1]);
	spare = atoi(argv[2]);
	if (ibv_query_device(pd->context, &attr))
		errx(1, "cannot query the device");
	mrs = calloc(attr.max_mr + 1, sizeof(*mrs));
	if (!mrs)
		err(1, "memory");

	for (count = 0; count <= attr.max_mr; count++) {
		mrs[count] = ibv_reg_mr(pd, &byte, 1, 0);
		if (!mrs[count])
			break;
	}
	if (count > attr.max_mr || count < spare)
		errx(1, "got %d MRs of a device that has %d", count, attr.max_mr);
	while (spare-- > 0)
		if (ibv_dereg_mr(mrs[spare]))
			errx(1, "cannot give an MR back");

	printf("%d\n", count);
	fflush(stdout);
	pause();
	return 0;
}
