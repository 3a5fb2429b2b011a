package statements

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
	"mcp_endpoint/gosrc/dev/sandbox"
)

// startForValues returns a cluster and an agent whose settings change the text
// output of dates, intervals, bytea and floats.
func startForValues(t *testing.T, encoding string) (*harness.Cluster, *harness.Agent) {
	t.Helper()
	var options sandbox.Options
	if encoding != "UTF8" {
		options.InitdbArgs = []string{"--locale=C", "--encoding=" + encoding}
	}
	db := harness.StartWith(t, options)
	reader := db.Agent("reader")
	db.Admin(`
		ALTER ROLE reader SET DateStyle = 'German, DMY';
		ALTER ROLE reader SET IntervalStyle = sql_standard;
		ALTER ROLE reader SET TimeZone = 'Asia/Kathmandu';
		ALTER ROLE reader SET bytea_output = escape;
		ALTER ROLE reader SET extra_float_digits = -14`)
	return db, reader
}

func readValuesFile(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return string(content)
}

// checkValueCases reads lines that hold an SQL expression, a tab and its exact JSON.
func checkValueCases(t *testing.T, reader *harness.Agent, name string) {
	for line := range strings.Lines(readValuesFile(t, name)) {
		expression, want, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		t.Run(expression, func(t *testing.T) {
			assert.Equal(t, `[{"v":`+want+`}]`, reader.In(t).SQL("SELECT "+expression+" AS v"))
		})
	}
}

func TestValuesOfBuiltInTypes(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db, reader := startForValues(t, "UTF8")
	checkValueCases(t, reader, "values_builtin.tsv")
	if hasInfiniteIntervals := db.Value("SELECT current_setting('server_version_num')::int >= 170000") == "t"; hasInfiniteIntervals {
		assert.Equal(t, `[{"v":["infinity","-infinity"]}]`, reader.SQL("SELECT '{infinity,-infinity}'::interval[] AS v"))
	}
}

func TestValuesOfUserAndExtensionTypes(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db, reader := startForValues(t, "UTF8")
	db.Admin(readValuesFile(t, "values_user.sql"))
	checkValueCases(t, reader, "values_user.tsv")
}

func TestValuesThatCannotBeRenderedAreRefused(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db, reader := startForValues(t, "UTF8")
	db.Admin(readValuesFile(t, "values_user.sql"))

	for typeName, reason := range map[string]string{
		"money":                "lc_monetary",
		"money[]":              "holds money",
		"shop.price[]":         "holds money",
		"shop.offer":           "holds money",
		"shop.offer[]":         "holds money",
		"shop.moneyrange":      "holds money",
		"shop.moneymultirange": "holds money",
		"shop.visit":           "timestamptz depends on settings",
		"pg_class":             "float4 depends on settings",
	} {
		refusal := reader.SQLFails("SELECT NULL::" + typeName + " AS culprit WHERE false")
		for _, part := range []string{"culprit", "type " + typeName + " ", reason, "cast"} {
			assert.Contains(t, refusal, part)
		}
	}

	for expression, typeName := range map[string]string{
		"1::shop.price":                  "money",
		"ROW(1::money)":                  "money",
		"ARRAY[ROW(ROW(1::shop.price))]": "money",
		"ROW('pg_class'::regclass)":      "regclass",
		"ROW('a.b'::ltree)":              "ltree",
	} {
		refusal := reader.SQLFails("SELECT " + expression + " AS culprit")
		for _, part := range []string{"culprit", typeName, "cast"} {
			assert.Contains(t, refusal, part)
		}
	}
}

func TestValuesOfEveryBuiltInTypeButMoney(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db, reader := startForValues(t, "UTF8")
	// Catalog row types and pseudo-types are left to other tests.
	var columns []string
	for _, row := range db.Admin(`
		SELECT format_type(t.oid, -1) FROM pg_type t LEFT JOIN pg_type element ON element.oid = t.typelem
		WHERE t.typtype NOT IN ('c', 'p') AND element.typtype IS DISTINCT FROM 'c'`) {
		switch name := row[0]; {
		case strings.HasPrefix(name, "money"):
			assert.Contains(t, reader.SQLFails("SELECT NULL::"+name), "money")
		case strings.HasSuffix(name, "[]"):
			// An array names its element type on the wire, so this checks that pairing too.
			columns = append(columns, fmt.Sprintf("ARRAY[NULL]::%s AS c%d", name, len(columns)))
		default:
			columns = append(columns, fmt.Sprintf("NULL::%s AS c%d", name, len(columns)))
		}
	}
	rows := harness.Decode[[]map[string]any](t, reader.SQL("SELECT "+strings.Join(columns, ", ")))
	assert.Len(t, rows[0], len(columns))
	assert.Greater(t, len(columns), 150)
}

