// SPDX-License-Identifier: GPL-2.0
/* The heat map: a character for the connections from each client to each peer. */

#include <stdio.h>

#include "storm.h"

#define MAX_COLUMNS	80
#define LABEL		"%-16.16s "

/* In the order in which they win, where one character stands for several cells */
static const char marks[] = " 0123456789?xX";
enum { BLANK, FASTEST, SLOWEST = FASTEST + 9, UNKNOWN, SOME_LOST, ALL_LOST };

static const struct summary *summary;
static uint64_t fastest = UINT64_MAX;

/* When all connect to one server, its clients make a single row. */
static bool is_square(void)
{
	return opt.job && opt.mode != MODE_RECONNECT;
}

static const struct cell *cell_at(long row, long column)
{
	if (opt.job && !is_square())
		return &summary->cells[column * nr_hosts];
	return &summary->cells[row * nr_hosts + column];
}

static int mark_at(long row, long column)
{
	const struct cell *cell = cell_at(row, column);
	int mark = FASTEST;
	uint64_t ratio;

	if (opt.job && row == column)
		return BLANK;
	if (cell->lost)
		return cell->up ? SOME_LOST : ALL_LOST;
	if (!cell->up)
		return UNKNOWN;
	for (ratio = cell->p50_ns / fastest; ratio > 1 && mark < SLOWEST; ratio /= 2)
		mark++;
	return mark;
}

static void print_row(long first, long rows, long step)
{
	long start, row, column;
	int worst;

	printf(LABEL, is_square() ? hosts[first].name : "");
	for (start = 0; start < nr_hosts; start += step) {
		worst = BLANK;
		for (row = first; row < first + step && row < rows; row++)
			for (column = start; column < start + step && column < nr_hosts; column++)
				if (mark_at(row, column) > worst)
					worst = mark_at(row, column);
		putchar(marks[worst]);
	}
	putchar('\n');
}

static void print_text(long rows)
{
	long step = (nr_hosts + MAX_COLUMNS - 1) / MAX_COLUMNS, row, column;

	for (row = 0; row < rows; row++)
		for (column = 0; column < nr_hosts; column++)
			if (cell_at(row, column)->up && cell_at(row, column)->p50_ns < fastest)
				fastest = cell_at(row, column)->p50_ns ?: 1;
	if (fastest == UINT64_MAX)
		return;

	printf("\nMedian times, with a column for each host in the order of the list.\n");
	if (is_square())
		printf("Each row has the connections that one node made.\n");
	printf("0 is from %.3f ms on, and each further digit doubles that.\n", to_ms(fastest));
	printf("x: some failed, X: all failed, ?: no result.\n");
	if (step > 1)
		printf("Each character shows the worst of %ld hosts.\n", step);
	printf(LABEL, "");
	for (column = 0; column < nr_hosts; column += 10 * step)
		printf(column + 10 * step < nr_hosts ? "%-10ld" : "%ld\n", column);
	for (row = 0; row < rows; row += step)
		print_row(row, rows, step);
	putchar('\n');
}

static void print_json(long rows)
{
	long row, column;

	printf("\"heat_map_ms\": [");
	for (row = 0; row < rows; row++) {
		printf(row ? ", [" : "[");
		for (column = 0; column < nr_hosts; column++) {
			if (cell_at(row, column)->up)
				printf("%.3f", to_ms(cell_at(row, column)->p50_ns));
			else
				printf("null");
			printf(column + 1 < nr_hosts ? ", " : "]");
		}
	}
	printf("], ");
}

void print_heat_map(const struct summary *s)
{
	long rows = is_square() ? nr_hosts : 1;

	summary = s;
	if (opt.json)
		print_json(rows);
	else if (nr_hosts > 1)
		print_text(rows);
}
