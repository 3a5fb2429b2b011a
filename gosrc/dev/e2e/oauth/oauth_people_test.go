package oauth

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
)

func TestOAuthPeopleOnOneRoleSeeTheirOwnRows(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.StartCompany(t)
	db.Admin(harness.DocExample(t, harness.SignInPage, "CREATE POLICY own"))
	names := []string{"ann", "bob", "cy"}
	for _, name := range names {
		db.Person(name, nil).SQL("INSERT INTO tickets (title) VALUES ('mine')")
	}
	assert.Contains(t, db.Person("ann", nil).SQLFails("INSERT INTO tickets VALUES ('bob', 'forged')"), "row-level security")
	for _, reuse := range []string{"off", "on"} {
		db.Set("reuse_connections", reuse, "max_connections", "3")
		harness.InParallel(len(names), func(worker int) {
			person := db.Person(names[worker], nil)
			for range 15 {
				answer, err := person.Try(t.Context(), "execute_sql", args{"sql": "SELECT owner FROM tickets"})
				assert.NoError(t, err)
				assert.Equal(t, fmt.Sprintf(`[{"owner":%q}]`, names[worker]), answer.Text)
			}
		})
	}
}

func TestOAuthPeopleCancelOnlyTheirOwnQueries(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.StartCompany(t, "call_timeout", "10min", "oauth_claims", "")
	ann, bob, mine := db.Person("ann", nil), db.Person("bob", nil), args{"query_id": "q"}
	running := ann.Begin(t.Context(), "query", args{"sql": "SELECT pg_sleep(300)", "query_id": "q"})
	db.AwaitRunning(1, "pg_sleep")
	assert.Equal(t, `{"cancelled":false}`, bob.OK("cancel_query", mine))

	// What Postgres shares within a role, as the docs warn.
	assert.Contains(t, bob.SQL("SELECT query FROM pg_stat_activity WHERE wait_event = 'PgSleep'"), "pg_sleep(300)")
	db.Admin("GRANT CREATE ON SCHEMA materialized TO staff")
	ann.OK("materialize", args{"name": "kept", "sql": "SELECT 1 AS x"})
	assert.Equal(t, `[{"x":1}]`, bob.SQL("TABLE materialized.kept"))

	// Ann's connection vouches for her alone. Anyone else must log in, which now fails.
	db.Admin("ALTER ROLE staff NOLOGIN")
	assert.Contains(t, db.Person("cy", nil).Fails("cancel_query", mine), "not permitted to log in")
	assert.Regexp(t, tokenOnly+"|password authentication failed", db.As("staff", "").Fails("cancel_query", mine))
	assert.Equal(t, `{"cancelled":true}`, db.Person("ann", args{"jti": "refreshed"}).OK("cancel_query", mine))
	assert.Contains(t, (<-running).Text, "cancelled")
}

func TestOAuthLoginsObeyPolicyAndAreAuditedAndCounted(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.StartCompany(t, "login_failures_per_minute", "1")
	db.Admin(`SELECT aidb.set_policy('staff', 'tools', 'query'), aidb.set_policy('staff', 'calls_per_minute', '2'),
		aidb.set_policy('staff', 'log_calls', 'all')`)
	db.As("staff", "guess").SQLFails("SELECT 1")
	assert.Contains(t, db.As("staff", "guess").SQLFails("SELECT 1"), "too many failed logins")

	long := strings.Repeat("b", 255)
	ann, read := db.Person("ann", nil), args{"sql": "SELECT 1"}
	assert.Equal(t, []string{"query", "cancel_query"}, ann.ToolNames())
	ann.OK("query", read)
	assert.Contains(t, ann.SQLFails("SELECT 1"), "not available to role")
	assert.Contains(t, db.Person("ann", args{"jti": "refreshed"}).Fails("query", read), "calls_per_minute")
	db.Person(long, nil).OK("query", read)
	if !harness.Serving() {
		db.Await("SELECT sum(calls - errors) = 2 FROM aidb.stat_calls WHERE role = 'staff' AND tool = 'query'")
	}

	db.Admin("SELECT aidb.set_policy('staff', 'allowed_addresses', '192.0.2.0/24')")
	assert.Contains(t, db.Person("cy", nil).Fails("query", read), "allowed_addresses")
	harness.Eventually(t, "the last call is logged", func() bool { return strings.Contains(db.Log(), `"subject":"cy"`) })
	for subject, outcome := range map[string]string{`"ann"`: "ok", `"` + long + `"`: "ok", `"cy"`: "login_refused", "null": "login_refused"} {
		assert.Regexp(t, `"role":"staff".*"outcome":"`+outcome+`".*"subject":`+subject, db.Log())
	}
}

func TestOAuthSignsInAsACreatedAgent(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.StartCompany(t)
	password := db.Value("SELECT password FROM aidb.create_agent('people', read => '{public}', oauth => true)")
	switch {
	case harness.Serving():
		db.WritePassfile("*:*:*:people:" + password)
	case db.Value("SELECT current_setting('server_version_num')::int >= 160000") == "t":
		db.MapRoles("+aidb_oauth")
	default:
		db.MapRoles("people")
	}
	db.Set()
	assert.Contains(t, db.As("people", password).Fails("query", args{"sql": "SELECT 1"}), tokenOnly)
	assert.Contains(t, db.Claiming("people").OK("query", args{"sql": harness.WhoAmI}), `[["people","ann"]]`)
}

func TestOAuthPeopleConfirmOnlyTheirOwnChanges(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.StartCompany(t, "oauth_claims", "", "max_rows_changed", "0", "confirm_changes", "on")
	db.Admin("CREATE SCHEMA shop; CREATE TABLE shop.orders AS SELECT 0 AS total; GRANT USAGE ON SCHEMA shop TO staff; GRANT ALL ON shop.orders TO staff")
	ann, bob, annLater := db.Person("ann", nil), db.Person("bob", nil), db.Person("ann", args{"exp": time.Now().Add(3 * time.Hour).Unix()})

	yes := harness.Answering(ann.AskedState("execute_sql", harness.RaiseAllArgs), "accept")
	bob.Stateless("execute_sql", harness.RaiseAllArgs, yes)
	assert.Equal(t, "0", db.Value("TABLE shop.orders"))
	annLater.Stateless("execute_sql", harness.RaiseAllArgs, yes)
	assert.Equal(t, "1", db.Value("TABLE shop.orders"))

	question := ann.InAskingSession().Open()
	bob.Post(question.Yes())
	annLater.Post(strings.Replace(question.Yes(), "accept", "decline", 1))
	assert.Contains(t, question.Rest(), `"isError":true`)
	assert.Equal(t, "1", db.Value("TABLE shop.orders"))
}

// At some providers a person can take any user name, so no claim picks the role until one is chosen.
func TestOAuthStaysOffUntilTheRoleClaimIsChosen(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db := harness.BootCompany(t, sandbox.Options{})
	db.Set("oauth_issuer", db.Provider.URL, "oauth_resource_url", db.URL())
	assert.Contains(t, db.Claiming("staff").SQLFails("SELECT 1"), "credentials are missing")
	warning := regexp.MustCompile("oauth.role.claim.*OAuth stays off")
	harness.Eventually(t, "a warning", func() bool { return warning.MatchString(db.Log()) })
	db.Agent("reader").SQL("SELECT 1")
}
