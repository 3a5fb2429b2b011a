package ingest

import (
	"encoding/csv"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"mcp_endpoint/gosrc/lists"
)

func TestQuotes(t *testing.T) {
	none, backslash := Options{Quote: "none"}, Options{Escape: `\`}
	const speech = "line\tn\n\"Go away\t1\nPlain\t2\nand stay away\"\t3\n"
	checkSamples(t, CSV, []sample{
		{content: "item,qty\nMonitor 27\",2\nCable,3\n", table: "item text, qty bigint\nMonitor 27\"|2\nCable|3\n", note: silent},
		{content: "a;b\n5' 11\";the \"Boss\" said\n6\";\"x;y\" \n", table: "a text, b text\n5' 11\"|the \"Boss\" said\n6\"|x;y\n"},
		{content: "a;\"b,c\"\nx;\"y,z\"\n", table: "a text, b_c text\nx|y,z\n"},

		{content: speech, note: `1, the first on line 2. If quotes are only text, set options.quote to "none"`},
		{content: speech, options: none, table: "line text, n bigint\n\"Go away|1\nPlain|2\nand stay away\"|3\n"},
		{content: speech, options: Options{Quote: `"`}, note: silent},
		{content: "a,b,c\r\nx,\",1\r\n\r\ny,\",2\r\n", note: "options.quote"},
		{content: "a,b,c\nx,\"two\nlines\",1\n", note: silent},
		{content: "a\tb\n\"Hi\" she said\t1\n", refusal: `options.quote to "none"`},

		{content: "a,b\n'x,y','it''s'\n", options: Options{Quote: "'"}, table: "a text, b text\nx,y|it's\n"},
		{content: "a,b\n'x','1'\n", note: `set options.quote to "'"`},
		{content: "a¦b\n´x¦y´¦z\n", options: Options{Quote: "´", Delimiter: "¦"}, table: "a text, b text\nx¦y|z\n"},

		{content: "id,t\n" + `1,"say \"hi\" now"`, refusal: `options.escape to "\\"`},
		{content: "id,t\n" + `1,"5\""`, refusal: "options.escape"},
		{content: "id,t\n" + `1,"say \"hi\" now"`, options: backslash, table: "id bigint, t text\n1|say \"hi\" now\n"},
		{content: "a,b,c\n" + `"C:\dir\\",x\,y,"""\""`, options: backslash, table: "a text, b text, c text\n" + `C:\\dir\\|x,y|""` + "\n"},
		{content: "a,b\n" + `"C:\",x`, table: "a text, b text\n" + `C:\\|x` + "\n"},
		{content: "a\n\"x\"\"y\"\n", options: Options{Escape: `"`}, table: "a text\nx\"y\n"},

		{content: "a\n", options: Options{Quote: "''"}, refusal: "options.quote must be one character"},
		{content: "a\n", options: Options{Escape: ";", Delimiter: ";"}, refusal: "no other job"},
	})
}

func TestTextColumnsKeepQuotedCellsAsWritten(t *testing.T) {
	const content = "\" t \",n\r\n\" A \",\" 1 \"\r\n\"\",2\r\n,3\r\n\"x\r\ny\",\"\"\r\n B ,4\r\n"
	checkSamples(t, CSV, []sample{
		{content: content, table: "t text, n bigint\n A |1\n|2\n\\N|3\nx\\r\\ny|\\N\nB|4\n"},
		{content: "t,n\n\"\",1\n", options: Options{Nulls: []string{""}}, table: "t text, n bigint\n\\N|1\n"},
		{content: "t\n\" 1 \"\n", types: map[string]Type{"t": {"varchar", Strings}}, table: "t varchar\n 1 \n"},
	})
}

func TestFormulaAroundText(t *testing.T) {
	checkSamples(t, CSV, []sample{
		{content: "sku,n\n=\"00123\",4\n\"=\"\"98765\"\"\",5\n", table: "sku text, n bigint\n00123|4\n98765|5\n", note: "2, the first on line 2"},
		{content: "f,n\n=\"a\"&\"b\",4\n=\",5\n", table: "f text, n bigint\n=\"a\"&\"b\"|4\n=\"|5\n"},
	})
}

func TestDecoding(t *testing.T) {
	checkSamples(t, CSV, []sample{
		{content: utf16("a\nx\uFFFDy\n"), table: "a text\nx\uFFFDy\n", note: "U+FFFD"},
		{content: utf16("a\n\uFFFD\n")[2:], options: Options{Encoding: "utf-16le"}, table: "a text\n\uFFFD\n"},
		{content: utf16("a\nx") + "\x00\xd8\n\x00", note: "(line 2). Check options.encoding"},
		{content: "a\n\x81\x20\n", options: Options{Encoding: "shift_jis"}, note: "(line 2). Check options.encoding"},
		{content: "\ufeffa\n\xe9\n", refusal: "line 2 has"},
		{content: "a\nx\n\xc3", refusal: "line 3 has"},
	})
}

// Whatever encoding/csv reads, recordReader reads alike.
func TestRecordsAgreeWithTheStandardLibrary(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "é", " ", ",", ",", `"`, `""`, `,"`, `",`, "\n", "\r\n", `\`, strings.Repeat("x", 254)})
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			text := strings.Join(rapid.SliceOfN(pieces, 0, 12).Draw(t, "text"), "")
			standard := csv.NewReader(strings.NewReader(text))
			standard.FieldsPerRecord, standard.TrimLeadingSpace = -1, true
			records, err := standard.ReadAll()
			if err != nil {
				continue
			}
			var want, got [][]string
			for _, fields := range records {
				if row := lists.Map(fields, strings.TrimSpace); strings.Join(row, "") != "" {
					want = append(want, row)
				}
			}
			ours := (&layout{File: new(fileOf(CSV, text)), dialect: dialect{quote: `"`}}).openCSV(",")
			for _, err = ours.read(); err == nil; _, err = ours.read() {
				if extent(ours.cells) > 0 {
					got = append(got, lists.Map(ours.cells, func(value cell) string { return strings.ReplaceAll(value.text, "\r\n", "\n") }))
				}
			}
			require.ErrorIs(t, err, io.EOF)
			require.Equal(t, want, got)
		}
	})
}
