package install

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"mcp_endpoint/gosrc/dev/harness"
)

// reinstall puts the release into database postgres again, after a script of its installer's.
func (r release) reinstall(c *harness.Cluster, script string) {
	if r.standalone {
		c.Admin("SET ROLE keeper; DROP SCHEMA aidb, materialized CASCADE; SET check_function_bodies = off;" + script + ";" +
			harness.ReadSource(c.T, "extension/released/install--"+r.version+".sql"))
	} else {
		c.Admin("DROP EXTENSION mcp_endpoint;" + script + "; CREATE EXTENSION mcp_endpoint VERSION '" + r.version + "'")
	}
}

func TestTheUpdateTakesBackWhatDefaultPrivilegesGave(t *testing.T) {
	forEachRelease(t, func(t *testing.T, db *harness.Cluster, old release) {
		db.Admin("CREATE ROLE app; CREATE ROLE former; CREATE ROLE chosen")
		old.reinstall(db, `ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO app, former, aidb_users;
			ALTER DEFAULT PRIVILEGES GRANT ALL ON FUNCTIONS TO app; ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO app;
			ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO app`)
		db.Admin("ALTER DEFAULT PRIVILEGES FOR ROLE postgres, keeper REVOKE ALL ON TABLES FROM former")
		db.Admin("GRANT SELECT ON aidb.tools TO chosen; GRANT CREATE ON SCHEMA materialized TO app")
		assert.Equal(t, "t", db.Value("SELECT bool_and(has_table_privilege(name, 'aidb.tool_definitions', 'UPDATE')) FROM unnest('{app, former}'::name[]) AS name"))

		assert.Contains(t, old.update(db, "postgres"), "app lost the rights in schema aidb")
		assert.Equal(t, [][]string{{"app", "schema materialized"}, {"chosen", "view aidb.tools"}}, db.Admin(`
			SELECT refobjid::regrole::text, pg_describe_object(classid, objid, objsubid) FROM pg_shdepend
			WHERE refobjid = ANY ('{app, former, chosen}'::regrole[]) AND classid <> 'pg_default_acl'::regclass ORDER BY 1`))
		const ofAgents = `SELECT relname, privilege_type FROM pg_class, aclexplode(relacl)
			WHERE relnamespace = 'aidb'::regnamespace AND grantee = 'aidb_users'::regrole ORDER BY 1, 2`
		assert.Equal(t, db.AdminIn("fresh", ofAgents), db.Admin(ofAgents))
	})
}

func TestInstallTakesBackWhatDefaultPrivilegesGaveARestore(t *testing.T) {
	t.Parallel()
	db := harness.BootOwned(t)
	db.Runs("keeper", 0, "install")
	db.Admin("CREATE DATABASE restored OWNER keeper")
	db.AdminIn("restored", "CREATE ROLE app; ALTER DEFAULT PRIVILEGES FOR ROLE keeper GRANT ALL ON TABLES TO app")
	harness.MustRun(t, db.Command("pg_dump", "-Fc", "-f", "dump", "postgres"))
	harness.MustRun(t, db.Command("pg_restore", "--role", "keeper", "-d", "restored", "dump"))
	assert.Contains(t, db.Runs("keeper", 0, "install", "--dsn", "dbname=restored"), "app lost the rights")
	assert.Empty(t, db.Admin("SELECT objid FROM pg_shdepend WHERE refobjid = 'app'::regrole AND classid <> 'pg_default_acl'::regclass"))
}

func TestTheUpdateClosesTheWaysRoundRowSecurity(t *testing.T) {
	forEachRelease(t, func(t *testing.T, db *harness.Cluster, old release) {
		if old.version == "0.1.0" { // It has no create_agent.
			db.Admin("ALTER EXTENSION mcp_endpoint UPDATE TO '0.2.0'")
		}
		db.Admin(`SET ROLE keeper; CREATE SCHEMA shop; CREATE SCHEMA plain;
			CREATE TABLE shop.orders (tenant name, year int) PARTITION BY LIST (year);
			CREATE TABLE shop.orders_25 PARTITION OF shop.orders FOR VALUES IN (2025);
			ALTER TABLE shop.orders ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON shop.orders USING (tenant = session_user);
			CREATE VIEW shop.all_orders AS TABLE shop.orders; CREATE VIEW shop.mine WITH (security_invoker) AS TABLE shop.orders;
			CREATE SCHEMA reports; CREATE MATERIALIZED VIEW reports.kept AS TABLE shop.mine;
			INSERT INTO shop.orders VALUES ('clerk', 2025), ('rival', 2025)`)
		maker := map[bool]string{true: "keeper", false: "postgres"}[old.standalone]
		db.Admin("SET ROLE " + maker + `; SELECT aidb.create_agent('clerk', read => '{reports, plain}', write => '{shop}'); ALTER ROLE clerk PASSWORD 'sesame'`)
		clerk, auditor := db.As("clerk", "sesame"), db.Agent("auditor")
		db.Admin("GRANT USAGE ON SCHEMA shop TO auditor; GRANT SELECT ON shop.all_orders TO auditor")
		assert.Contains(t, clerk.SQL("TABLE shop.orders_25"), "rival")

		warnings := old.update(db, "postgres")
		assert.Contains(t, warnings, "agent clerk lost its default privileges there, and its grants on: shop.all_orders, shop.orders_25")
		db.Admin("SET ROLE keeper; CREATE TABLE shop.orders_26 PARTITION OF shop.orders FOR VALUES IN (2026); CREATE TABLE plain.later ()")
		for _, closed := range []string{"shop.orders_25", "shop.orders_26", "shop.all_orders", "reports.kept"} {
			assert.Contains(t, clerk.SQLFails("TABLE "+closed), "permission denied", closed)
		}
		assert.Equal(t, `[{"count":2}]`, clerk.SQL("SELECT count(*) FROM shop.orders FULL JOIN shop.mine ON false"))
		clerk.SQL("TABLE plain.later")

		// A grant that was made by hand stays, and is reported. A dump has it too.
		assert.Contains(t, auditor.SQL("TABLE shop.all_orders"), "rival")
		assert.Equal(t, [][]string{{"auditor"}}, db.Admin("SELECT role FROM aidb.check_agents()"))
		_, dump := harness.Finish(t, db.Command("pg_dump", "--schema=shop", "postgres"))
		assert.Contains(t, dump, "GRANT SELECT ON TABLE shop.all_orders TO auditor")
	})
}
