/*
 * settings.c
 *		The edb.endpoints_mcp_* settings.  Go interprets nearly all of them.
 *
 * The "edb" prefix is not reserved, because other extensions use it too.
 */
#include "postgres.h"

#include <limits.h>

#include "mcp_endpoint.h"
#include "utils/guc.h"
#include "utils/json.h"

bool		mcp_enabled;
int			mcp_restart_max;
int			mcp_restart_window_secs;

typedef struct Setting
{
	enum { BOOLEAN, INTEGER, STRING, CHOICE } type;
	const char *name;
	const char *description;
	int			flags;
	const char *text;			/* the default of a STRING */
	int			number;			/* the default of any other type */
	int			min;
	int			max;
	void	   *variable;		/* only for the settings that C reads */
	const struct config_enum_entry *choices;
} Setting;

static const struct config_enum_entry log_calls_choices[] = {
	{"none", 0, false}, {"errors", 1, false}, {"all", 2, false}, {NULL, 0, false}
};

static const struct config_enum_entry connect_via_choices[] = {
	{"auto", 0, false}, {"socket", 1, false}, {"tcp", 2, false}, {NULL, 0, false}
};

static const Setting settings[] = {
	{BOOLEAN, "enabled", "Serves MCP requests.", .number = true, .variable = &mcp_enabled},
	{STRING, "host", "Address to listen on. Any but loopback needs TLS.", .text = "127.0.0.1"},
	{INTEGER, "port", "TCP port to listen on.", .number = 8765, .min = 1, .max = 65535},
	{STRING, "tls_cert", "PEM file with the TLS certificate chain.", .text = ""},
	{STRING, "tls_key", "PEM file with the TLS private key.", GUC_SUPERUSER_ONLY, ""},
	{STRING, "database", "Databases to serve. The first answers at /mcp.", GUC_LIST_INPUT, "postgres"},
	{CHOICE, "connect_via", "How calls reach this server: by its Unix socket or by loopback TCP.",
	.choices = connect_via_choices},
	{STRING, "toolsets", "Groups of built-in tools to offer.", GUC_LIST_INPUT,
	"query, schema, semantic, materialize, diagnostics"},
	{STRING, "allowed_origins", "Origins to accept besides loopback.", GUC_LIST_INPUT, ""},
	{INTEGER, "call_timeout", "Longest time that a call may take.", GUC_UNIT_MS,
	.number = 30 * 1000, .min = 1, .max = INT_MAX},
	{INTEGER, "max_rows", "Most rows in one result.", .number = 10000, .min = 1, .max = INT_MAX},
	{INTEGER, "max_result_bytes", "Largest result, measured as JSON.", GUC_UNIT_BYTE,
	.number = 10 * 1024 * 1024, .min = 1, .max = 64 * 1024 * 1024},
	{INTEGER, "max_connections", "Most calls that hold a connection at once.",
	.number = 32, .min = 1, .max = 10000},
	{BOOLEAN, "reuse_connections", "Lets a connection serve later calls of the same login.", .number = false},
	{INTEGER, "login_failures_per_minute", "Wrong passwords allowed per address and role. 0 sets no limit.",
	.number = 30, .max = INT_MAX},
	{STRING, "import_dir", "Directory that materialize may read files from.", GUC_SUPERUSER_ONLY, ""},
	{STRING, "import_urls", "URLs that materialize may fetch from.", GUC_SUPERUSER_ONLY | GUC_LIST_INPUT, ""},
	{INTEGER, "import_max_bytes", "Largest file that materialize may read.", GUC_UNIT_KB,
	.number = 1024 * 1024, .min = 1, .max = INT_MAX},
	{INTEGER, "import_timeout", "Longest time that materialize or refresh_table may take.", GUC_UNIT_MS,
	.number = 10 * 60 * 1000, .min = 1, .max = INT_MAX},
	{CHOICE, "log_calls", "Calls that get an audit line in the server log.", .number = 1, .choices = log_calls_choices},
	{INTEGER, "restart_max", "Restarts of the endpoint allowed within the restart window.",
	.number = 5, .max = MCP_RESTART_LIMIT, .variable = &mcp_restart_max},
	{INTEGER, "restart_window_secs", "Seconds for which a restart counts against the limit.",
	.number = 60, .min = 1, .max = INT_MAX, .variable = &mcp_restart_window_secs},
};

/* What Go needs to know to connect back to this server. */
static const char *const server_settings[] = {
	"port", "unix_socket_directories", "listen_addresses", "max_connections", "superuser_reserved_connections",
#if PG_VERSION_NUM >= 160000
	"reserved_connections",
#endif
};

void
mcp_define_settings(void)
{
	static union { bool boolean; int number; char *text; } values[lengthof(settings)];

	for (size_t i = 0; i < lengthof(settings); i++)
	{
		const Setting *s = &settings[i];
		char	   *name = psprintf(MCP_SETTING_PREFIX "%s", s->name);
		void	   *variable = s->variable ? s->variable : &values[i];

		if (s->type == BOOLEAN)
			DefineCustomBoolVariable(name, s->description, NULL, variable, s->number,
									 PGC_SIGHUP, s->flags, NULL, NULL, NULL);
		else if (s->type == INTEGER)
			DefineCustomIntVariable(name, s->description, NULL, variable, s->number, s->min, s->max,
									PGC_SIGHUP, s->flags, NULL, NULL, NULL);
		else if (s->type == STRING)
			DefineCustomStringVariable(name, s->description, NULL, variable, s->text,
									   PGC_SIGHUP, s->flags, NULL, NULL, NULL);
		else
			DefineCustomEnumVariable(name, s->description, NULL, variable, s->number, s->choices,
									 PGC_SIGHUP, s->flags, NULL, NULL, NULL);
		pfree(name);
	}
}

/* Appends the current values as one line of JSON: an object of strings. */
void
mcp_append_settings(StringInfo line)
{
	char		name[NAMEDATALEN];

	for (size_t i = 0; i < lengthof(settings); i++)
	{
		snprintf(name, sizeof(name), MCP_SETTING_PREFIX "%s", settings[i].name);
		appendStringInfo(line, "%c\"%s\":", i == 0 ? '{' : ',', settings[i].name);
		escape_json(line, GetConfigOption(name, false, false));
	}
	for (size_t i = 0; i < lengthof(server_settings); i++)
	{
		appendStringInfo(line, ",\"postgres.%s\":", server_settings[i]);
		escape_json(line, GetConfigOption(server_settings[i], false, false));
	}
	appendStringInfoString(line, "}\n");
}
