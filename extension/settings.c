/*
 * settings.c
 *		The edb.endpoints_mcp_* settings.  Go interprets nearly all of them.
 *
 * The "edb" prefix is not reserved, because other extensions use it too.
 */
#include "postgres.h"

#include <limits.h>

#include "common/string.h"
#include "mcp_endpoint.h"
#include "utils/guc.h"
#include "utils/json.h"

bool		mcp_enabled;
int			mcp_restart_max;
int			mcp_restart_window_secs;

/*
 * Marks a setting that a superuser can set for one role or database.  Postgres
 * reports it at login, so Go learns a role's policy without a query.
 */
#define POLICY GUC_REPORT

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
	{"none", 0, false}, {"errors", 1, false}, {"writes", 2, false}, {"all", 3, false}, {NULL, 0, false}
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
	"query, schema, semantic, materialize, diagnostics, transactions"},
	{STRING, "allowed_origins", "Origins to accept besides loopback.", GUC_LIST_INPUT, ""},
	{STRING, "trusted_proxies", "Addresses whose X-Forwarded-For header is believed.", GUC_LIST_INPUT, ""},
	{STRING, "metrics_addr", "Host and port at which to serve /metrics. Empty turns that off.", .text = ""},
	{INTEGER, "max_connections", "Most calls that hold a connection at once.",
	.number = 32, .min = 1, .max = 10000},
	{BOOLEAN, "reuse_connections", "Lets a connection serve later calls of the same login.", .number = false},
	{INTEGER, "login_failures_per_minute", "Wrong passwords allowed per address and role. 0 sets no limit.",
	.number = 30, .max = INT_MAX},
	{INTEGER, "export_space", "Most disk space for saved files, all together.", GUC_UNIT_KB,
	.number = 1024 * 1024, .min = 1, .max = INT_MAX},
	{STRING, "public_url", "Start of download links. Empty takes what the caller used.", .text = ""},
	{STRING, "import_dir", "Directory that materialize may read files from.", GUC_SUPERUSER_ONLY, ""},
	{STRING, "import_urls", "URLs that materialize may fetch from.", GUC_SUPERUSER_ONLY | GUC_LIST_INPUT, ""},
	{INTEGER, "import_max_bytes", "Largest file that materialize may read.", GUC_UNIT_KB,
	.number = 1024 * 1024, .min = 1, .max = INT_MAX},
	{INTEGER, "import_timeout", "Longest time that materialize or refresh_table may take.", GUC_UNIT_MS,
	.number = 10 * 60 * 1000, .min = 1, .max = INT_MAX},
	{INTEGER, "restart_max", "Restarts of the endpoint allowed within the restart window.",
	.number = 5, .max = MCP_RESTART_LIMIT, .variable = &mcp_restart_max},
	{INTEGER, "restart_window_secs", "Seconds for which a restart counts against the limit.",
	.number = 60, .min = 1, .max = INT_MAX, .variable = &mcp_restart_window_secs},

	{STRING, "oauth_issuer", "Issuer URL of the identity provider. Empty turns OAuth off.", .text = ""},
	{STRING, "oauth_resource_url", "Public URL of /mcp.", .text = ""},
	{STRING, "oauth_audience", "Audience that a token must have. Empty means the resource URL.", .text = ""},
	{STRING, "oauth_scopes", "Scopes that a token must have.", GUC_LIST_INPUT, ""},
	{STRING, "oauth_role_claim", "Claim that picks a token's role. Empty keeps OAuth off.", .text = ""},
	{STRING, "oauth_roles", "Pairs of value=role for that claim. Empty takes its value as the role.", GUC_LIST_INPUT, ""},
	{STRING, "oauth_claims", "Claims that SQL may read with aidb.claims().", GUC_LIST_INPUT, "sub"},

	{STRING, "tools", "Tools and toolsets that a role is offered.", POLICY | GUC_LIST_INPUT, "*"},
	{INTEGER, "call_timeout", "Longest time that a call may take.", POLICY | GUC_UNIT_MS,
	.number = 30 * 1000, .min = 1, .max = INT_MAX},
	{INTEGER, "max_rows", "Most rows in one result.", POLICY, .number = 10000, .min = 1, .max = INT_MAX},
	{INTEGER, "max_result_bytes", "Largest result, measured as JSON.", POLICY | GUC_UNIT_BYTE,
	.number = 10 * 1024 * 1024, .min = 1, .max = 64 * 1024 * 1024},
	{INTEGER, "reply_budget", "Size to which exploring tools shorten a reply. 0 sets none.", POLICY | GUC_UNIT_BYTE,
	.max = 64 * 1024 * 1024},
	{INTEGER, "export_max_bytes", "Largest file that a call may save. 0 turns save_as off.", POLICY | GUC_UNIT_KB, .max = INT_MAX},
	{INTEGER, "max_rows_changed", "Most rows that a call may insert, update and delete. -1 sets no limit.", POLICY,
	.number = -1, .min = -1, .max = INT_MAX},
	{BOOLEAN, "allow_ddl", "Lets a call change the system catalogs.", POLICY, .number = true},
	{BOOLEAN, "confirm_changes", "Asks the person about a call that changes more than it may.", POLICY, .number = false},
	{INTEGER, "ddl_lock_timeout", "Longest time that a schema change waits for a lock. 0 sets no limit.", POLICY | GUC_UNIT_MS,
	.number = 2 * 1000, .max = INT_MAX},
	{INTEGER, "calls_per_minute", "Most calls of one role in a minute. 0 sets no limit.", POLICY, .max = INT_MAX},
	{STRING, "allowed_addresses", "Client addresses that a role may call from. Empty allows any.", POLICY | GUC_LIST_INPUT, ""},
	{CHOICE, "log_calls", "Calls that get an audit line in the server log.", POLICY, .number = 1, .choices = log_calls_choices},
	{BOOLEAN, "log_sql", "Puts a call's SQL or arguments in its audit line.", POLICY, .number = false},
};

