/*
 * token_login.c
 *		Lets the endpoint log in for a person whose OAuth token it has verified.
 *
 * Such a login has no password.  It matches a line "peer map=mcp_endpoint" in
 * pg_hba.conf, and brings the token's claims as a setting in its startup
 * packet.  Peer authentication proves only the OS user, so the hook here
 * narrows that line to the endpoint's own process, and keeps token logins
 * away from every other line.
 */
#include "postgres.h"

#include <sys/socket.h>

#include "access/parallel.h"
#include "libpq/auth.h"
#include "mb/pg_wchar.h"
#include "mcp_endpoint.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#define CLAIMS_SETTING "mcp_endpoint.claims"

static char *claims;			/* NULL but in a token login */
static bool is_token_login;
static ClientAuthentication_hook_type next_hook;

static bool
brings_claims(Port *port)
{
	/* Names and values alternate. */
	for (int i = 0; i < list_length(port->guc_options); i += 2)
		if (strcmp(list_nth(port->guc_options, i), CLAIMS_SETTING) == 0)
			return true;
	return false;
}

static bool
comes_from_endpoint(Port *port)
{
	struct ucred peer;
	socklen_t	size = sizeof(peer);

	/* A process in another PID namespace shows as 0, and so does no endpoint. */
	return getsockopt(port->sock, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
		peer.pid != 0 && peer.pid == mcp_endpoint_pid();
}

/* gosrc/pg/token.go adds a hint to this function's errors that have none. */
static void
check_login(Port *port, int status)
{
	HbaLine    *line = port->hba;
	bool		token_line = line->auth_method == uaPeer && line->usermap && strcmp(line->usermap, "mcp_endpoint") == 0;
	Oid			role;

	if (next_hook)
		next_hook(port, status);

	if (!brings_claims(port) || !comes_from_endpoint(port))
	{
		if (token_line)
			ereport(FATAL, errcode(ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION),
					errmsg("role \"%s\" can log in only with a token, through mcp_endpoint", port->user_name),
					errhint("This holds for every member of aidb_oauth, also through another role. "
							"For a password login, revoke that membership, or give the role a line higher up in pg_hba.conf."));
		return;
	}

	role = get_role_oid(port->user_name, true);
	if (superuser_arg(role))
		ereport(FATAL, errcode(ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION),
				errmsg("a token cannot log in as superuser \"%s\"", port->user_name),
				errhint("Use a role that is not a superuser."));

	/* Any "peer" or "trust" line may admit this OS user, and ours may be written for "all". */
	if (!token_line || !is_member_of_role_nosuper(role, get_role_oid("aidb_oauth", true)))
		ereport(FATAL, errcode(ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION),
				errmsg("a token cannot log in as role \"%s\"", port->user_name));

	/* Otherwise pg_ident.conf lacks the role, and Postgres refuses next. */
	is_token_login = status == STATUS_OK;
}

/* PGC_BACKEND rules out SET.  This rules out PGOPTIONS and the configuration files. */
static bool
check_claims(char **value, void **extra, GucSource source)
{
	return *value == NULL || is_token_login || InitializingParallelWorker;
}

void
mcp_allow_token_logins(void)
{
	DefineCustomStringVariable(CLAIMS_SETTING, "Verified claims of the session's token.", NULL, &claims, NULL, PGC_BACKEND,
							   GUC_NO_SHOW_ALL | GUC_NOT_IN_SAMPLE | GUC_DISALLOW_IN_FILE, check_claims, NULL, NULL);
	next_hook = ClientAuthentication_hook;
	ClientAuthentication_hook = check_login;
}

PG_FUNCTION_INFO_V1(mcp_claims);

/*
 * aidb.claims() reads the variable, and not the setting: where the library is
 * not preloaded, anyone can make up a setting of that name.
 */
Datum
mcp_claims(PG_FUNCTION_ARGS)
{
	static Datum parsed;		/* once, as a policy asks for every row */

	if (claims == NULL)
		PG_RETURN_NULL();
	if (parsed == 0)
	{
		Datum		fresh = DirectFunctionCall1(jsonb_in, CStringGetDatum(pg_any_to_server(claims, strlen(claims), PG_UTF8)));
		MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

		parsed = datumCopy(fresh, false, -1);
		MemoryContextSwitchTo(caller);
	}
	return parsed;
}