func TestValuesOfEverySystemRelation(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db, reader := startForValues(t, "UTF8")
	// Fill the columns whose types appear nowhere else.
	db.Admin(`
		CREATE TABLE sampled AS SELECT n % 5 AS a, n % 10 AS b FROM generate_series(1, 100) n;
		CREATE STATISTICS pairs ON a, b, (a + b) FROM sampled;
		ANALYZE sampled;
		ALTER TABLE sampled ADD c int DEFAULT 1;
		ALTER ROLE reader SUPERUSER`)
	relations := db.Admin(`
		SELECT oid::regclass FROM pg_class
		WHERE relkind IN ('r', 'v') AND relnamespace IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)`)
	require.Greater(t, len(relations), 200)
	for _, relation := range relations {
		limit := " LIMIT 100"
		if relation[0] == "pg_shmem_allocations_numa" {
			limit = " LIMIT 0" // Postgres itself cannot read it on a host without NUMA.
		}
		assert.True(t, json.Valid([]byte(reader.SQL("SELECT * FROM "+relation[0]+limit))), relation[0])
	}
	assert.Contains(t, reader.SQL("SELECT stxdexpr FROM pg_statistic_ext_data"), `"stanumbers1":[0.1,0.1,`)
}

func TestValuesInOtherEncodings(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	for encoding, word := range map[string]string{"LATIN1": "café", "EUC_JP": "表示", "SQL_ASCII": "naïve"} {
		t.Run(encoding, func(t *testing.T) {
			db, reader := startForValues(t, encoding)
			withWord := strings.NewReplacer("WORD", word).Replace
			db.Admin(withWord(`
				CREATE TYPE label AS ENUM ('WORD');
				CREATE TYPE "WORD" AS ("WORD" label, type regtype)`))
			assert.Equal(t,
				withWord(`[{"WORD":"WORD","name":["WORD"],"json":{"WORD":1},"xml":"<a>WORD</a>","vector":"'WORD'","query":"'WORD'",`+
					`"label":"WORD","composite":{"WORD":"WORD","type":"\"WORD\""}}]`),
				reader.SQL(withWord(`
					SELECT 'WORD' AS "WORD", '{WORD}'::name[] AS name, '{"WORD": 1}'::jsonb AS json, '<a>WORD</a>'::xml AS xml,
					       'WORD'::tsvector AS vector, 'WORD'::tsquery AS query, 'WORD'::label AS label,
					       ROW('WORD', '"WORD"')::"WORD" AS composite`)))
		})
	}
}

func TestValuesThatAreNotUTF8AreRefused(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	_, reader := startForValues(t, "SQL_ASCII")
	assert.Contains(t, reader.SQLFails(`SELECT E'caf\xe9'`), "UTF8")
	assert.Equal(t, `[{"v":"Y2Fm6Q=="}]`, reader.SQL(`SELECT convert_to(E'caf\xe9', 'SQL_ASCII') AS v`))
}

func TestValuesTypeLookUpIgnoresTheSearchPath(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.WithReuse, harness.ThroughServe)
	db, reader := startForValues(t, "UTF8")
	db.Admin(readValuesFile(t, "values_user.sql"))
	db.Admin(readValuesFile(t, "values_decoys.sql"))
	db.Admin("ALTER ROLE reader SET search_path = decoy, pg_catalog")
	assert.Equal(t,
		`[{"a":[{"id":1,"Say \"hi\"":"glad","sold":["2025-03-09"]}],"b":"{[glad,)}"}]`,
		reader.SQL(`SELECT '{"(1,glad,{2025-03-09})"}'::shop.item[] AS a, '{[glad,)}'::shop.moodmultirange AS b`))
}
