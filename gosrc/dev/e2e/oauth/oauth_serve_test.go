package oauth

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
)

// These tests are of what only "mcp-endpoint serve" has: the passfile, and claims in a setting that anyone can set.

const (
	servedSetting = "mcp_serve.claims"
	annAsStaff    = `[{"role":"staff","sub":"ann"}]`
	staffLine     = "*:*:*:staff:" + harness.StaffPassword
)

func TestServeAdmitsATokenOnlyAsAListedDirectMember(t *testing.T) {
	t.Parallel()
	db := harness.StartManagedCompany(t)
	db.Agent("reader")
	db.Admin(`CREATE ROLE boss SUPERUSER LOGIN PASSWORD 'sesame' IN ROLE aidb_oauth; CREATE ROLE heir LOGIN PASSWORD 'sesame' IN ROLE staff;
		CREATE ROLE unlisted LOGIN PASSWORD 'sesame' IN ROLE aidb_oauth, aidb_users; CREATE ROLE stale LOGIN PASSWORD 'newer' IN ROLE aidb_oauth`)
	lines := []string{staffLine, "*:*:other:unlisted:sesame", "other:*:*:unlisted:sesame"}
	for _, role := range []string{"reader", "boss", "heir", "stale", "keeper"} {
		lines = append(lines, "*:*:*:"+role+":sesame")
	}
	db.WritePassfile(lines...)
	for role, want := range map[string]string{
		"reader": "not a direct member", "heir": "not a direct member", "keeper": "not a direct member", "boss": "as superuser",
		"unlisted": "passfile does not list", "*": "passfile does not list", "stale": "does not take the password",
	} {
		assert.Contains(t, db.Claiming(role).SQLFails("SELECT 1"), want, role)
	}
	assert.Equal(t, annAsStaff, db.Claiming("staff").SQL(harness.WhoAmI))
	assert.Contains(t, db.As("staff", harness.StaffPassword).SQLFails("SELECT 1"), tokenOnly)
	assert.Equal(t, `[{"role":"heir","sub":null}]`, db.As("heir", "sesame").SQL(harness.WhoAmI))
	assert.NotRegexp(t, "sesame|"+harness.StaffPassword, db.Log())

	command := harness.Program(t, nil, "check", db.URL(), "--token", db.Key.Sign(db.Claims("ann", nil)))
	code, output := harness.Finish(t, command)
	assert.Zero(t, code, output)
	assert.Regexp(t, "(?s)only to port 443.*role staff.*ok +tools", output)
}

func TestServeFollowsItsPassfileAndAdmitsNoTokenWhileThatIsBad(t *testing.T) {
	t.Parallel()
	db := harness.StartManagedCompany(t)
	ann, reader := db.Person("ann", nil), db.Agent("reader")
	db.Admin(`ALTER ROLE staff PASSWORD 'a:b\c'`)
	assert.Contains(t, ann.SQLFails("SELECT 1"), "does not take the password")
	const good = `127.0.0.1:*:postgres:staff:a\:b\\c`
	path := db.WritePassfile("\ufeff# Saved on Windows\r", "\r", good+"\r")
	assert.Equal(t, annAsStaff, ann.SQL(harness.WhoAmI))

	for why, spoil := range map[string]func(){
		"line 2 of":    func() { db.WritePassfile(good, "staff:hunter2") },
		"line 1 of":    func() { db.WritePassfile("*:*:*:other:", good) },
		"other users":  func() { require.NoError(t, os.Chmod(path, 0o644)) },
		"no such file": func() { require.NoError(t, os.Rename(path, path+".old")) },
	} {
		spoil()
		assert.Contains(t, ann.SQLFails("SELECT 1"), "passfile cannot be used", why)
		assert.Contains(t, db.Log(), why)
		reader.SQL("SELECT 1")

		code, output := harness.Finish(t, harness.Program(t, nil, "serve", "--dsn", db.DSN(), "--addr=127.0.0.1:0", "--oauth-passfile", path,
			"--oauth-issuer", db.Provider.URL, "--oauth-resource-url", db.URL(), "--oauth-role-claim=groups"))
		assert.Equal(t, 1, code, why)
		assert.Regexp(t, "--oauth-passfile.*"+why, output)
		assert.NotContains(t, output+db.Log(), "hunter2")

		require.NoError(t, os.Chmod(db.WritePassfile(good), 0o640))
		assert.Equal(t, annAsStaff, ann.SQL(harness.WhoAmI))
	}

	db.WritePassfile()
	assert.Contains(t, ann.SQLFails("SELECT 1"), "passfile does not list")
}

func TestServeRefusesToStartOnBadOAuthFlags(t *testing.T) {
	t.Parallel()
	db := harness.StartManagedCompany(t)
	good := []string{
		"MCP_ENDPOINT_DSN=" + db.DSN(), "MCP_ENDPOINT_ADDR=127.0.0.1:0", "MCP_ENDPOINT_OAUTH_ISSUER=" + db.Provider.URL,
		"MCP_ENDPOINT_OAUTH_RESOURCE_URL=" + db.URL(), "MCP_ENDPOINT_OAUTH_ROLE_CLAIM=groups", "MCP_ENDPOINT_OAUTH_PASSFILE=" + db.WritePassfile(staffLine),
	}
	for flag, want := range map[string]string{
		"--oauth-passfile=": "needs --oauth-passfile", "--oauth-issuer=": "no use without --oauth-issuer", "--oauth-passfile=" + db.Dir: "is a directory",
		"--oauth-issuer=id": "--oauth-issuer.*https URL", "--oauth-resource-url=": "--oauth-resource-url.*https URL",
		"--oauth-roles=support": "--oauth-roles.*value=role",
	} {
		code, output := harness.Finish(t, harness.Program(t, good, "serve", flag))
		assert.NotZero(t, code, flag)
		assert.Regexp(t, want, output)
		assert.NotContains(t, output, "serving")
	}
}

