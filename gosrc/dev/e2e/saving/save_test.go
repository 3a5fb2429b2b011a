package saving

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"mcp_endpoint/gosrc/dev/harness"
)

var formats = []string{"csv", "xlsx", "parquet"}

// noise is so many rows of 33 bytes that no format can pack much.
func noise(rows int) string {
	return fmt.Sprintf("SELECT md5(g::text) FROM generate_series(1, %d) g", rows)
}

// heldFiles are the saved files that a process has open, as the kernel names them.
func heldFiles(pid int) (names []string) {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	for _, descriptor := range descriptors {
		if name, _ := os.Readlink(descriptor); strings.HasPrefix(filepath.Base(name), "mcp_endpoint-") {
			names = append(names, name)
		}
	}
	return names
}

func TestAWholeResultIsSavedBehindALink(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db := harness.Start(t, "log_calls", "all", "trusted_proxies", "127.0.0.1")
	saver := db.AgentWith("saver", "export_max_bytes", "10MB", "max_rows", "100", "allowed_addresses", "127.0.0.1")
	db.Admin(`CREATE TABLE parted (n int, owner name) PARTITION BY RANGE (n); CREATE TABLE part PARTITION OF parted DEFAULT;
		INSERT INTO parted SELECT g, (ARRAY['saver', 'other'])[g % 2 + 1] FROM generate_series(1, 40000) g;
		ALTER TABLE parted ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON parted USING (owner = current_user);
		GRANT SELECT ON parted TO saver`)

	saved, file := saver.Save("csv", "SELECT * FROM parted ORDER BY n")
	assert.Equal(t, []string{"n", "owner", "int4", "name"}, append(saved.Columns, saved.Types...))
	assert.Len(t, saved.Rows, 5)
	assert.Equal(t, 20000, saved.RowCount)
	assert.Equal(t, 20000, strings.Count(file, ",saver\n"))
	assert.NotContains(t, file, "other")
	assert.WithinDuration(t, time.Now().Add(15*time.Minute), saved.File.Expires, time.Minute)
	link := saved.File.URL
	require.Regexp(t, "^"+db.Base()+`/files/[A-Z2-7]{26}/result-[-\d]+\.csv$`, link)

	part := saver.Get(link, "Range", "bytes=3-9")
	assert.Equal(t, []any{http.StatusPartialContent, "n,owner"}, []any{part.Status, part.Body})
	for name, want := range map[string]string{
		"Content-Disposition": `attachment; filename="` + filepath.Base(link) + `"`, "Content-Type": "text/csv; charset=utf-8",
		"X-Content-Type-Options": "nosniff", "Cache-Control": "no-store",
	} {
		assert.Equal(t, want, part.Header.Get(name))
	}
	secret := filepath.Base(filepath.Dir(link))
	for _, refused := range []harness.Reply{
		saver.Get(strings.Replace(link, secret, strings.ToLower(secret), 1)), saver.Get(link + "x"), saver.Get(db.Base() + "/files/"),
		saver.Get(link, "X-Forwarded-For", "192.0.2.1"),
	} {
		assert.Equal(t, http.StatusNotFound, refused.Status)
		assert.Contains(t, refused.Body, "This link has expired")
	}

	log := db.Log
	if harness.Serving() {
		log = db.Beside.Log
	}
	harness.Eventually(t, "the audit line is written", func() bool { return strings.Contains(log(), fmt.Sprintf(`"rows":20000,"file_bytes":%d,`, len(file))) })
	assert.NotContains(t, log(), secret)

	one := args{"sql": "SELECT 1", "save_as": "csv"}
	assert.Contains(t, saver.With("X-Forwarded-Proto", "https").OK("query", one), `"url":"https://127.0.0.1:`)
	db.Set("public_url", "https://mcp.example.com/db/")
	behindProxy := harness.Decode[harness.Saved](t, saver.OK("query", one)).File.URL
	path, found := strings.CutPrefix(behindProxy, "https://mcp.example.com/db/files/")
	require.True(t, found, behindProxy)
	assert.Equal(t, http.StatusOK, saver.Get(db.Base()+"/files/"+path, "Host", "mcp.example.com").Status)
}

