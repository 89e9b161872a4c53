// SPDX-License-Identifier: GPL-2.0
/*
 * cm_resolver SOURCE DESTINATION: threads resolve an address and destroy the ID,
 * again and again, until the source's device is gone.
 */

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "cm_ucma.h"

#define THREADS	24

static uint32_t source, destination;
static atomic_uint resolves;

static void *resolve(void *unused)
{
	struct rdma_ucm_resolve_ip in = { .timeout_ms = 300 };
	int error, fd = ucma_open();

	/* The removal is to interrupt these threads anywhere. */
	if (nice(15) < 0)
		err(2, "nice");
	put_sockaddr(&in.src_addr, source, 0);
	put_sockaddr(&in.dst_addr, destination, 0);
	do {
		in.id = ucma_create(fd, 1);
		error = UCMA_TRY(fd, RESOLVE_IP, &in);
		ucma_must("the destroy", ucma_destroy(fd, in.id));
		if (!error && ++resolves == 2 * THREADS)
			fputs("resolving\n", stderr);
	} while (!error);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];

	if (argc != 3)
		errx(2, "give a source and a destination");
	source = ntohl(inet_addr(argv[1]));
	destination = ntohl(inet_addr(argv[2]));
	for (int i = 0; i < THREADS; i++)
		ucma_must("pthread_create", pthread_create(&threads[i], NULL, resolve, NULL));
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
