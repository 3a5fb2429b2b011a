package ingest

import (
	"fmt"
	"strings"
	"testing"
)

func TestCommaInAFileOfCommas(t *testing.T) {
	const codes = "id,codes\n1,2\n2,\"2,4\"\n3,0\n"
	checkSamples(t, CSV, []sample{
		{content: codes, refusal: `"2,4" (line 3) may be a list`},
		{content: codes, options: Options{Decimal: "."}, table: "id bigint, codes text\n1|2\n2|2,4\n3|0\n"},
		{content: codes, options: Options{Decimal: ","}, table: "id bigint, codes numeric\n1|2\n2|2.4\n3|0\n", note: silent},
		{content: "rate,codes\n1.234,\"2,4\"\n", refusal: "options.decimal"},
		{content: "rate,codes\n1.234,\"2,4\"\n", types: map[string]Type{"codes": {"text", Strings}}, table: "rate numeric, codes text\n1.234|2,4\n"},
		{content: "a,b\nx,\"10,12\"\ny,7\n", refusal: "may be a list"},
		{content: "a,b\nx,\"(1,2)\"\n", refusal: "may be a list"},
		{content: "a,b\nx,\"1,2\"\ny,\"1,2,3\"\n", table: "a text, b text\nx|1,2\ny|1,2,3\n"},
		{content: "a\tb\nx\t2,4\n", note: "options.decimal"},
		{content: "a;b\nx;2,4\n", table: "a text, b numeric\nx|2.4\n", note: silent},

		// Good evidence.
		{content: "a,b\n\"1.234,5\",\"2,4\"\n", table: "a numeric, b numeric\n1234.5|2.4\n", note: "decimal commas"},
		{content: "a\n\"3,05\"\n7\n", table: "a numeric\n3.05\n7\n"},
		{content: "a\n\"12,50\"\n\"3,99\"\n", table: "a numeric\n12.50\n3.99\n"},
		{content: "a\n" + strings.Repeat("\"1,5\"\n", manyCommas), note: "decimal commas"},
	})
}

func TestNulls(t *testing.T) {
	const marked = "x,n\n1.5,1\nNA,2\n"
	checkSamples(t, CSV, []sample{
		{content: marked, table: "x text, n bigint\n1.5|1\nNA|2\n", note: `set options.nulls to ["NA"]`},
		{content: marked, options: Options{Nulls: []string{"NA"}}, table: "x numeric, n bigint\n1.5|1\n\\N|2\n", note: silent},
		{content: "x\nNA\nNA\n-\n2024-01-31\n", note: `set options.nulls to ["NA","-"]`},
		{content: "x\n1\nNA\nnone\n", options: Options{Nulls: []string{"NA"}}, note: `set options.nulls to ["NA","none"]`},
		{content: "NA,n\nx,gone\ny,2\nz,-9\nw,5\n", options: Options{Nulls: []string{"NA", "gone", "-9"}}, table: "na text, n bigint\nx|\\N\ny|2\nz|\\N\nw|5\n"},
		{content: "x\nNA\n1\n", options: Options{Nulls: []string{"NA"}}, table: "x bigint\n\\N\n1\n"},
		{content: "x\n1\n2\ngone\n", note: `set options.nulls to ["gone"]`},
		{content: "land\nDE\nNA\n", table: "land text\nDE\nNA\n", note: silent},
	})
	checkSamples(t, JSON, []sample{{content: `{"a":1}{"a":"NA"}{"a":""}`, options: Options{Nulls: []string{"NA", ""}}, table: "a bigint\n1\n\\N\n\\N\n"}})
}

func TestCurrencies(t *testing.T) {
	numeric := map[string]Type{"x": {"numeric", Numbers}}
	checkSamples(t, CSV, []sample{
		{content: "x,n\n\"$1,200.50\",1\n$3.00,2\n", types: numeric, table: "x numeric, n bigint\n1200.50|1\n3.00|2\n", note: "is in $"},
		{content: "x,n\n\"$1,200.50\",1\n$3.00,2\n", table: "x text, n bigint\n$1,200.50|1\n$3.00|2\n", note: "options.types"},
		{content: "x\n-$5\n$-6\n($7.50)\n$ (8)\n9\n", types: numeric, table: "x numeric\n-5\n-6\n-7.50\n-8\n9\n"},
		{content: "x;n\n1.200,50\u00a0€;1\n-3 €;2\n", types: numeric, table: "x numeric, n bigint\n1200.50|1\n-3|2\n"},
		{content: "x\nCHF 1'200.50\n3 CHF\n", types: numeric, table: "x numeric\n1200.50\n3\n"},
		{content: "x\n$1\n€2\n", types: numeric, refusal: `two currencies, $ and that of "€2" (line 3)`},
		{content: "x\nUS$1\nR$2\n", types: numeric, refusal: "two currencies"},
		{content: "x\n\"$1,200\"\n", types: numeric, refusal: "options.decimal"},
		// These are for Postgres to refuse, or to read.
		{content: "x\n1$2\n5 LBS\n$$3\n", types: numeric, table: "x numeric\n1$2\n5 LBS\n$$3\n"},
		{content: "x\n\"$1,200\"\n", types: map[string]Type{"x": {"money", Money}}, table: "x money\n$1,200\n"},
	})
}

