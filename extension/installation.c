/*
 * installation.c
 *		Tells a login of the endpoint's how schema aidb was installed.
 *
 * The endpoint asks by sending mcp_endpoint.installation = on, and Postgres
 * reports the answer in that setting.  This saves a call the queries for the
 * extension's version and for a stored policy.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_extension.h"
#include "mcp_endpoint.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/rel.h"

static bool asked;
static char answer[NAMEDATALEN];

/* Returns the extension's version, "standalone" after "mcp-endpoint install", or "none". */
const char *
mcp_installation(void)
{
	const char *found = OidIsValid(get_namespace_oid("aidb_private", true)) ? MCP_STANDALONE : "none";
	Relation	extensions = table_open(ExtensionRelationId, AccessShareLock);
	ScanKeyData name;
	SysScanDesc scan;
	HeapTuple	row;
	bool		is_null;

	ScanKeyInit(&name, Anum_pg_extension_extname, BTEqualStrategyNumber, F_NAMEEQ, CStringGetDatum("mcp_endpoint"));
	scan = systable_beginscan(extensions, ExtensionNameIndexId, true, NULL, 1, &name);
	row = systable_getnext(scan);
	if (HeapTupleIsValid(row))
		found = TextDatumGetCString(heap_getattr(row, Anum_pg_extension_extversion, RelationGetDescr(extensions), &is_null));
	systable_endscan(scan);
	table_close(extensions, AccessShareLock);
	return found;
}

static bool
find_answer(bool *value, void **extra, GucSource source)
{
	if (*value && source == PGC_S_CLIENT && IsTransactionState() && OidIsValid(MyDatabaseId))
		strlcpy(answer, mcp_installation(), sizeof(answer));
	return true;
}

static const char *
show_answer(void)
{
	return answer;
}

void
mcp_define_installation(void)
{
	DefineCustomBoolVariable("mcp_endpoint.installation", "Set by the endpoint for its own sessions.", NULL,
							 &asked, false, PGC_BACKEND, MCP_LOGIN_SETTING, find_answer, NULL, show_answer);
}
