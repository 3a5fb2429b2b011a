package statements

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"
	"pgregory.net/rapid"

	"mcp_endpoint/gosrc/dev/harness"
)

const savedRowsPerType = 60

// savedScalars adds the values that each format has a type for, and those at its edges.
func savedScalars() []randomScalar {
	oneOf := func(texts ...string) sqlGenerator { return asSQLText(rapid.SampledFrom(texts)) }
	modern := fillSQL("timestamp '1899-12-01' + interval '%s microseconds'", integersBetween(0, 1<<53))
	return append(randomScalars(),
		randomScalar{typeName: "bool", expressions: oneOf("t", "f")},
		randomScalar{typeName: "json", expressions: oneOf(`"a"`, `-1`, `null`, `{"a": [1, "=b"]}`)},
		randomScalar{typeName: "numeric(12,2)", expressions: rapid.StringMatching(`-?[0-9]{1,10}\.[0-9]{2}`)},
		randomScalar{typeName: "numeric", expressions: rapid.StringMatching(`-?[0-9]{1,19}(\.[0-9]{1,19})?`)},
		randomScalar{typeName: "numeric", expressions: oneOf("NaN", "Infinity", "-Infinity", "1.5", "1e-400", "1e400", "0.000")},
		randomScalar{typeName: "timestamp", expressions: modern},
		randomScalar{typeName: "timestamptz", expressions: modern},
		randomScalar{typeName: "date", expressions: oneOf("infinity", "-infinity", "1900-02-28", "1900-03-01", "9999-12-31", "10000-01-01", "0044-03-15 BC")},
		randomScalar{typeName: "time", expressions: oneOf("00:00", "24:00")},
		randomScalar{typeName: "varchar", expressions: asSQLText(rapid.StringMatching(`[-=+@ \t\r1a.<&]{0,4}|_x000[DA]_|_x005F_x0041_|007`))},
	)
}

// TestValuesAtRandomSurviveEachFormat compares each file with what query gives, or with the table itself.
func TestValuesAtRandomSurviveEachFormat(t *testing.T) {
	t.Parallel()
	db, _ := startForValues(t, "UTF8")
	saver := db.AgentWith("saver", "export_max_bytes", "10MB")
	db.Admin(`CREATE TYPE textrange AS RANGE (subtype = text, collation = "C")`)
	for _, scalar := range savedScalars() {
		t.Run(scalar.typeName, func(t *testing.T) {
			db, saver := &harness.Cluster{Cluster: db.Cluster, T: t}, saver.In(t)
			tuples := make([]string, savedRowsPerType)
			for seed := range tuples {
				tuples[seed] = fmt.Sprintf("(%d, (%s)::%s)", seed+1, scalar.expressions.Example(seed), scalar.typeName)
			}
			db.Admin(fmt.Sprintf(`DROP TABLE IF EXISTS sample;
				CREATE TABLE sample AS SELECT n, v, CASE n %% 4 WHEN 0 THEN '{}' WHEN 1 THEN ARRAY[v] WHEN 2 THEN ARRAY[NULL, v, v] END AS list
				FROM (VALUES %s, (0, NULL::%s)) AS given (n, v);
				GRANT SELECT ON sample TO PUBLIC`, strings.Join(tuples, ", "), scalar.typeName))
			const sql = "SELECT v, list, n FROM sample ORDER BY n"
			want := harness.Decode[harness.Saved](t, saver.OK("query", args{"sql": sql}))

			_, file := saver.Save("csv", sql)
			checkCSV(t, want, file)
			_, file = saver.Save("xlsx", sql)
			checkWorkbook(t, want, file)
			_, file = saver.Save("parquet", sql)
			checkParquet(db, want, file)
		})
	}
}

