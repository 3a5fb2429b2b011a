package harness

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/sandbox"
	"mcp_endpoint/gosrc/sqltext"
)

// StartWithJSONLog returns a cluster that has the documented view mcp_calls.
func StartWithJSONLog(t *testing.T) *Cluster {
	db := StartWith(t, sandbox.Options{Settings: map[string]string{"logging_collector": "on", "log_destination": "jsonlog"}})
	db.Admin(DocExample(t, "docs/audit.md", "CREATE VIEW mcp_calls"))
	return db
}

const StubbornLoop = `DO $$ BEGIN INSERT INTO t VALUES (2);
	LOOP BEGIN PERFORM pg_sleep(60); EXCEPTION WHEN query_canceled THEN NULL; END; END LOOP; END $$`

// StartWithTable returns a cluster with a one-row table t, and an agent who may change it.
func StartWithTable(t *testing.T, settings ...string) (*Cluster, *Agent) {
	t.Helper()
	db := Start(t, settings...)
	writer := db.Agent("writer")
	db.Admin("CREATE TABLE t (n int); INSERT INTO t VALUES (1); ALTER TABLE t OWNER TO writer; GRANT CREATE ON SCHEMA public TO writer")
	return db, writer
}

// AgentWith creates an agent that has a policy, given as pairs of short name and value.
func (c *Cluster) AgentWith(role string, policy ...string) *Agent {
	c.T.Helper()
	made := c.Agent(role)
	for name, value := range EndpointSettings(policy) {
		statement := fmt.Sprintf("ALTER ROLE %s SET %s = %s", sqltext.QuoteIdent(role), name, sqltext.QuoteLiteral(value))
		if Serving() {
			statement = fmt.Sprintf("SELECT aidb.set_policy(%s, '%s', %s)", sqltext.QuoteLiteral(role), name[len(Setting):], sqltext.QuoteLiteral(value))
		}
		c.Admin(statement)
	}
	return made
}

// Hold starts a call that ends only when the returned function is called, which gives its result.
func (c *Cluster) Hold(caller *Agent) (finish func() Result) {
	c.T.Helper()
	gate := c.HoldOpen("SELECT pg_advisory_lock(1)")
	call := caller.Begin(c.T.Context(), "execute_sql", Args{"sql": "SELECT pg_advisory_xact_lock(1) AS held"})
	c.AwaitRunning(1, "AS held")
	return func() Result {
		require.NoError(c.T, gate.Close(c.T.Context()))
		return <-call
	}
}

var HeldResult = Result{Text: `[{"held":null}]`}
