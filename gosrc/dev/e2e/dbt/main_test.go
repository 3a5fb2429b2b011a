// Package dbt tests from-dbt, from its manifests to an agent's answers.
package dbt

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
)

type args = harness.Args

const shop = "gosrc/dbt/testdata/shop/"

func TestMain(m *testing.M) { harness.Main(m) }

// start returns a cluster where the role builder may build tables and apply definitions.
func start(t *testing.T) *harness.Cluster {
	db := harness.Start(t)
	db.Admin("CREATE ROLE builder LOGIN PASSWORD 'sesame' IN ROLE aidb_admins; GRANT CREATE ON DATABASE postgres TO builder")
	return db
}

func saveTarget(t testing.TB, dir, manifest, semanticManifest string) string {
	target := filepath.Join(dir, "target")
	require.NoError(t, os.MkdirAll(target, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(target, "manifest.json"), []byte(manifest), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(target, "semantic_manifest.json"), []byte(semanticManifest), 0o600))
	return target
}

// importProject translates and applies manifests, of which nothing may be left out.
func importProject(db *harness.Cluster, manifest, semanticManifest string) {
	target := saveTarget(db.T, db.Dir, manifest, semanticManifest)
	db.Runs("builder", 0, "apply", db.Save("dbt.yaml", db.Runs("nobody", 0, "from-dbt", "--strict", target)))
}

func rowsOf(agent *harness.Agent, request any) string {
	return harness.ReplyMember(agent.T, agent.OK("semantic_query", request), "rows")
}
