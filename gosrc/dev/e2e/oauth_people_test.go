package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOAuthPeopleOnOneRoleSeeTheirOwnRows(t *testing.T) {
	t.Parallel()
	db := startCompany(t)
	db.admin(docExample(t, signInPage, "CREATE POLICY own"))
	names := []string{"ann", "bob", "cy"}
	for _, name := range names {
		db.person(name, nil).sql("INSERT INTO tickets (title) VALUES ('mine')")
	}
	assert.Contains(t, db.person("ann", nil).sqlFails("INSERT INTO tickets VALUES ('bob', 'forged')"), "row-level security")
	for _, reuse := range []string{"off", "on"} {
		db.set("reuse_connections", reuse, "max_connections", "3")
		inParallel(len(names), func(worker int) {
			person := db.person(names[worker], nil)
			for range 15 {
				answer, err := person.try(t.Context(), "execute_sql", args{"sql": "SELECT owner FROM tickets"})
				assert.NoError(t, err)
				assert.Equal(t, fmt.Sprintf(`[{"owner":%q}]`, names[worker]), answer.text)
			}
		})
	}
}

func TestOAuthPeopleCancelOnlyTheirOwnQueries(t *testing.T) {
	t.Parallel()
	db := startCompany(t, "call_timeout", "10min", "oauth_claims", "")
	ann, bob, mine := db.person("ann", nil), db.person("bob", nil), args{"query_id": "q"}
	running := ann.begin(t.Context(), "query", args{"sql": "SELECT pg_sleep(300)", "query_id": "q"})
	db.awaitRunning(1, "pg_sleep")
	assert.Equal(t, `{"cancelled":false}`, bob.ok("cancel_query", mine))

	// What Postgres shares within a role, as the docs warn.
	assert.Contains(t, bob.sql("SELECT query FROM pg_stat_activity WHERE wait_event = 'PgSleep'"), "pg_sleep(300)")
	db.admin("GRANT CREATE ON SCHEMA materialized TO staff")
	ann.ok("materialize", args{"name": "kept", "sql": "SELECT 1 AS x"})
	assert.Equal(t, `[{"x":1}]`, bob.sql("TABLE materialized.kept"))

	// Ann's connection vouches for her alone. Anyone else must log in, which now fails.
	db.admin("ALTER ROLE staff NOLOGIN")
	assert.Contains(t, db.person("cy", nil).fails("cancel_query", mine), "not permitted to log in")
	assert.Contains(t, db.as("staff", "").fails("cancel_query", mine), tokenOnly)
	assert.Equal(t, `{"cancelled":true}`, db.person("ann", args{"jti": "refreshed"}).ok("cancel_query", mine))
	assert.Contains(t, (<-running).text, "cancelled")
}

func TestOAuthLoginsObeyPolicyAndAreAuditedAndCounted(t *testing.T) {
	t.Parallel()
	db := startCompany(t, "login_failures_per_minute", "1")
	db.admin(strings.ReplaceAll(`ALTER ROLE staff SET @tools = 'query'; ALTER ROLE staff SET @calls_per_minute = 2;
		ALTER ROLE staff SET @log_calls = 'all'`, "@", setting))
	db.as("staff", "guess").sqlFails("SELECT 1")
	assert.Contains(t, db.as("staff", "guess").sqlFails("SELECT 1"), "too many failed logins")

	long := strings.Repeat("b", 255)
	ann, read := db.person("ann", nil), args{"sql": "SELECT 1"}
	assert.Equal(t, []string{"query", "cancel_query"}, ann.toolNames())
	ann.ok("query", read)
	assert.Contains(t, ann.sqlFails("SELECT 1"), "not available to role")
	assert.Contains(t, db.person("ann", args{"jti": "refreshed"}).fails("query", read), "calls_per_minute")
	db.person(long, nil).ok("query", read)
	db.await("SELECT sum(calls - errors) = 2 FROM aidb.stat_calls WHERE role = 'staff' AND tool = 'query'")

	db.admin("ALTER ROLE staff SET " + setting + "allowed_addresses = '192.0.2.0/24'")
	assert.Contains(t, db.person("cy", nil).fails("query", read), "allowed_addresses")
	eventually(t, "the last call is logged", func() bool { return strings.Contains(db.Log(), `"subject":"cy"`) })
	for subject, outcome := range map[string]string{`"ann"`: "ok", `"` + long + `"`: "ok", `"cy"`: "login_refused", "null": "login_refused"} {
		assert.Regexp(t, `"role":"staff".*"outcome":"`+outcome+`".*"subject":`+subject, db.Log())
	}
}

func TestOAuthSignsInAsACreatedAgent(t *testing.T) {
	t.Parallel()
	db := startCompany(t)
	db.admin("SELECT aidb.create_agent('people', read => '{public}', oauth => true)")
	if db.mapRoles("people"); db.value("SELECT current_setting('server_version_num')::int >= 160000") == "t" {
		db.mapRoles("+aidb_oauth")
	}
	db.set()
	assert.Contains(t, db.claiming("people").ok("query", args{"sql": whoAmI}), `[["people","ann"]]`)
}

func TestOAuthPeopleConfirmOnlyTheirOwnChanges(t *testing.T) {
	t.Parallel()
	db := startCompany(t, "oauth_claims", "", "max_rows_changed", "0", "confirm_changes", "on")
	db.admin("CREATE SCHEMA shop; CREATE TABLE shop.orders AS SELECT 0 AS total; GRANT USAGE ON SCHEMA shop TO staff; GRANT ALL ON shop.orders TO staff")
	ann, bob, annLater := db.person("ann", nil), db.person("bob", nil), db.person("ann", args{"exp": time.Now().Add(3 * time.Hour).Unix()})

	yes := answering(ann.askedState("execute_sql", raiseAllArgs), "accept")
	bob.stateless("execute_sql", raiseAllArgs, yes)
	assert.Equal(t, "0", db.value("TABLE shop.orders"))
	annLater.stateless("execute_sql", raiseAllArgs, yes)
	assert.Equal(t, "1", db.value("TABLE shop.orders"))

	question := ann.inAskingSession().open()
	bob.post(question.yes())
	annLater.post(strings.Replace(question.yes(), "accept", "decline", 1))
	assert.Contains(t, question.rest(), `"isError":true`)
	assert.Equal(t, "1", db.value("TABLE shop.orders"))
}
