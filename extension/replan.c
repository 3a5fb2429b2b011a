/*
 * replan.c
 *		Lets a session keep plans that never go out of date.
 *
 * Postgres plans a prepared statement again when an object that it uses has
 * changed.  It misses a new object that hides another, a renamed enum label,
 * and a change of role that brings in another row security policy.  A session
 * that logs in with mcp_endpoint.replan = on drops its plans for those too.
 *
 * Such a session cannot use DISCARD ALL, which drops plans.  So its ROLLBACK
 * also clears what would outlive a read-only transaction.
 *
 * No other session runs any of this.
 */
#include "postgres.h"

#include "commands/prepare.h"
#include "commands/sequence.h"
#include "mcp_endpoint.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "tcop/utility.h"
#include "utils/guc.h"
#include "utils/inval.h"
#include "utils/plancache.h"
#include "utils/syscache.h"

static const int watched_caches[] = {
	RELNAMENSP, TYPENAMENSP, PROCNAMEARGSNSP, COLLNAMEENCNSP, TSCONFIGNAMENSP, CASTSOURCETARGET,
	ENUMOID, AUTHOID, AUTHMEMROLEMEM, DATABASEOID,
};

static bool replan;
static ProcessUtility_hook_type next_utility;

static void
drop_plans(Datum arg, int cache, uint32 hash)
{
	ResetPlanCache();
}

static void
sweep_at_rollback(PlannedStmt *planned, const char *sql, bool read_only_tree, ProcessUtilityContext context,
				  ParamListInfo params, QueryEnvironment *environment, DestReceiver *dest, QueryCompletion *completion)
{
	static bool prepared_by_sql;
	Node	   *statement = planned->utilityStmt;

	prepared_by_sql |= IsA(statement, PrepareStmt);
	if (IsA(statement, TransactionStmt) && ((TransactionStmt *) statement)->kind == TRANS_STMT_ROLLBACK)
	{
		LockReleaseSession(USER_LOCKMETHOD);
		ResetSequenceCaches();
		if (prepared_by_sql)	/* It could pose as a kept statement. */
			DropAllPreparedStatements();
		prepared_by_sql = false;
	}
	next_utility(planned, sql, read_only_tree, context, params, environment, dest, completion);
}

static void
assign_replan(bool on, void *extra)
{
	static bool watching;

	if (!on || watching || MyProcPort == NULL)
		return;
	watching = true;
	for (size_t i = 0; i < lengthof(watched_caches); i++)
		CacheRegisterSyscacheCallback(watched_caches[i], drop_plans, 0);
	next_utility = ProcessUtility_hook ? ProcessUtility_hook : standard_ProcessUtility;
	ProcessUtility_hook = sweep_at_rollback;
}

void
mcp_define_replan(void)
{
	DefineCustomBoolVariable("mcp_endpoint.replan", "Set by the endpoint for its own sessions.", NULL,
							 &replan, false, PGC_BACKEND, GUC_NO_SHOW_ALL | GUC_NOT_IN_SAMPLE | GUC_DISALLOW_IN_FILE,
							 NULL, assign_replan, NULL);
}
