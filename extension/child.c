/*
 * child.c
 *		Forks the process that stops being Postgres and runs the Go library.
 */
#include "postgres.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "mcp_endpoint.h"
#include "miscadmin.h"
#include "storage/dsm.h"
#include "storage/ipc.h"
#include "storage/pg_shmem.h"
#include "utils/ps_status.h"

/* Go reads its environment from the array after argv, not from environ. */
static char **go_environ;

static void __attribute__((constructor))
locate_go_environ(int argc, char **argv)
{
	go_environ = argv + argc + 1;
}

/*
 * Postgres overwrote the original strings with its process title, so point Go
 * at the copies.  Logins must not pick up PGPASSWORD and its kin.
 */
static void
pass_environment(void)
{
	for (int i = 0; go_environ[i] != NULL && environ[i] != NULL; i++)
		go_environ[i] = strncmp(environ[i], "PG", 2) == 0 ? "" : environ[i];
}

static void
leave_postgres(int channel)
{
	const struct rlimit no_core = {0, 0};
	int			oom_score;

	/* Signals for the supervisor are sent to its whole process group. */
	setsid();
	for (int signo = 1; signo < NSIG; signo++)
		signal(signo, SIG_DFL);

	/* An orphan attached to shared memory would block the next server start. */
	on_exit_reset();
	dsm_detach_all();
	PGSharedMemoryDetach();

	/* An immediate stop skips the exit callback that would end this process. */
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != MyProcPid)
		_exit(1);

	/* Under memory pressure, losing the endpoint beats losing a backend. */
	if ((oom_score = open("/proc/self/oom_score_adj", O_WRONLY)) >= 0)
		dprintf(oom_score, "1000");
	setrlimit(RLIMIT_CORE, &no_core);
	init_ps_display("mcp_endpoint server");

	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(channel, fd);
#ifdef SYS_close_range
	if (syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0) != 0)
#endif
		for (long fd = sysconf(_SC_OPEN_MAX); fd > STDERR_FILENO; fd--)
			close(fd);
}

/* The Go library is installed beside this one, wherever that is. */
static int
run_go_library(void)
{
	char		path[MAXPGPATH];
	Dl_info		self;
	void	   *library;
	int			(*entry) (void);

	dladdr((void *) mcp_fork_child, &self);
	strlcpy(path, self.dli_fname, sizeof(path));
	get_parent_directory(path);
	strlcat(path, "/mcp_endpoint_go.so", sizeof(path));

	if ((library = dlopen(path, RTLD_NOW)) && (entry = dlsym(library, "McpEndpointMain")))
		return entry();
	dprintf(STDERR_FILENO, "@warning could not load the Go library: %s\n", dlerror());
	return 1;
}

/* Returns the child's pid and sets *channel, or returns -1 and sets errno. */
pid_t
mcp_fork_child(int *channel)
{
	int			ends[2];
	sigset_t	mask;
	sigset_t	saved_mask;
	pid_t		pid;

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
		return -1;

	/* No Postgres signal handler may run in the child. */
	sigfillset(&mask);
	sigprocmask(SIG_SETMASK, &mask, &saved_mask);
	if ((pid = fork()) == 0)
	{
		leave_postgres(ends[1]);
		pass_environment();
		sigemptyset(&mask);
		sigprocmask(SIG_SETMASK, &mask, NULL);
		_exit(run_go_library());
	}
	sigprocmask(SIG_SETMASK, &saved_mask, NULL);

	close(ends[1]);
	if (pid < 0)
		close(ends[0]);
	else
		*channel = ends[0];
	return pid;
}
