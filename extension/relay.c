/*
 * relay.c
 *		Turns the child's output into log messages and state changes.
 *
 * The Go code writes lines that start with an @word.  Anything else is from
 * its runtime, such as a stack dump, and is rationed.
 */
#include "postgres.h"

#include <sys/socket.h>

#include "mcp_endpoint.h"
#include "utils/timestamp.h"

#define RATION_PERIOD_MS 10000
#define RATION_BYTES (128 * 1024)
#define LOG_PREFIX_BYTES 100	/* about what the log adds to a line */

static char line[8192 + 1];
static size_t line_length;

static TimestampTz ration_start;
static size_t ration_used;
static long dropped_lines;

/* Once the ration's period is over, logs how many lines were dropped and starts a new period. */
void
mcp_report_dropped_lines(bool exiting)
{
	if (!exiting && !TimestampDifferenceExceeds(ration_start, GetCurrentTimestamp(), RATION_PERIOD_MS))
		return;
	if (dropped_lines > 0)
		ereport(LOG, errmsg("mcp_endpoint: dropped %ld lines of runtime output", dropped_lines));
	ration_start = GetCurrentTimestamp();
	ration_used = dropped_lines = 0;
}

static const char *
text_after(const char *word)
{
	return strncmp(line, word, strlen(word)) == 0 ? line + strlen(word) : NULL;
}

static void
finish_line(void)
{
	const char *text;

	line[line_length] = '\0';
	if ((text = text_after("@log ")))
		ereport(LOG, errmsg_internal("%s", text));
	else if ((text = text_after("@warning ")))
		ereport(WARNING, errmsg("mcp_endpoint: %s", text));
	else if ((text = text_after("@serving ")))
	{
		if (mcp_set_state(true, text))
			ereport(LOG, errmsg("mcp_endpoint: serving %s", text));
	}
	else if ((text = text_after("@idle ")))
	{
		ereport(WARNING, errmsg("mcp_endpoint: idle until the next reload: %s", text));
		mcp_set_state(false, text);
	}
	else if (strcmp(line, "@off") == 0)
	{
		if (mcp_set_state(false, MCP_DISABLED_REASON))
			ereport(LOG, errmsg("mcp_endpoint: %s", MCP_DISABLED_REASON));
	}
	else if ((ration_used += line_length + LOG_PREFIX_BYTES) <= RATION_BYTES)
		ereport(LOG, errmsg("mcp_endpoint runtime: %s", line));
	else
		dropped_lines++;
	line_length = 0;
}

/* Reads only once, so that a flood cannot starve signals.  Returns what recv returned. */
ssize_t
mcp_relay(int channel)
{
	char		input[16384];
	ssize_t		length = recv(channel, input, sizeof(input), MSG_DONTWAIT);

	for (ssize_t i = 0; i < length; i++)
	{
		char		c = input[i] == '\t' ? ' ' : input[i];

		if (c == '\n')
			finish_line();
		else if (line_length < sizeof(line) - 1)
			line[line_length++] = c >= ' ' && c <= '~' ? c : '?';
	}
	return length;
}

/* Relays the output that a child left unread when it exited. */
void
mcp_relay_rest(int channel)
{
	while (mcp_relay(channel) > 0)
		continue;
	if (line_length > 0)
		finish_line();
}
