/*
 * reuse.c
 *		Keeps a session that serves many calls from ever being out of date.
 *
 * Postgres tells every backend of each change to the catalogs.  A session that
 * logs in with mcp_endpoint.reuse = on listens, and the endpoint begins each
 * later call by parsing NEXT_CALL.  That fails if a new login could turn out
 * otherwise, and the call starts over on another connection.  After any other
 * change the session drops its plans.
 *
 * DISCARD ALL would drop them too.  So in such a session ROLLBACK clears what
 * would outlive a read-only transaction.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_database.h"
#include "commands/prepare.h"
#include "commands/sequence.h"
#include "commands/trigger.h"
#include "libpq/libpq-be.h"
#include "mcp_endpoint.h"
#include "miscadmin.h"
#include "parser/analyze.h"
#include "storage/lock.h"
#include "storage/sinval.h"
#include "tcop/utility.h"
#include "utils/guc.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/pidfile.h"
#include "utils/plancache.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

/* gosrc/pg/kept.go sends this. */
#define NEXT_CALL "BEGIN /* mcp_endpoint: next call */"
/* How long a session relies on things whose changes Postgres does not announce. */
#define UNANNOUNCED_MS 2000
#define LOOK_AROUND_MS 100

static bool reuse;
static bool login_changed;
static TimestampTz login_ends = DT_NOEND;
static TimestampTz reloaded_at;
static Oid	tool_table;
static post_parse_analyze_hook_type next_analyze;
static ProcessUtility_hook_type next_utility;

static void
note_catalog(Datum arg, int cache, uint32 hash)
{
	login_changed = true;
}

static void
note_table(Datum arg, Oid table)
{
	login_changed |= !OidIsValid(table) || table == tool_table;
}

/* A smart shutdown signals no backend.  It shows only in the postmaster's file. */
static bool
is_shutting_down(void)
{
	FILE	   *file = AllocateFile("postmaster.pid", "r");
	char		line[MAXPGPATH] = "";

	if (file == NULL)
		return false;
	for (int n = 0; n < LOCK_FILE_LINE_PM_STATUS && fgets(line, sizeof(line), file); n++)
		continue;
	FreeFile(file);
	return strncmp(line, PM_STATUS_STOPPING, strlen(PM_STATUS_STOPPING)) == 0;
}

/* DROP DATABASE and the like hold a lock against logins while they wait for sessions to end. */
static bool
is_database_wanted(void)
{
	LOCKTAG		tag;

	SET_LOCKTAG_OBJECT(tag, InvalidOid, DatabaseRelationId, MyDatabaseId, 0);
	if (LockAcquire(&tag, RowExclusiveLock, false, true) == LOCKACQUIRE_NOT_AVAIL)
		return true;
	LockRelease(&tag, RowExclusiveLock, false);
	return false;
}

static void
begin_call(void)
{
	static TimestampTz looked_at;
	static TimestampTz planned_at;
	static uint64 planned_after;
	TimestampTz now = GetCurrentStatementStartTimestamp();

	if (TimestampDifferenceExceeds(looked_at, now, LOOK_AROUND_MS))
	{
		looked_at = now;
		login_changed |= is_shutting_down() || is_database_wanted();
	}
	if (login_changed || now >= login_ends || PgReloadTime != reloaded_at)
	{
		/* Nothing is wrong, so the log is not told. */
		SetConfigOption("log_min_messages", "fatal", PGC_SUSET, PGC_S_SESSION);
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE), errmsg("the login is out of date"));
	}

	/* The age bounds the answer of a function that is wrongly marked IMMUTABLE. */
	if (SharedInvalidMessageCounter != planned_after || TimestampDifferenceExceeds(planned_at, now, UNANNOUNCED_MS))
	{
		planned_after = SharedInvalidMessageCounter;
		planned_at = now;
		ResetPlanCache();
	}
}

static void
on_analyze(ParseState *state, Query *query, JumbleState *jumble)
{
	if (query->commandType == CMD_UTILITY && state->p_sourcetext && strcmp(state->p_sourcetext, NEXT_CALL) == 0)
		begin_call();
	else if (next_analyze)
		next_analyze(state, query, jumble);
}