func TestServedClaimsCannotBeChanged(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.StartManagedCompany(t)
	db.Agent("reader")
	db.Admin(harness.DocExample(t, harness.SignInPage, "CREATE POLICY own") + "INSERT INTO tickets VALUES ('ann'), ('bob')")
	db.Admin("SELECT aidb.set_policy('staff', 'allow_ddl', 'on'); GRANT CREATE ON SCHEMA public TO staff")
	ann, own := db.Person("ann", nil), `[{"owner":"ann"}]`
	forge := strings.NewReplacer("@name", servedSetting, "@bob", madeUpClaims).Replace
	for _, statement := range []string{
		"SET @name = '@bob'", "SET LOCAL @name = '@bob'", "SELECT set_config('@name', '@bob', false)", "RESET @name", "RESET ALL",
		"CREATE FUNCTION pg_temp.set_config(text, text, boolean) RETURNS text LANGUAGE sql RETURN '@bob'",
	} {
		assert.Contains(t, ann.OK("execute_transaction", harness.Statements(forge(statement), "SELECT 'rows of ' || string_agg(owner, ',') FROM tickets")),
			`"rows of ann"`, statement)
		ann.SQL(forge(statement))
		assert.Equal(t, own, ann.SQL("SELECT owner FROM tickets"), statement)
	}
	ann.SQL("DISCARD ALL")
	assert.Equal(t, own, ann.SQL("SELECT owner FROM tickets"))
	ann.SQL(forge(`DO $$ BEGIN SET @name = '@bob'; COMMIT; ASSERT aidb.claims() ->> 'sub' = 'ann'; END $$`))
	for _, statement := range []string{"ALTER ROLE staff SET @name = '@bob'", "SET ROLE reader", "SET SESSION AUTHORIZATION reader"} {
		assert.Contains(t, ann.SQLFails(forge(statement)), "permission denied", statement)
	}

	db.Admin(forge("ALTER ROLE staff SET @name = '@bob'; CREATE FUNCTION as_bob() RETURNS SETOF tickets LANGUAGE sql SET @name = '@bob' AS 'TABLE tickets'"))
	assert.Equal(t, own, ann.SQL("SELECT owner FROM as_bob()"))
	assert.Equal(t, "u", db.Value("SELECT proparallel FROM pg_proc WHERE proname = 'claims'"))

	for _, role := range []string{"reader", "keeper"} {
		conn, err := logInDirectly(db.Cluster, "127.0.0.1", role, map[string]string{servedSetting: madeUpClaims})
		require.NoError(t, err)
		results, err := conn.Exec(t.Context(), forge("SELECT current_setting('@name'), aidb.claims()")).ReadAll()
		require.NoError(t, err)
		assert.Equal(t, [][]byte{[]byte(madeUpClaims), nil}, results[0].Rows[0], role)
	}
}

// With that password, a person could log in to Postgres as anyone.
func TestServedPeopleCannotSetTheirRolesPassword(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.StartManagedCompany(t, "confirm_changes", "on")
	ann := db.Person("ann", nil)
	const change = "ALTER ROLE staff PASSWORD 'sesame'"
	for statement, want := range map[string]string{
		change: "cannot change the schema", "DO $$ BEGIN " + change + "; END $$": "cannot change the schema",
		"DO $$ BEGIN " + change + "; COMMIT; END $$": "invalid transaction termination",
	} {
		assert.Contains(t, ann.SQLFails(statement), want)
		assert.Contains(t, ann.Stateless("execute_sql", args{"sql": statement}, nil).Text(), want, "no yes is asked for")
	}
	_, err := logInDirectly(db.Cluster, "127.0.0.1", "staff", nil)
	assert.ErrorContains(t, err, "password authentication failed")
	db.Agent("reader").SQL("CREATE TEMP TABLE others_may (n int)")
}

func TestClaimsPassAProxyOrTheTokenIsRefused(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse)
	db := harness.StartManagedCompany(t, "oauth_claims", "sub, note")
	ann := db.Person("ann", nil)
	assert.Equal(t, annAsStaff, ann.At(db.ServeAlso(db.Proxy(harness.Neon, true))).SQL(harness.WhoAmI))
	assert.Equal(t, annAsStaff, ann.At(db.ServeAlso(db.Proxy(harness.Windows, false))).SQL(harness.WhoAmI))
	assert.Contains(t, db.Person("ann", args{"note": strings.Repeat("é", 2000)}).SQLFails("SELECT 1"), "once escaped")

	db.Agent("reader")
	db.Admin("GRANT aidb_oauth TO reader")
	db.WritePassfile("*:*:*:reader:sesame", "*:*:*:reader.project:sesame")
	for i, through := range []struct{ role, dsn string }{
		{"reader.project", db.Proxy(harness.Supabase, true)}, {"reader.project", db.Proxy(harness.Supabase, false)},
		{"reader", db.Pooler("", "")}, {"reader", db.Pooler("", "ignore_startup_parameters = options")},
	} {
		assert.Contains(t, db.Claiming(through.role).At(db.ServeAlso(through.dsn)).SQLFails("SELECT 1"), "claims did not reach Postgres", fmt.Sprint("proxy ", i))
	}
}