func TestShortYearsAndLooseSpaces(t *testing.T) {
	checkSamples(t, CSV, []sample{
		{content: "day,n\n7/15/18,1\n7/16/18,2\n", table: "day date, n bigint\n2018-07-15|1\n2018-07-16|2\n", note: "1969 to 2068"},
		{content: "d\n03/05/10\n03/15/10\n", table: "d date\n2010-03-05\n2010-03-15\n"},
		{content: "d\n15/07/99\n", table: "d date\n1999-07-15\n"},
		{content: "d\n28-May-15\n", table: "d date\n2015-05-28\n"},
		{content: "d\n7/1/18\n", refusal: "the day or the month first"},
		{content: "d\n18/07/15\n", refusal: `options.date_order to "dmy", "mdy" or "ymd"`},
		{content: "d\n18/07/15\n", options: Options{DateOrder: "ymd"}, table: "d date\n2018-07-15\n"},
		{content: "day;n\n22.02.18;1\n23.02.18;2\n", table: "day text, n bigint\n22.02.18|1\n23.02.18|2\n", note: "options.date_order"},
		{content: "day;n\n22.02.18;1\n", options: Options{DateOrder: "dmy"}, table: "day date, n bigint\n2018-02-22|1\n", note: "1969 to 2068"},
		{content: "d\n1/31/68\n", refusal: "options.century"},
		{content: "d\n1/31/55\n1/31/05\n", options: Options{Century: 1930}, table: "d date\n1955-01-31\n2005-01-31\n", note: "1930 to 2029"},
		{content: "d\n1/31/55\n1/31/99\n", options: Options{Century: 2000}, table: "d date\n2055-01-31\n2099-01-31\n"},
		{content: "d\n1/31/55\n", options: Options{Century: 19}, refusal: "four digits"},
		{content: "d\n99-12-31 10:00\n", note: "options.date_order"},
		{content: "at,n\n6/21/2001  11:00:00 AM,1\n", table: "at timestamp, n bigint\n2001-06-21 11:00:00|1\n"},
		{content: "at\nJan  5 2024   1:00  PM\n", table: "at timestamp\n2024-01-05 13:00:00\n"},
	})
}

func TestThousandsInAFileOfCommas(t *testing.T) {
	const pupils = "county,pupils,staff\nAsh,\"12,480\",\"1,776\"\nCedar,940,\"6,012\"\n"
	checkSamples(t, CSV, []sample{
		{content: pupils, table: "county text, pupils bigint, staff bigint\nAsh|12480|1776\nCedar|940|6012\n", note: `"staff" was read as whole numbers`},
		{content: pupils, options: Options{Decimal: ","}, table: "county text, pupils numeric, staff numeric\nAsh|12.480|1.776\nCedar|940|6.012\n"},
		{content: "a,kg\nx,\"1,250\"\ny,\"2,375\"\n", refusal: "options.decimal"},
		{content: "a;n\nx;1,250\ny;2\n", refusal: "options.decimal"},
	})
}

func TestCompactDates(t *testing.T) {
	checkSamples(t, CSV, []sample{
		{content: "d\n20230522\n20240102\n", table: "d bigint\n20230522\n20240102\n", note: "type date in options.types"},
		{content: "id\n20230522\n20231332\n", note: silent},
	})
}

func TestChosenTypeDropsNoOffset(t *testing.T) {
	stamp, clock := map[string]Type{"at": {"timestamp", LocalDates}}, map[string]Type{"at": {"time", LocalTimes}}
	samples := []sample{
		{content: "at\n2024-01-31 10:00\n1/31/2024 1:00 PM\n", types: stamp, table: "at timestamp\n2024-01-31 10:00:00\n2024-01-31 13:00:00\n"},
		{content: "at\n10:00 PM\n", types: clock, table: "at time\n10:00 PM\n"},
		{content: "at\n10:00+02\n", types: clock, refusal: "which the type time would drop"},
	}
	for _, rest := range []string{"T10:00:00+02:00", "T10:00Z", " 10:00:00-08:00", " 10:00:00.123456789+01", " 10:00 PM PST", " 10:00 Europe/Oslo"} {
		samples = append(samples, sample{content: "at\n2024-01-31" + rest + "\n", types: stamp, refusal: "which the type timestamp would drop"})
	}
	checkSamples(t, CSV, samples)
}

func TestTextAgainstAppearancesIsNoted(t *testing.T) {
	var wide strings.Builder
	for i := range 40 {
		fmt.Fprintf(&wide, "c%d,", i)
	}
	checkSamples(t, CSV, []sample{
		{content: "share\n5%\n12.5 %\n", note: "convert it in SQL"},
		{content: "weight\n12 kg\n", note: "convert it in SQL"},
		{content: "n\n１２\n", note: "convert it in SQL"},
		{content: "street,host\n12 Main Street,10.0.0.1\n", note: silent},
		{content: "zip\n01220\n", note: "If it is a number"},
		{content: "at\n2024-01-01 10:00:00.123456789\n", note: "If it is a date"},
		{content: "d\n2024-01-31\n2023-02-29\n", note: `because of "2023-02-29" (line 3)`},
		{content: "n\n1\na\nb\nc\nd\ne\nf\n", note: `because of "a" (line 3).`},
		{content: wide.String() + "\n" + strings.Repeat("007,", 40), note: " more columns have such notes: c12, c13,"},
	})
}
