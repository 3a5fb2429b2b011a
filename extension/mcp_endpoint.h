/* What the files of the C side share.  mcp_endpoint.c has the overview. */
#ifndef MCP_ENDPOINT_H
#define MCP_ENDPOINT_H

#include "lib/stringinfo.h"

#define MCP_SETTING_PREFIX "edb.endpoints_mcp_"
#define MCP_RESTART_LIMIT 10000
#define MCP_DISABLED_REASON MCP_SETTING_PREFIX "enabled is off"
#define MCP_STANDALONE "standalone"
/* The flags of a setting that the endpoint sends at a login, and reads back. */
#define MCP_LOGIN_SETTING (GUC_REPORT | GUC_NO_SHOW_ALL | GUC_NOT_IN_SAMPLE | GUC_DISALLOW_IN_FILE)

/* settings.c */
extern bool mcp_enabled;
extern int	mcp_restart_max;
extern int	mcp_restart_window_secs;
extern void mcp_define_settings(void);
extern void mcp_append_settings(StringInfo line);

/* installation.c */
extern const char *mcp_installation(void);
extern void mcp_define_installation(void);

/* reuse.c */
extern void mcp_allow_reuse(void);

/* supervisor.c */
extern PGDLLEXPORT void mcp_supervisor_main(Datum arg);

/* child.c */
extern pid_t mcp_fork_child(int *channel);

/* relay.c */
extern ssize_t mcp_relay(int channel);
extern void mcp_relay_rest(int channel);
extern void mcp_report_dropped_lines(bool exiting);

/* status.c */
extern void mcp_request_status(void);
extern bool mcp_set_state(bool serving, const char *detail);
extern void mcp_set_process(pid_t pid);
extern pid_t mcp_endpoint_pid(void);

/* token_login.c */
extern void mcp_allow_token_logins(void);

#endif