func TestOnlyARoleThatMayExportIsOfferedIt(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db := harness.Start(t)
	db.Admin(`CREATE SCHEMA shop; CREATE TABLE shop.sales AS SELECT g AS id, 'r' || g % 3 AS region FROM generate_series(1, 1500) g;
		ALTER TABLE shop.sales ADD PRIMARY KEY (id); GRANT USAGE ON SCHEMA shop TO PUBLIC; GRANT SELECT ON shop.sales TO PUBLIC`)
	const model = `SELECT aidb.create_semantic_model('{"name": "%s", "source": "shop.sales", %s "measures": [{"name": "count", "agg": "count"}],
		"dimensions": [{"name": "id", "expr": "id", "type": "number"}, {"name": "region", "expr": "region", "type": "string"}]}')`
	db.Admin(fmt.Sprintf(model, "sales", "") + ";" + fmt.Sprintf(model, "capped", `"safety": {"max_rows": 3},`))
	made := db.Admin("SELECT * FROM aidb.create_agent('analyst')")[0]
	analyst, plain := db.As(made[0], made[1]), db.Agent("plain")
	for agent, want := range map[*harness.Agent]int{analyst: 2, plain: 0} {
		assert.Equal(t, want, strings.Count(agent.Post(harness.Message("tools/list", nil)).Body, `"save_as"`), agent.Role)
	}
	assert.Contains(t, plain.Fails("query", args{"sql": "SELECT 1", "save_as": "csv"}), "export_max_bytes is 0")

	ask := func(model, dimension string) args {
		return args{"measures": []string{model + ".count"}, "dimensions": []string{model + "." + dimension}, "save_as": "csv"}
	}
	saved := harness.Decode[harness.Saved](t, analyst.OK("semantic_query", ask("sales", "id")))
	assert.Equal(t, 1500, saved.RowCount)
	assert.Contains(t, analyst.Get(saved.File.URL).Body, "\uFEFFsales.id,sales.count\n")
	assert.Contains(t, analyst.OK("semantic_query", ask("capped", "region")), `"row_count":3`)
	assert.Contains(t, analyst.Fails("semantic_query", ask("capped", "id")), "more than 3 rows, the cap set by the model's max_rows")
}

func TestAwkwardResultsAreSavedOrRefusedByName(t *testing.T) {
	t.Parallel()
	db := harness.Start(t)
	saver := db.AgentWith("saver", "export_max_bytes", "100MB", "reply_budget", "2000", "call_timeout", "5min") // For a million rows under -race.
	db.Admin("CREATE TYPE mood AS ENUM ('calm'); CREATE DOMAIN price AS numeric(6, 2)")

	saved, file := saver.Save("csv", `SELECT '=1+1' AS "@a", '' AS b, NULL AS c, -1 AS d, '-1' AS e, ROW('calm'::mood) AS f FROM generate_series(1, 2)`)
	assert.Equal(t, "\uFEFF'@a,b,c,d,e,f\n"+strings.Repeat(`'=1+1,"",,-1,-1,"{""f1"":""calm""}"`+"\n", 2), file)
	assert.Regexp(t, `before 3 text cell.*xlsx and parquet`, saved.Hint)

	saved, file = saver.Save("parquet", "SELECT 1 AS z, 2.5::price AS z, true AS z_2, '{{1},{2}}'::int[] AS grid, 'infinity'::date AS day, sum(1.25) AS total")
	opened, err := parquet.OpenFile(strings.NewReader(file), int64(len(file)))
	require.NoError(t, err)
	assert.Regexp(t, `(?s)z \(INT\(32.*z_3 \(DECIMAL\(\d+,2.*boolean z_2.*grid \(STRING.*day \(STRING.*total \(DECIMAL\(38,2`, opened.Schema().String())
	assert.Contains(t, saved.Hint, `["grid" "day"] are text`)

	_, file = saver.Save("xlsx", "SELECT date '2025-03-01' AS day, 2.5::numeric(6, 2) AS price, '=1+1' AS \"=2\"")
	book, err := excelize.OpenReader(strings.NewReader(file))
	require.NoError(t, err)
	rows, _ := book.GetRows("Sheet1")
	assert.Equal(t, [][]string{{"day", "price", "=2"}, {"2025-03-01", "2.50", "=1+1"}}, rows)
	panes, _ := book.GetPanes("Sheet1")
	styleID, _ := book.GetCellStyle("Sheet1", "A1")
	style, _ := book.GetStyle(styleID)
	assert.True(t, panes.Freeze && panes.YSplit == 1 && style.Font.Bold)

	for _, format := range formats {
		saved, _ = saver.Save(format, "SELECT 1 WHERE false")
		assert.Zero(t, saved.RowCount)
		reply := saver.OK("query", args{"sql": "SELECT repeat('😀', 16000) FROM generate_series(1, 30)", "save_as": format})
		assert.LessOrEqual(t, len(reply), 2000)
		assert.Contains(t, reply, `"row_count":30,"cut_columns":["repeat"],"file"`)
	}
	for sql, want := range map[string]string{
		"SELECT repeat('😀', 16384) AS s":               `column "s" has more than 32767 characters in row 1`,
		"SELECT NULL FROM generate_series(1, 1048576)": "more than 1048575 rows",
		"SELECT repeat('x', 20000000)":                 "a row is larger than",
		"SELECT":                                       "no columns",
		"CREATE TEMP TABLE t ()":                       "no columns",
	} {
		assert.Contains(t, saver.Fails("query", args{"sql": sql, "save_as": "xlsx"}), want)
	}
}

