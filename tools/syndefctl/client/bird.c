// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>

#include "client/bird.h"

#define TIMEOUT_S	20
#define CODE_LEN	4

/* A reply's last line has a code and a space. Codes from 8000 on are errors. */
static struct words read_reply(FILE *bird)
{
	struct words error = words("it did not answer");
	char *line = NULL;
	size_t room;

	while (getline(&line, &room, bird) > 0) {
		if (strspn(line, "0123456789") != CODE_LEN || line[CODE_LEN] != ' ')
			continue;
		*strchrnul(line, '\n') = '\0';
		error = words("%s", *line >= '8' ? line + CODE_LEN + 1 : "");
		break;
	}
	free(line);
	return error;
}

static struct words converse(FILE *bird, const char *command)
{
	struct words error = read_reply(bird), line = words("%s\n", command);

	if (*error.text)
		return error;
	if (send(fileno(bird), line.text, strlen(line.text), MSG_NOSIGNAL) < 0)
		return words("%m");
	return read_reply(bird);
}

struct words bird_command(const char *path, const char *command)
{
	const struct timeval limit = { .tv_sec = TIMEOUT_S };
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = { AF_UNIX };
	struct words error;
	FILE *bird;

	if (fd < 0)
		return words("%m");
	bird = must(fdopen(fd, "r"));
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
	if (snprintf(address.sun_path, sizeof(address.sun_path), "%s", path) >=
	    (int)sizeof(address.sun_path))
		error = words("the path is too long");
	else if (connect(fd, (struct sockaddr *)&address, sizeof(address)))
		error = words("%m");
	else
		error = converse(bird, command);
	fclose(bird);
	return error;
}
