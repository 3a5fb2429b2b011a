/*
 * standalone.c
 *		Tells a login of the endpoint's whether it must look for a stored policy.
 *
 * In a database that "mcp-endpoint install" has set up, a role's policy is a
 * row.  The endpoint asks by sending mcp_endpoint.standalone = on, and Postgres
 * reports the answer in that setting.  So other databases cost no query.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "commands/extension.h"
#include "mcp_endpoint.h"
#include "miscadmin.h"
#include "utils/guc.h"

static bool standalone;

static bool
answer_standalone(bool *value, void **extra, GucSource source)
{
	if (*value && IsTransactionState() && OidIsValid(MyDatabaseId))
		*value = OidIsValid(get_namespace_oid("aidb_private", true)) && !OidIsValid(get_extension_oid("mcp_endpoint", true));
	return true;
}

void
mcp_define_standalone(void)
{
	DefineCustomBoolVariable("mcp_endpoint.standalone", "Set by the endpoint for its own sessions.", NULL,
							 &standalone, false, PGC_BACKEND, GUC_REPORT | GUC_NO_SHOW_ALL | GUC_NOT_IN_SAMPLE | GUC_DISALLOW_IN_FILE,
							 answer_standalone, NULL, NULL);
}
