/*
 * status.c
 *		The shared memory behind aidb.endpoint_status.  Only the supervisor writes.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "mcp_endpoint.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/ipc.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

typedef struct Status
{
	bool		serving;
	char		detail[1024];	/* the URL when serving, else the reason */
	pid_t		pid;			/* 0 when there is no child */
	TimestampTz started_at;
	int64		restarts;
} Status;

static Status *status;
static LWLock *lock;
static shmem_request_hook_type next_request_hook;
static shmem_startup_hook_type next_startup_hook;

static void
request_memory(void)
{
	if (next_request_hook)
		next_request_hook();
	RequestAddinShmemSpace(sizeof(Status));
	RequestNamedLWLockTranche("mcp_endpoint", 1);
}

static void
attach_memory(void)
{
	bool		found;

	if (next_startup_hook)
		next_startup_hook();
	lock = &GetNamedLWLockTranche("mcp_endpoint")->lock;
	status = ShmemInitStruct("mcp_endpoint", sizeof(Status), &found);
	if (!found)
		*status = (Status) {.detail = "the supervisor has not started"};
}

void
mcp_request_status(void)
{
	next_request_hook = shmem_request_hook;
	shmem_request_hook = request_memory;
	next_startup_hook = shmem_startup_hook;
	shmem_startup_hook = attach_memory;
}

/* Also shows the state in pg_stat_activity.  Returns whether it changed. */
bool
mcp_set_state(bool serving, const char *detail)
{
	bool		changed = status->serving != serving || strcmp(status->detail, detail) != 0;

	LWLockAcquire(lock, LW_EXCLUSIVE);
	status->serving = serving;
	strlcpy(status->detail, detail, sizeof(status->detail));
	LWLockRelease(lock);
	pgstat_report_activity(STATE_IDLE, detail);
	return changed;
}

void
mcp_set_process(pid_t pid)
{
	LWLockAcquire(lock, LW_EXCLUSIVE);
	status->pid = pid;
	if (pid != 0)
	{
		status->restarts += status->started_at != 0;
		status->started_at = GetCurrentTimestamp();
	}
	LWLockRelease(lock);
}

pid_t
mcp_endpoint_pid(void)
{
	pid_t		pid;

	LWLockAcquire(lock, LW_SHARED);
	pid = status->pid;
	LWLockRelease(lock);
	return pid;
}

PG_FUNCTION_INFO_V1(mcp_read_status);

Datum
mcp_read_status(PG_FUNCTION_ARGS)
{
	Status		now = {.detail = "mcp_endpoint is not in shared_preload_libraries"};
	TupleDesc	columns;

	if (status != NULL)
	{
		LWLockAcquire(lock, LW_SHARED);
		now = *status;
		LWLockRelease(lock);
	}
	if (get_call_result_type(fcinfo, NULL, &columns) == TYPEFUNC_COMPOSITE)
	{
		Datum		detail = CStringGetTextDatum(now.detail);
		Datum		values[] = {CStringGetTextDatum(now.serving ? "serving" : "idle"), detail, detail,
		Int32GetDatum(now.pid), TimestampTzGetDatum(now.started_at), Int64GetDatum(now.restarts)};
		bool		nulls[] = {false, now.serving, !now.serving, now.pid == 0, now.pid == 0, false};

		PG_RETURN_DATUM(HeapTupleGetDatum(heap_form_tuple(columns, values, nulls)));
	}
	elog(ERROR, "return type must be a row type");
}
