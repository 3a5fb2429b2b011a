package ingest

import (
	"encoding/csv"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func utf16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestCSVAsPeopleSaveIt(t *testing.T) {
	const (
		clean = "name,amount,day\nZoë,1234.5,2024-01-31\nBo,-2.25,2024-02-01\n"
		table = "name text, amount numeric, day date\nZoë|1234.5|2024-01-31\nBo|-2.25|2024-02-01\n"
	)
	samples := []sample{
		{content: strings.Replace(clean, "ë", "\xeb", 1), options: Options{Encoding: "windows-1252"}},
		{content: "a,b,c\n" + clean, options: Options{SkipRows: new(1)}},
		{content: clean + "Total,1232.25,\n\nSource: us\n", options: Options{SkipFooter: new(2)}},
	}
	for _, content := range []string{
		clean, "\ufeff" + clean, utf16(clean), gzipped(clean), strings.TrimSpace(clean),
		strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"),
		strings.ReplaceAll(clean, ",", "\t"), strings.ReplaceAll(clean, ",", " | "),
		strings.ReplaceAll(clean, "\n", ",,\n,,,,\n\n"), "sep=;\n" + strings.ReplaceAll(clean, ",", ";"),
		"Sales, \"final\"x\n\n" + clean, "Sales\nQ1\n\n" + clean, "Sales,,\n,,\n" + clean,
		"Name;Amount;Day\nZoë;1.234,5;31.01.2024\nBo;\u22122,25;1.2.2024\n",
		"name, amount, day\n\"Zoë\", \"1,234.5\", 1/31/2024\nBo,(2.25),2/1/2024\n",
		"name;amount;day\nZoë;1\u00a0234,5;31-Jan-2024\nBo;2,25-;February 1, 2024\n",
	} {
		samples = append(samples, sample{content: content})
	}
	for i := range samples {
		samples[i].table = table
	}
	checkSamples(t, CSV, samples)
}

func TestCSVLineEnds(t *testing.T) {
	checkSamples(t, CSV, []sample{
		{content: "a,b\r\r\n1,\"x,y\"\r\r\n", table: "a bigint, b text\n1|x,y\n"},
		{content: "n\r\r\n" + strings.Repeat("12\r\r\n", 100_000), table: "n bigint\n" + strings.Repeat("12\n", 100_000)},
		{content: "a,b\rx,y\r\n", table: "a text, b text\nx|y\n"},
		{content: "a\nx\ry\r", table: "a text\nx\ny\n"},
		{content: "a,b\r1,\"x\ny\"\r2,\"x\ry\"\r", table: "a bigint, b text\n1|x\\ny\n2|x\\ry\n"},
		{content: "a\r" + strings.Repeat("\"x\ry\"\r", 20_000), table: "a text\n" + strings.Repeat("x\\ry\n", 20_000)},
		{content: "a\rx\r\xe9\r", refusal: "line 3 has a NUL"},
		{content: "a\r\n" + strings.Repeat("x\r\n", 100_000) + "\xe9", refusal: "line 100002 has"},
	})
}

// Rows of text give no sign of having lost their header, or of holding it.
func TestCSVFindsTheHeaderAboveText(t *testing.T) {
	const table = "name text, city text\nann|Rome\n"
	checkSamples(t, CSV, []sample{
		{content: ",Staff,\n,,\n,name,city\n,ann,Rome\n", table: table},
		{content: ",,Staff,\na,b,c,d\nw,x,y,z\n", table: "a text, b text, c text, d text\nw|x|y|z\n"},
		{content: ",city\nann,Rome\n", table: "column_1 text, city text\nann|Rome\n"},
		{content: ",\"b\nb\",c\nx,y,z\n", table: "column_1 text, b_b text, c text\nx|y|z\n"},
		{content: "name,2020\nann,5\n", table: "name text, _2020 bigint\nann|5\n"},

		{content: "name,screen 5\"\nann,big\nbo,small\n", table: "name text, screen_5 text\nann|big\nbo|small\n"},
		{content: "\"name\"s,\"city\"\nann,Rome\nbo,Oslo\n", refusal: "line 1 has a stray"},
		{content: "\"Title\na,b\nx,y\n\"p\",q\n\nr,s\nt,u\n", refusal: "line 1 has a stray"},
		{content: "Report:,Staff,\nBy:,Bo,\n,,\na,b,c\nx,y,z\n", refusal: `or to ["1-3"] for the last`},
		{content: "00123,ann\n00124,bo\n", refusal: "options.header"},
		{content: "2020,ann\n2021,bo\n", refusal: "options.header"},
		{content: "a,n\n,kg\nx,1\ny,\nz,3\n", refusal: "line 2 has words"},
	})
}

func TestCSVRefusesToGuess(t *testing.T) {
	checkSamples(t, CSV, []sample{
		{content: "d\n01/02/2024\n", refusal: `"01/02/2024" (line 2) may have the day or the month first`},
		{content: "d\n31/01/24\n", refusal: "options.date_order"},
		{content: "a;n\nx;1.234\n", refusal: "options.decimal"},
		{content: "a,n\nx,\"1,234\"\n", refusal: "options.decimal"},
		{content: "price,ids\n9.99,3\n5.25,\"1,2\"\n", refusal: `"1,2" (line 3) may be a list`},
		{content: "a,b;c\nx,y;z\n", refusal: "options.delimiter"},
		{content: "n\n1,5\n2,5\n", refusal: "looks like data"},
		{content: "1,ann\n2,bo\n", refusal: "options.header"},
		{content: "a,n\n,kg\nx,1\ny,2\n", refusal: "line 2 has words"},
		{content: "a,n\nx,1\nTotal,1\n", refusal: "options.skip_footer"},
		{content: "id,a,n\n1,x,1\n,Total,1\n", refusal: "options.skip_footer"},
		{content: "a,n\nx,1\n,\nSource: us,\nDraft,\n", refusal: "options.skip_footer"},
		{content: "a,b\nx,1\ny,2\nz\n", refusal: "line 4 has 1 cells"},
		{content: "a,b\nx,1\ny,2,3\n", refusal: "line 3 has 3 cells"},
		{content: "a,b\nx,\"1\ny,2\n", refusal: "line 2 has a stray or unclosed quote"},
		{content: "a\nx\n\xe9\n", refusal: "line 3 has a NUL, or bytes"},
		{content: "a\n" + strings.Repeat("x\n", 300_000) + "\"\xe9\"\n", refusal: "line 300002 has"},
		{content: utf16("a\nx\n")[2:], refusal: "options.encoding"},
		{content: "a\n", options: Options{Encoding: "klingon"}, refusal: "unknown"},
		{content: "a\n", options: Options{Delimiter: "::"}, refusal: "one character"},
		{content: "a\n", options: Options{SkipRows: new(5)}, refusal: "skips the whole file"},
		{content: "a\n", options: Options{SkipFooter: new(1)}, refusal: "from 0 to 0"},
		{content: "a\n", types: map[string]Type{"b": {SQL: "text"}}, refusal: "the columns are: a"},
		{content: "d\n1 2 2024\n", types: map[string]Type{"d": {"date", Dates}}, refusal: "line 2: \"1 2 2024\" is not a date"},
		{content: "n\n1.5\n\"2,5\"\n", types: map[string]Type{"n": {"real", Numbers}}, refusal: "does not fit the other cells"},
		{content: "d\n311224\n", types: map[string]Type{"d": {"date", Dates}}, refusal: "is not a date"},
		{content: "<!DOCTYPE html>\n<p>Sign in</p>\n", refusal: "HTML"},
		{content: "PK\x03\x04", refusal: "workbook"},
		{content: "\n", refusal: "empty"},
	})
}

func TestCSVOptionsAndOtherColumnsSettleDoubts(t *testing.T) {
	checkSamples(t, CSV, []sample{
		{content: "d\n01/02/2024\n", options: Options{DateOrder: "mdy"}, table: "d date\n2024-01-02\n"},
		{content: "d\n1.2.68\n1.2.69\n", options: Options{DateOrder: "dmy", Century: 1969}, table: "d date\n2068-02-01\n1969-02-01\n"},
		{content: "d,e\n01/02/2024,1/13/2024\n", table: "d date, e date\n2024-01-02|2024-01-13\n"},
		{content: "a;n\n0,5;1.234\n", table: "a numeric, n bigint\n0.5|1234\n"},
		{content: "a,n\nx,1.234\n", table: "a text, n numeric\nx|1.234\n"},
		{content: "a;n\nx;1.234\n", options: Options{Decimal: "."}, table: "a text, n numeric\nx|1.234\n"},
		{content: "1,ann\n", options: Options{NoHeader: true}, table: "column_1 bigint, column_2 text\n1|ann\n"},
		{content: "a,n\nTotal,1\n", options: Options{SkipFooter: new(0)}, table: "a text, n bigint\nTotal|1\n"},
		{content: "a,n\n,\nx,\ny,2\nz,\n", table: "a text, n bigint\nx|\\N\ny|2\nz|\\N\n"},
		{content: ",a\n,x\n,\n,y\n", table: "a text\nx\n\\N\ny\n"},
		{
			content: "a;n\nx;001.234\nx;0001,50\nx;1.234.567.890\nx;1 234\nx;(12)\n", types: map[string]Type{"n": {"numeric", Numbers}},
			table: "a text, n numeric\nx|001234\nx|0001.50\nx|1234567890\nx|1234\nx|-12\n",
		},
		{content: "a;n\nx;1,23,456.50\n", types: map[string]Type{"n": {"numeric", Numbers}}, table: "a text, n numeric\nx|123456.50\n"},
		{content: "d\n20241231\n", types: map[string]Type{"d": {"date", Dates}}, table: "d date\n20241231\n"},
		{content: "price,at\n9.99,\"(1,2)\"\n", options: Options{Decimal: "."}, table: "price numeric, at text\n9.99|(1,2)\n"},
		{content: "My Day\n01/02/2024\n", types: map[string]Type{"My Day": {"text", Strings}}, table: "my_day text\n01/02/2024\n"},
		{content: "a;n\nx;1,5\ny;NaN\n", types: map[string]Type{"n": {"real", Numbers}}, table: "a text, n real\nx|1.5\ny|NaN\n"},
	})
}

func TestCSVTypes(t *testing.T) {
	var samples []sample
	for cells, want := range map[string]string{
		"9223372036854775807|-9223372036854775808|0":     "bigint",
		"9223372036854775808|1":                          "numeric",
		"1.10|1e-7|6.02E23":                              "numeric",
		"TRUE|false":                                     "boolean",
		"2024-02-29 23:59:59.123456":                     "timestamp",
		"2024-02-29 00:00:00Z|2024-01-01 10:00:00-03:30": "timestamptz",
	} {
		samples = append(samples, columnSample(cells, want))
	}
	for _, cells := range []string{
		"94107|01220", "1|NA", "+4930123456", "12E3", "192.168.100.200", "1.2.24", "030 123 456", "130 123 456", "(12)", "1.", "0x1F", "true|1",
		"2023-02-29", "13/01/2024|01/13/2024", "2024-01-01 10:00Z|2024-01-01 10:00", "2024-01-01 10:00:00.123456789", "2024-01-01 25:00",
		"31.01.2024 10:00-11:00",
	} {
		samples = append(samples, columnSample(cells, "text"))
	}
	checkSamples(t, CSV, append(samples, sample{content: "t\n1/31/2024 12:05 AM\n1/31/2024 1:05:09 PM\n", table: "t timestamp\n2024-01-31 00:05:00\n2024-01-31 13:05:09\n"}))
}

func TestNotesTellOfChoices(t *testing.T) {
	for content, want := range map[string][]string{
		"a,b\nx,1\ny,2\n":         nil,
		"a,b\nx,-\ny,2\n":         {`Column "b" is text because of "-" (line 2). If that means no value, set options.nulls to ["-"].`},
		"a,b\nx,1\ny,?\n":         {`Column "b" is text because of "?" (line 3). If that means no value, set options.nulls to ["?"].`},
		"5\" nails\n\na,b\nx,1\n": {"Line 3 is the header; what is above it was skipped. options.skip_rows overrides that."},
		"Title\n\na,b\nx,1\n":     {"Line 3 is the header; what is above it was skipped. options.skip_rows overrides that."},
	} {
		table, err := Open(t.Context(), fileOf(CSV, content))
		require.NoError(t, err)
		require.Equal(t, want, table.Notes, content)
	}
}

// columnSample is a column whose cells go to Postgres just as they are.
func columnSample(cells, sqlType string) sample {
	lines := strings.ReplaceAll(cells, "|", "\n") + "\n"
	return sample{content: "c\n" + lines, table: "c " + sqlType + "\n" + lines}
}

func TestHeadersBecomeNames(t *testing.T) {
	long := strings.Repeat("é", 40)
	checkSamples(t, CSV, []sample{{
		content: ",Unit Price (€),a,A,2024,ctid," + long + "," + long + "\nx,x,x,x,x,x,x,x\n",
		table: "column_1 text, unit_price text, a text, a_2 text, _2024 text, ctid_2 text, " +
			long[:62] + " text, " + long[:60] + "_2 text\nx|x|x|x|x|x|x|x\n",
	}})
}

// However a table is saved, it comes back whole or not at all.
func TestCSVIsNeverMisread(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var saved strings.Builder
		writer := csv.NewWriter(&saved)
		writer.Comma, writer.UseCRLF = rapid.SampledFrom([]rune(",;\t|")).Draw(t, "delimiter"), rapid.Bool().Draw(t, "crlf")
		decimal := rapid.SampledFrom([]string{".", ","}).Draw(t, "decimal")
		layout := rapid.SampledFrom([]string{time.DateOnly, "02/01/2006", "1/2/2006", "2.1.2006", "2 Jan 2006"}).Draw(t, "layout")
		saved.WriteString(rapid.SampledFrom([]string{"", "\ufeff", "Report\n\n"}).Draw(t, "start"))

		_ = writer.Write([]string{"note", "amount", "day"})
		want := "note text, amount numeric, day date\n"
		for range rapid.IntRange(1, 6).Draw(t, "rows") {
			note := rapid.StringMatching(`x[a-cé,;|"\\\n ]{0,8}y`).Draw(t, "note")
			amount := rapid.StringMatching(`-?[1-9]\d{0,25}\.\d\d`).Draw(t, "amount")
			day := time.Unix(rapid.Int64Range(0, 30_000).Draw(t, "day")*24*60*60, 0).UTC()
			_ = writer.Write([]string{note, strings.Replace(amount, ".", decimal, 1), day.Format(layout)})
			want += fmt.Sprintf("%s|%s|%s\n", strings.NewReplacer(`\`, `\\`, "\n", map[bool]string{false: `\n`, true: `\r\n`}[writer.UseCRLF]).Replace(note), amount, day.Format(time.DateOnly))
		}
		writer.Flush()

		file := fileOf(CSV, saved.String())
		if _, err := load(file); err != nil && strings.Contains(err.Error(), "may be a list") {
			require.Equal(t, ",,", string(writer.Comma)+decimal)
			file.Decimal = decimal
		}
		if table, err := load(file); err != nil {
			require.ErrorContains(t, err, "options.date_order")
			require.Contains(t, layout, "/")
		} else {
			require.Equal(t, want, table)
		}
	})
}

func TestAnyTextGivesWholeRowsOrAnError(t *testing.T) {
	pieces := strings.Split("1|0|31|2024|.|,|;|/|-|+|e|T|:| |\"|\n|\r|\t|Jan|PM|(|)|\\|{|}|[|]|\"a\":|\xff", "|")
	rapid.Check(t, func(t *rapid.T) {
		content := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 30).Draw(t, "pieces"), "")
		for _, file := range []File{fileOf(CSV, content), fileOf(CSV, "a\n"+content), fileOf(JSON, `{"a":`+content)} {
			if table, err := load(file); err == nil {
				columns, rows, _ := strings.Cut(table, "\n")
				for row := range strings.Lines(rows) {
					require.Equal(t, strings.Count(columns, ","), strings.Count(row, "|"))
				}
			}
		}
	})
}
