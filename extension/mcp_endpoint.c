/*
 * mcp_endpoint.c
 *		Defines the settings and registers the supervisor.
 *
 * The server is written in Go, whose runtime cannot live in a Postgres
 * process: it does not survive the postmaster's forks, and its death in a
 * worker would restart the whole cluster.  So a background worker, the
 * supervisor, forks a child that leaves shared memory and loads the Go
 * library.  One socket joins them: settings go down as lines of JSON, and
 * state changes and log lines come up.
 */
#include "postgres.h"

#include "fmgr.h"
#include "mcp_endpoint.h"
#include "miscadmin.h"
#include "postmaster/bgworker.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	BackgroundWorker supervisor = {
		.bgw_name = "mcp_endpoint supervisor",
		.bgw_type = "mcp_endpoint supervisor",
		.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
		.bgw_start_time = BgWorkerStart_ConsistentState,	/* standbys too */
		.bgw_restart_time = 1,
		.bgw_library_name = "mcp_endpoint",
		.bgw_function_name = "mcp_supervisor_main",
	};

	mcp_define_settings();
	mcp_define_installation();

	/* pg_upgrade must be the only client of the servers that it starts. */
	if (!process_shared_preload_libraries_in_progress || IsBinaryUpgrade)
		return;

	mcp_request_status();
	mcp_allow_token_logins();
	mcp_allow_reuse();
	RegisterBackgroundWorker(&supervisor);
}
