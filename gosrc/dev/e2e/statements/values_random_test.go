package statements

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
)

// Each type's values go through one call, so a failure names its value without shrinking.
const randomValuesPerType = 300

// storeRandomValues makes the table sample (n, v, back) and returns v as execute_sql renders it.
func storeRandomValues(t *testing.T, db *harness.Cluster, reader *harness.Agent, typeName string, expressions sqlGenerator) []json.RawMessage {
	t.Helper()
	tuples := make([]string, randomValuesPerType)
	for seed := range tuples {
		tuples[seed] = fmt.Sprintf("(%d, (%s)::%s)", seed+1, expressions.Example(seed), typeName)
	}
	db.Admin(fmt.Sprintf(`
		DROP TABLE IF EXISTS sample;
		CREATE TABLE sample (n int, v %[1]s, back %[1]s);
		GRANT ALL ON sample TO PUBLIC;
		INSERT INTO sample (n, v) VALUES %[2]s`, typeName, strings.Join(tuples, ", ")))

	rows := harness.Decode[[]struct{ V json.RawMessage }](t, reader.SQL("SELECT v FROM sample ORDER BY n"))
	require.Len(t, rows, randomValuesPerType)
	values := make([]json.RawMessage, len(rows))
	for i, row := range rows {
		values[i] = row.V
	}
	return values
}

func TestValuesAtRandomCastBack(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db, reader := startForValues(t, "UTF8")
	db.Admin(`CREATE TYPE textrange AS RANGE (subtype = text, collation = "C")`)
	for _, scalar := range randomScalars() {
		t.Run(scalar.typeName, func(t *testing.T) {
			db, reader := &harness.Cluster{Cluster: db.Cluster, T: t}, reader.In(t)
			var texts, literals []string
			for _, value := range storeRandomValues(t, db, reader, scalar.typeName, scalar.expressions) {
				text := string(value)
				if value[0] == '"' {
					require.NoError(t, json.Unmarshal(value, &text))
				}
				texts, literals = append(texts, text), append(literals, quoteSQLText(text))
			}

			parse := "(ARRAY[%s])[n]::" + scalar.typeName
			if scalar.typeName == "bytea" {
				parse = "decode((ARRAY[%s])[n], 'base64')"
			}
			reader.SQL("UPDATE sample SET back = " + fmt.Sprintf(parse, strings.Join(literals, ", ")))

			for i, row := range db.Admin("SET IntervalStyle = iso_8601; SELECT v, back FROM sample ORDER BY n") {
				require.Equal(t, row[0], row[1], "cast back from %s", texts[i])
				if scalar.asPostgresPrints {
					require.Equal(t, row[0], texts[i])
				}
			}
		})
	}
}

func TestValuesAtRandomInContainersMatchToJSON(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db, reader := startForValues(t, "UTF8")
	db.Admin(`
		CREATE TYPE note AS (title text, lines text[], doc jsonb);
		CREATE TYPE read_in_binary AS (owner name, first note, rest note[]);
		CREATE TYPE read_as_text AS (owner regclass, first note, rest note[])`)
	for _, typeName := range []string{"read_in_binary[]", "read_as_text[]"} {
		t.Run(typeName, func(t *testing.T) {
			db, reader := &harness.Cluster{Cluster: db.Cluster, T: t}, reader.In(t)
			values := storeRandomValues(t, db, reader, typeName, randomNotebooks())
			for i, row := range db.Admin("SELECT to_json(v) FROM sample ORDER BY n") {
				assert.JSONEq(t, row[0], string(values[i]))
			}
		})
	}
}
