/*
 * supervisor.c
 *		The background worker: keeps one child running and up to date.
 */
#include "postgres.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "mcp_endpoint.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

#define STOP_GRACE_MS 3000
#define STOP_POLL_MS 5
#define IDLE_WAKE_MS 5000

static pid_t child;				/* 0 when none runs */
static int	channel = -1;

/* The unsent rest of a settings line, and whether a newer one must follow. */
static StringInfoData outbox;
static bool settings_due;

/* When the latest exits happened, as a ring. */
static TimestampTz exit_times[MCP_RESTART_LIMIT + 1];
static int64 exit_count;
static bool out_of_restarts;

static void
wake_on_child_exit(SIGNAL_ARGS)
{
	int			saved_errno = errno;

	SetLatch(MyLatch);
	errno = saved_errno;
}

/* Gives up on restarts once restart_max earlier exits are within the window. */
static void
count_exit(void)
{
	const char *reason = "the endpoint exited more often than " MCP_SETTING_PREFIX "restart_max allows";
	int64		oldest = exit_count - mcp_restart_max;
	TimestampTz now = GetCurrentTimestamp();

	exit_times[exit_count++ % lengthof(exit_times)] = now;
	out_of_restarts = oldest >= 0 &&
		now - exit_times[oldest % lengthof(exit_times)] < mcp_restart_window_secs * USECS_PER_SEC;
	if (out_of_restarts)
	{
		ereport(WARNING, errmsg("mcp_endpoint: idle until the next reload: %s", reason));
		mcp_set_state(false, reason);
		exit_count = 0;
	}
}

static void
start_child(void)
{
	if ((child = mcp_fork_child(&channel)) < 0)
	{
		ereport(WARNING, errmsg("mcp_endpoint: could not start the endpoint process: %m"));
		child = 0;
		count_exit();
		SetLatch(MyLatch);
		return;
	}
	mcp_set_state(false, "the endpoint is starting");
	mcp_set_process(child);
	settings_due = true;
	resetStringInfo(&outbox);
}

static void
close_channel(void)
{
	if (channel < 0)
		return;
	mcp_relay_rest(channel);
	close(channel);
	channel = -1;
}

static void
reap_child(void)
{
	int			exit_status;
	char	   *cause;

	if (child == 0 || waitpid(child, &exit_status, WNOHANG) != child)
		return;
	close_channel();
	cause = wait_result_to_str(exit_status);
	ereport(LOG, errmsg("mcp_endpoint: endpoint process (PID %d) ended: %s", (int) child, cause));
	pfree(cause);
	child = 0;
	mcp_set_process(0);
	count_exit();
}

/*
 * Ends the child and waits for it.  In a container the postmaster is PID 1, so
 * it would inherit a child left behind and take its exit for a backend's crash.
 */
static void
stop_child(int code, Datum arg)
{
	if (child != 0)
	{
		kill(child, SIGTERM);
		for (int waited = 0; waitpid(child, NULL, WNOHANG) == 0; waited += STOP_POLL_MS)
		{
			if (waited >= STOP_GRACE_MS)
				kill(child, SIGKILL);
			mcp_relay(channel);
			pg_usleep(STOP_POLL_MS * 1000L);
		}
		close_channel();
	}
	mcp_report_dropped_lines(true);
	mcp_set_process(0);
	mcp_set_state(false, "the supervisor has stopped");
}

/* Never blocks.  If the child reads slowly, it gets only the latest of several reloads. */
static void
send_settings(void)
{
	ssize_t		sent;

	if (outbox.cursor == outbox.len && settings_due)
	{
		resetStringInfo(&outbox);
		mcp_append_settings(&outbox);
		settings_due = false;
	}
	sent = send(channel, outbox.data + outbox.cursor, outbox.len - outbox.cursor, MSG_DONTWAIT | MSG_NOSIGNAL);
	outbox.cursor += Max(sent, 0);
}

static void
wait_and_exchange(void)
{
	int			events = WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH;

	if (channel >= 0)
		events |= WL_SOCKET_READABLE | (settings_due || outbox.cursor < outbox.len ? WL_SOCKET_WRITEABLE : 0);
	events = WaitLatchOrSocket(MyLatch, events, channel, IDLE_WAKE_MS, PG_WAIT_EXTENSION);
	ResetLatch(MyLatch);

	mcp_report_dropped_lines(false);
	if (events & WL_SOCKET_WRITEABLE)
		send_settings();
	if ((events & WL_SOCKET_READABLE) && mcp_relay(channel) == 0)
		close_channel();
}

void
mcp_supervisor_main(Datum arg)
{
	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
	pqsignal(SIGCHLD, wake_on_child_exit);
	signal(SIGINT, SIG_IGN);
	BackgroundWorkerUnblockSignals();

	/* This shows the worker in pg_stat_activity, yet pins no database. */
	BackgroundWorkerInitializeConnection(NULL, NULL, 0);
	initStringInfo(&outbox);
	before_shmem_exit(stop_child, 0);

	while (!ShutdownRequestPending)
	{
		/* DROP DATABASE waits until every process has checked for interrupts. */
		CHECK_FOR_INTERRUPTS();
		if (ConfigReloadPending)
		{
			ConfigReloadPending = false;
			ProcessConfigFile(PGC_SIGHUP);
			settings_due = true;
			out_of_restarts = false;
		}

		reap_child();
		if (child == 0 && !mcp_enabled)
			mcp_set_state(false, MCP_DISABLED_REASON);
		else if (child == 0 && !out_of_restarts)
			start_child();
		wait_and_exchange();
	}

	/* Exiting with 0 would unregister the worker for good. */
	proc_exit(1);
}
