// SPDX-License-Identifier: GPL-2.0
/* The peers' names and addresses, from the command line and from host files. */

#include <ctype.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "storm.h"

#define MAX_HOSTS	4096
#define MAX_NAMES	1000000L	/* a batch system repeats each for every core */
#define BLANKS		" \t\r\n"
#define BYTE_ORDER_MARK	"\xef\xbb\xbf"

struct host *hosts;
long nr_hosts;

static void add_name(const char *name, const char *origin)
{
	static long nr_names;
	const char *c;
	long i;

	if (++nr_names > MAX_NAMES)
		fatal("%s: there are more than %ld names", origin, MAX_NAMES);
	for (c = name; *c; c++)
		if (!isalnum((unsigned char)*c) && !strchr(".-_:%", *c))
			fatal("%s: '%s' is no host name or address", origin, name);
	for (i = nr_hosts; i--;)
		if (!strcmp(hosts[i].name, name))
			return;
	if (nr_hosts == MAX_HOSTS)
		fatal("%s: there are more than %d hosts", origin, MAX_HOSTS);

	hosts = must_have(reallocarray(hosts, nr_hosts + 1, sizeof(*hosts)));
	hosts[nr_hosts++] = (struct host) {
		must_have(strdup(name)), must_have(strdup(origin)), {}
	};
}

/* Add the names that "node[01-04,7]-ib" stands for. */
static void expand(const char *pattern, const char *origin)
{
	const char *open = strchr(pattern, '['), *suffix, *range;
	char name[NI_MAXHOST], *end;
	long n, last;
	int width;

	if (!open) {
		add_name(pattern, origin);
		return;
	}

	suffix = strchr(open, ']');
	for (range = open + 1; suffix && isdigit(*range); range = end + 1) {
		n = strtol(range, &end, 10);
		width = end - range;
		last = *end == '-' && isdigit(end[1]) ? strtol(end + 1, &end, 10) : n;
		if (last < n || last >= MAX_NAMES || (*end != ',' && end != suffix))
			break;
		for (; n <= last; n++) {
			snprintf(name, sizeof(name), "%.*s%0*ld%s",
				 (int)(open - pattern), pattern, width, n, suffix + 1);
			expand(name, origin);
		}
		if (end == suffix)
			return;
	}
	fatal("%s: '%s' has a bad range; write it as node[01-04,07]", origin, pattern);
}

/* Drop what launchers allow around a name: "user@" and MPICH's ":4". */
static void add_item(char *item, const char *origin)
{
	char *name = strchr(item, '@') ? strchr(item, '@') + 1 : item;
	char *colon = strchr(name, ':');

	if (colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")])
		*colon = '\0';
	if (*name)
		expand(name, origin);
}

/* Add each host of a list with commas. */
void add_hosts(const char *list, const char *origin)
{
	char *copy = must_have(strdup(list)), *item = copy, *c;
	bool in_range = false;

	for (c = copy; *c; c++) {
		in_range = *c == '[' || (in_range && *c != ']');
		if (*c != ',' || in_range)
			continue;
		*c = '\0';
		add_item(item, origin);
		item = c + 1;
	}
	add_item(item, origin);
	free(copy);
}

static void add_line(char *line, const char *origin)
{
	char *word, *rest;

	line[strcspn(line, "#")] = '\0';
	for (word = strtok_r(line, BLANKS, &rest); word; word = strtok_r(NULL, BLANKS, &rest)) {
		/* Settings such as "slots=4" or "slots = 4" end the names. */
		if (strchr(word, '=') || rest[strspn(rest, BLANKS)] == '=')
			break;
		if (!word[strspn(word, "0123456789")])
			fatal("%s: '%s' is a number, not a host", origin, word);
		add_hosts(word, origin);
	}
}

void add_host_file(const char *path)
{
	FILE *file = fopen(path, "r");
	char *line = NULL, origin[200];
	long number = 0;
	ssize_t length;
	size_t size;

	if (!file)
		fatal("cannot open the host file %s: %m", path);
	while ((length = getline(&line, &size, file)) > 0) {
		snprintf(origin, sizeof(origin), "%s, line %ld", path, ++number);
		if (strlen(line) != (size_t)length)
			fatal("%s: this is not plain text; save it as UTF-8", origin);
		add_line(line + (strncmp(line, BYTE_ORDER_MARK, 3) ? 0 : 3), origin);
	}
	if (ferror(file))
		fatal("cannot read the host file %s: %m", path);
	if (!nr_hosts)
		fatal("the host file %s names no host", path);
	free(line);
	fclose(file);
}

void resolve(const char *name, const char *origin, int family,
	     struct sockaddr_storage *addr)
{
	struct addrinfo hints = { .ai_family = family }, *info;
	int err = getaddrinfo(name, NULL, &hints, &info);

	if (err)
		fatal("%s: cannot use the address '%s': %s", origin, name,
		      gai_strerror(err));
	memcpy(addr, info->ai_addr, info->ai_addrlen);
	freeaddrinfo(info);
}

/* Of two names for one address, the first stays. */
void resolve_hosts(int family)
{
	struct host *host, *other, *end = hosts;

	for (host = hosts; host < hosts + nr_hosts; host++) {
		resolve(host->name, host->origin, family, &host->addr);
		/* A node connects from its own address in the list. */
		if (opt.job)
			family = host->addr.ss_family;
		for (other = hosts; other < end; other++)
			if (!memcmp(&other->addr, &host->addr, sizeof(host->addr)))
				break;
		if (other == end)
			*end++ = *host;
	}
	nr_hosts = end - hosts;
}

struct sockaddr *with_port(struct sockaddr_storage *addr, long port)
{
	if (addr->ss_family == AF_INET6)
		((struct sockaddr_in6 *)addr)->sin6_port = htons(port);
	else
		((struct sockaddr_in *)addr)->sin_port = htons(port);
	return (struct sockaddr *)addr;
}