func TestAFailedCallLeavesNoFile(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db, _ := harness.StartWithTable(t, "export_space", map[bool]string{false: "4MB", true: "4194304"}[harness.Serving()])
	saver, small := db.AgentWith("saver", "export_max_bytes", "10MB"), db.AgentWith("small", "export_max_bytes", "100kB")
	hasty := db.AgentWith("hasty", "export_max_bytes", "10MB", "call_timeout", "300ms")
	db.Admin("GRANT ALL ON t TO saver")
	pid, stalls := db.EndpointPID(), noise(20000)+" UNION ALL SELECT pg_sleep(60)::text"
	for _, format := range formats {
		fails := func(agent *harness.Agent, sql string) string {
			return agent.Fails("query", args{"sql": sql, "save_as": format})
		}
		assert.Contains(t, fails(small, noise(10000)), "export_max_bytes")
		assert.Regexp(t, "busy.*export_space", fails(saver, noise(150000)))
		assert.Contains(t, fails(saver, noise(10000)+" WHERE 1 / (9999 - g) < 2"), "division by zero")
		assert.Contains(t, fails(saver, "DELETE FROM t RETURNING n"), "read-only")
		assert.Contains(t, fails(hasty, stalls), "timeout")
		db.AwaitRunning(0, "pg_sleep")

		running := saver.Begin(t.Context(), "query", args{"sql": stalls, "save_as": format, "query_id": "q"})
		db.AwaitRunning(1, "pg_sleep")
		saver.OK("cancel_query", args{"query_id": "q"})
		assert.Contains(t, (<-running).Text, "cancelled")
		assert.Empty(t, heldFiles(pid), format)
	}

	saved, _ := saver.Save("csv", noise(30000)) // There is room, as the failures gave theirs back.
	running := saver.Begin(context.Background(), "query", args{"sql": stalls, "save_as": "parquet"})
	harness.Eventually(t, "the file and its scratch file are open", func() bool { return len(heldFiles(pid)) == 3 })
	db.AwaitRunning(1, "pg_sleep")
	held := heldFiles(pid)
	require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	assert.True(t, (<-running).IsError)
	for _, name := range held {
		assert.NotContains(t, name, db.DataDir)
		assert.NoFileExists(t, strings.TrimSuffix(name, " (deleted)"))
	}
	db.AwaitNewEndpoint(pid)
	assert.Contains(t, saver.Get(saved.File.URL).Body, "Ask for the file again")
}

func TestOnStdioAFileGoesIntoADirectory(t *testing.T) {
	t.Parallel()
	db := harness.Start(t)
	db.Agent("reader")
	home, chosen := t.TempDir(), filepath.Join(t.TempDir(), "new")
	for dir, flags := range map[string][]string{home + "/.cache/mcp-endpoint/exports": {"stdio"}, chosen: {"stdio", "--export-dir", chosen}} {
		program := harness.Program(t, append(db.LoginEnv("reader"), "HOME="+home), flags...)
		session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: program}, nil)
		require.NoError(t, err)
		call := func(arguments args) (*sdk.CallToolResult, string) {
			result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "query", Arguments: arguments})
			require.NoError(t, err)
			return result, result.Content[0].(*sdk.TextContent).Text
		}
		holds := func(reply string, want []byte) {
			file := harness.Decode[harness.Saved](t, reply).File
			assert.Equal(t, []string{dir, ""}, []string{filepath.Dir(file.Path), file.URL})
			content, err := os.ReadFile(file.Path)
			require.NoError(t, err)
			assert.Equal(t, want, content)
		}
		_, first := call(args{"sql": "SELECT 1 AS n", "save_as": "csv"})
		_, second := call(args{"sql": "SELECT 2 AS n", "save_as": "csv"})
		drawn, third := call(args{"sql": "SELECT 'a', 2", "chart": "bar"})
		failed, _ := call(args{"sql": "SELECT 1 / g FROM generate_series(-9, 0) g", "save_as": "parquet"})
		assert.True(t, failed.IsError)
		holds(first, []byte("\uFEFFn\n1\n"))
		holds(second, []byte("\uFEFFn\n2\n"))
		holds(third, drawn.Content[1].(*sdk.ImageContent).Data)
		require.NoError(t, session.Close())

		entries, err := os.ReadDir(dir)
		require.NoError(t, err)
		assert.Len(t, entries, 3)
		for _, path := range []string{dir, filepath.Join(dir, entries[0].Name())} {
			info, err := os.Stat(path)
			require.NoError(t, err)
			assert.Zero(t, info.Mode().Perm()&0o077, "%s is private", path)
		}
	}
}
