// SPDX-License-Identifier: GPL-2.0
/*
 * The capture: pcapng with an interface for each port. Each packet is in an ERF
 * record, as in the captures of hardware, which every Wireshark reads.
 */

#include <endian.h>
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "switch.h"

enum { BLOCK_INTERFACE = 1, BLOCK_PACKET = 6, BLOCK_SECTION = 0x0a0d0d0a };

#define OPTION_NAME	2
#define LINKTYPE_ERF	197
#define ERF_INFINIBAND	21
#define ERF_VARIABLE	4
/* Wireshark expects one. The cables have none, so it is written as 0. */
#define VCRC_LEN	2

static const char *file_name;
static FILE *file;

/* A block has a fixed part, @length bytes of data, and @zeroes. */
static void write_block(uint32_t type, const void *fixed, size_t size, const void *data,
			size_t length, size_t zeroes)
{
	uint32_t total;

	zeroes += -(size + length + zeroes) % 4;
	total = 12 + size + length + zeroes;
	fwrite(&type, 4, 1, file);
	fwrite(&total, 4, 1, file);
	fwrite(fixed, size, 1, file);
	fwrite(data, length, 1, file);
	fwrite((uint8_t[8]) {}, zeroes, 1, file);
	fwrite(&total, 4, 1, file);
}

static void describe_port(const char *name)
{
	struct {
		uint16_t link_type, reserved;
		uint32_t snap_length;
		uint16_t option, length;
	} interface = { LINKTYPE_ERF, 0, 0, OPTION_NAME, strlen(name) };

	/* The zeroes end the options. */
	write_block(BLOCK_INTERFACE, &interface, sizeof(interface), name, strlen(name), 4);
}

void capture_open(const char *path, char **names)
{
	struct {
		uint32_t magic;
		uint16_t major, minor;
		int64_t length;
	} section = { 0x1a2b3c4d, 1, 0, -1 };

	file_name = path;
	file = fopen(path, "w");
	if (!file)
		err(2, "%s", path);

	write_block(BLOCK_SECTION, &section, sizeof(section), "", 0, 0);
	describe_port("port 0");
	for (struct port *port = sw.ports + 1; port <= sw.ports + sw.nr_ports; port++)
		describe_port(names[port->number - 1]);
	if (fflush(file))
		err(2, "%s", path);
}

void capture(const struct port *port, const uint8_t *packet, size_t length)
{
	struct {
		uint32_t interface, time_high, time_low, captured, original;
		uint32_t fraction, seconds;	/* the ERF header starts here */
		uint8_t type, flags;
		uint16_t record, losses, wire;
	} head;
	struct timespec now;
	uint64_t us;
	size_t size;

	if (!file)
		return;

	clock_gettime(CLOCK_REALTIME, &now);
	us = now.tv_sec * 1000000ULL + now.tv_nsec / 1000;
	size = 16 + length + VCRC_LEN;
	head = (typeof(head)) {
		port->number, us >> 32, us, size, size,
		htole32(((uint64_t)now.tv_nsec << 32) / 1000000000), htole32(now.tv_sec),
		ERF_INFINIBAND, ERF_VARIABLE, htobe16(size), 0, htobe16(length + VCRC_LEN),
	};
	write_block(BLOCK_PACKET, &head, sizeof(head), packet, length, VCRC_LEN);
}

/* An error ends the capture, but not the switch. Returns false if that has happened. */
bool capture_flush(void)
{
	if (file && (fflush(file) || ferror(file))) {
		warn("the capture ends here: %s", file_name);
		fclose(file);
		file = NULL;
	}
	return file || !file_name;
}