// textOf is a value of a reply without the quotes of a JSON string.
func textOf(value json.RawMessage, typeName string) (text string) {
	if value[0] != '"' || strings.HasPrefix(typeName, "json") || json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

// isNull tells NULL from json's own null, which only the first row lacks.
func isNull(want harness.Saved, row, column int) bool {
	return string(want.Rows[row][column]) == "null" && (row == 0 || want.Types[column] != "json")
}

var (
	csvCell     = regexp.MustCompile(`("(?:[^"]|"")*"|[^",\r\n]*)[,\n]`)
	formula     = regexp.MustCompile(`^[ \t\r\n]*[-=+@](?s:.)`)
	plainNumber = regexp.MustCompile(`^-\d+(\.\d+)?$`)
	notText     = regexp.MustCompile(`^(int\d|float\d|numeric|bool|date|timestamp|timestamptz)$`)
)

func checkCSV(t *testing.T, want harness.Saved, file string) {
	rows, found := strings.CutPrefix(file, "\uFEFFv,list,n\n")
	require.True(t, found)
	cells := csvCell.FindAllStringSubmatch(rows, -1)
	require.Len(t, cells, 3*len(want.Rows))
	for i, cell := range cells {
		got, typeName := cell[1], want.Types[i%3]
		require.Equal(t, isNull(want, i/3, i%3), got == "", "only NULL is an empty cell")
		if got == "" {
			continue
		}
		if got[0] == '"' {
			got = strings.ReplaceAll(got[1:len(got)-1], `""`, `"`)
		}
		text := textOf(want.Rows[i/3][i%3], typeName)
		if !notText.MatchString(typeName) && formula.MatchString(text) && !plainNumber.MatchString(text) {
			text = "'" + text
		}
		require.Equal(t, text, got)
	}
}

func checkWorkbook(t *testing.T, want harness.Saved, file string) {
	book, err := excelize.OpenReader(strings.NewReader(file), excelize.Options{RawCellValue: true})
	require.NoError(t, err)
	defer book.Close()
	for i := range 3 * len(want.Rows) {
		name, typeName := fmt.Sprintf("%c%d", 'A'+i%3, i/3+2), want.Types[i%3]
		got, _ := book.GetCellValue("Sheet1", name)
		stored, _ := book.GetCellType("Sheet1", name)
		text := textOf(want.Rows[i/3][i%3], typeName)
		number, err := strconv.ParseFloat(text, 64)
		fits := err == nil && (math.Abs(number) > 1e-307 && math.Abs(number) < 1e308 || strings.Trim(text, "-0.") == "")
		moment, inExcel := excelMoment(text)
		switch {
		case isNull(want, i/3, i%3):
			require.Equal(t, []any{"", excelize.CellTypeUnset}, []any{got, stored})
		case typeName == "bool":
			require.Equal(t, []any{text == "true", excelize.CellTypeBool}, []any{got == "1", stored})
		case notText.MatchString(typeName) && fits && (typeName[0] == 'f' || significantDigits(text) <= 15):
			require.Equal(t, []any{text, excelize.CellTypeUnset}, []any{got, stored})
		case notText.MatchString(typeName) && inExcel:
			days, _ := new(big.Rat).SetString(got)
			require.NotNil(t, days, text)
			micros := days.Mul(days.Sub(days, big.NewRat(25569, 1)), big.NewRat(86400e6, 1))
			off, _ := micros.Sub(micros, big.NewRat(moment.UnixMicro(), 1)).Float64()
			require.Less(t, math.Abs(off), 1.0, "%s is stored as %s", text, got)
		default:
			require.Equal(t, []any{text, excelize.CellTypeInlineString}, []any{got, stored})
		}
	}
}

func significantDigits(text string) int {
	if strings.Contains(text, ".") {
		text = strings.TrimRight(text, "0")
	}
	return len(strings.TrimLeft(strings.Replace(text, ".", "", 1), "-0"))
}

// excelMoment reports whether Excel's count of days holds the date or time. From June 2079 it has no microseconds.
func excelMoment(text string) (time.Time, bool) {
	for _, layout := range []string{time.DateOnly, time.RFC3339, "2006-01-02T15:04:05"} {
		if moment, err := time.Parse(layout, text); err == nil {
			return moment, text >= "1900-03-01" && (text < "2079-06-05" || moment.Nanosecond()%1e6 == 0)
		}
	}
	return time.Time{}, false
}

// checkParquet has Postgres compare each typed value with the table's. Text must be what query gives.
func checkParquet(db *harness.Cluster, want harness.Saved, file string) {
	t := db.T
	opened, err := parquet.OpenFile(strings.NewReader(file), int64(len(file)))
	require.NoError(t, err)
	rows := make([]parquet.Row, len(want.Rows)+1)
	count, err := parquet.NewReader(opened).ReadRows(rows)
	require.True(t, err == nil || errors.Is(err, io.EOF), err)
	require.Equal(t, len(want.Rows), count)

	checks := []string{"true"}
	for n, row := range rows[:count] {
		row.Range(func(column int, values []parquet.Value) bool {
			leaf, _ := opened.Schema().Lookup(opened.Schema().Columns()[column]...)
			name, wanted := want.Columns[column], want.Rows[n][column:column+1]
			require.Equal(t, name, opened.Schema().Columns()[column][0])
			require.Equal(t, isNull(want, n, column), values[0].DefinitionLevel() == 0)
			if name == "list" && values[0].DefinitionLevel() > 0 {
				wanted = harness.Decode[[]json.RawMessage](t, string(wanted[0]))
				if values[0].DefinitionLevel() == 1 {
					values = nil
				}
			}
			require.Len(t, values, len(wanted))
			for i, value := range values {
				place := map[bool]string{false: name, true: fmt.Sprintf("list[%d]", i+1)}[name == "list"]
				if literal := sqlOfParquet(value, leaf.Node.Type()); literal != "" {
					checks = append(checks, fmt.Sprintf("(SELECT %s %s FROM sample WHERE n = %d)", place, literal, n))
				} else {
					require.Equal(t, textOf(wanted[i], want.Types[column]), string(value.ByteArray()))
				}
			}
			return true
		})
	}
	for i, row := range db.Admin("VALUES (" + strings.Join(checks, "), (") + ")") {
		assert.Equal(t, "t", row[0], checks[i])
	}
}

// sqlOfParquet is the test that a value of the table must pass, or "" for text.
func sqlOfParquet(value parquet.Value, stored parquet.Type) string {
	switch name := stored.String(); {
	case value.IsNull():
		return "IS NULL"
	case name == "STRING" || name == "JSON":
		return ""
	case strings.HasPrefix(name, "DECIMAL"):
		var precision, scale int
		_, _ = fmt.Sscanf(name, "DECIMAL(%d,%d)", &precision, &scale)
		unscaled := new(big.Int).SetBytes(value.ByteArray())
		if value.ByteArray()[0] >= 0x80 {
			unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(value.ByteArray()))))
		}
		return fmt.Sprintf("= '%se-%d'::numeric(%d,%[2]d)", unscaled, scale, precision)
	case name == "DATE":
		return fmt.Sprintf("= date '1970-01-01' + %d", value.Int32())
	case strings.HasPrefix(name, "TIMESTAMP"):
		moment := fmt.Sprintf("= (timestamp '1970-01-01' + interval '%d microseconds')", value.Int64())
		if strings.Contains(name, "=true") {
			return moment + " AT TIME ZONE 'UTC'"
		}
		return moment
	case strings.HasPrefix(name, "TIME"):
		return fmt.Sprintf("= time '00:00' + interval '%d microseconds'", value.Int64())
	case name == "UUID":
		return fmt.Sprintf("= '%x'", value.ByteArray())
	case name == "BYTE_ARRAY":
		return fmt.Sprintf(`= '\x%x'`, value.ByteArray())
	case name == "DOUBLE":
		return fmt.Sprintf("= '%v'", value.Double())
	}
	return fmt.Sprintf("= '%s'", value)
}