/* What Go needs to know to connect back to this server. */
static const char *const server_settings[] = {
	"port", "unix_socket_directories", "listen_addresses", "max_connections", "superuser_reserved_connections",
#if PG_VERSION_NUM >= 160000
	"reserved_connections",
#endif
};

/* A reported value goes to every client, and only ASCII exists in every encoding. */
static bool
check_ascii(char **value, void **extra, GucSource source)
{
	GUC_check_errdetail("Only ASCII characters are allowed.");
	return pg_is_ascii(*value);
}

void
mcp_define_settings(void)
{
	static union { bool boolean; int number; char *text; } values[lengthof(settings)];

	for (size_t i = 0; i < lengthof(settings); i++)
	{
		const Setting *s = &settings[i];
		char	   *name = psprintf(MCP_SETTING_PREFIX "%s", s->name);
		void	   *variable = s->variable ? s->variable : &values[i];
		GucContext	context = s->flags & POLICY ? PGC_SUSET : PGC_SIGHUP;

		if (s->type == BOOLEAN)
			DefineCustomBoolVariable(name, s->description, NULL, variable, s->number,
									 context, s->flags, NULL, NULL, NULL);
		else if (s->type == INTEGER)
			DefineCustomIntVariable(name, s->description, NULL, variable, s->number, s->min, s->max,
									context, s->flags, NULL, NULL, NULL);
		else if (s->type == STRING)
			DefineCustomStringVariable(name, s->description, NULL, variable, s->text,
									   context, s->flags, s->flags & POLICY ? check_ascii : NULL, NULL, NULL);
		else
			DefineCustomEnumVariable(name, s->description, NULL, variable, s->number, s->choices,
									 context, s->flags, NULL, NULL, NULL);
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