static void
on_utility(PlannedStmt *planned, const char *sql, bool read_only_tree, ProcessUtilityContext context,
		   ParamListInfo params, QueryEnvironment *environment, DestReceiver *dest, QueryCompletion *completion)
{
	static bool prepared_by_sql;
	Node	   *statement = planned->utilityStmt;

	prepared_by_sql |= IsA(statement, PrepareStmt);
	if (reuse && IsA(statement, TransactionStmt) && ((TransactionStmt *) statement)->kind == TRANS_STMT_ROLLBACK)
	{
		LockReleaseSession(USER_LOCKMETHOD);
		ResetSequenceCaches();
		if (prepared_by_sql)	/* It could pose as a kept statement. */
			DropAllPreparedStatements();
		prepared_by_sql = false;
	}

	/* Postgres announces neither.  Every session does this, as a standby may reuse where its primary does not. */
	if (IsA(statement, AlterRoleSetStmt) || IsA(statement, AlterDatabaseSetStmt))
	{
		CacheInvalidateCatalog(AuthIdRelationId);
		CommandEndInvalidationMessages();	/* Or DDL under a later savepoint would fail. */
	}
	/* This comes last, as a ROLLBACK can free the statement. */
	next_utility(planned, sql, read_only_tree, context, params, environment, dest, completion);
}

static TimestampTz
find_login_end(void)
{
	HeapTuple	role = SearchSysCache1(AUTHNAME, CStringGetDatum(MyProcPort->user_name));
	UserAuth	method = MyProcPort->hba->auth_method;
	TimestampTz end = DT_NOEND;
	bool		is_null = true;

	if (HeapTupleIsValid(role))
	{
		Datum		valid_until = SysCacheGetAttr(AUTHNAME, role, Anum_pg_authid_rolvaliduntil, &is_null);

		end = is_null ? end : DatumGetTimestampTz(valid_until);
		ReleaseSysCache(role);
	}
	/* No change is announced for a password that is kept outside Postgres, or for a policy in a table. */
	if (method == uaLDAP || method == uaPAM || method == uaRADIUS || method == uaBSD || strcmp(mcp_installation(), MCP_STANDALONE) == 0)
		end = Min(end, TimestampTzPlusMilliseconds(MyStartTimestamp, UNANNOUNCED_MS));
	return end;
}

static bool
start_listening(bool *on, void **extra, GucSource source)
{
	/* Only the startup packet may ask, and only once. */
	*on = *on && source == PGC_S_CLIENT && MyProcPort != NULL && IsTransactionState() && OidIsValid(MyDatabaseId);
	if (!*on || post_parse_analyze_hook == on_analyze)
		return true;
	login_ends = find_login_end();
	reloaded_at = PgReloadTime;
	tool_table = get_relname_relid("tool_definitions", get_namespace_oid("aidb", true));
	next_analyze = post_parse_analyze_hook;
	post_parse_analyze_hook = on_analyze;
	return true;
}

void
mcp_allow_reuse(void)
{
	DefineCustomBoolVariable("mcp_endpoint.reuse", "Set by the endpoint for its own sessions.", NULL,
							 &reuse, false, PGC_BACKEND, MCP_LOGIN_SETTING, start_listening, NULL, NULL);

	/* These are set in the postmaster, so that a change during a login is not missed. */
	CacheRegisterSyscacheCallback(AUTHOID, note_catalog, 0);
	CacheRegisterSyscacheCallback(AUTHMEMROLEMEM, note_catalog, 0);
	CacheRegisterSyscacheCallback(DATABASEOID, note_catalog, 0);
	CacheRegisterSyscacheCallback(NAMESPACEOID, note_catalog, 0);
	CacheRegisterRelcacheCallback(note_table, 0);
	next_utility = ProcessUtility_hook ? ProcessUtility_hook : standard_ProcessUtility;
	ProcessUtility_hook = on_utility;
}

PG_FUNCTION_INFO_V1(mcp_announce_change);

/* A trigger that announces a change to a table's rows as Postgres would one to its columns. */
Datum
mcp_announce_change(PG_FUNCTION_ARGS)
{
	if (!CALLED_AS_TRIGGER(fcinfo))
		elog(ERROR, "announce_change was not called as a trigger");
	CacheInvalidateRelcache(((TriggerData *) fcinfo->context)->tg_relation);
	CommandEndInvalidationMessages();
	return PointerGetDatum(NULL);
}
