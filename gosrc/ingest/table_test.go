package ingest

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func dropping(lines ...string) Options { return Options{DropLines: append([]string{}, lines...)} }

var offeredLines = regexp.MustCompile(`options\.drop_lines to (\[.*?\])`)

// Each file is refused. The value that the error offers first gives the table, also when the file is saved as a workbook.
func TestRefusalsGiveTheLinesToDrop(t *testing.T) {
	const table = "a text, n bigint\nx|10\ny|25\n"
	for _, c := range []struct{ content, lines, table string }{
		{"a,n\nx,10\ny,25\nTotal,35\n", `["4"]`, table},
		{"a,n\nTOTAL:,35\nx,10\ny,25\n", `["2"]`, table},
		{"a,n\nx,10\ny,25\n,35\n", `["4"]`, table},
		{"a,n\nx,10\ny,25\n合計,35\n", `["4"]`, table},
		{"a,n\nx,10\ny,25\nSales Total,35\n", `["4"]`, table},
		{"a,n\nx,10\nSubtotal,10\ny,25\nSubtotal,25\nTotal,35\nSource: us,\n", `["3","5-7"]`, table},
		{"a,n\nx,10\ny,25\nGesamtergebnis,35\n", `["4"]`, table},
		{"a,n\nx,10\nEast Total,10\ny,25\nWest Total,25\n", `["3","5"]`, table},
		{"a,b,n\np,u,7\np,Total,7\nq,v,4\nq,w,9\nq,Total,13\n", `["3","6"]`, "a text, b text, n bigint\np|u|7\nq|v|4\nq|w|9\n"},
		{"a,b,n\np,u,7\np Total,,7\nq,v,4\nq Total,,4\nEast Total,,11\nr,w,9\n", `["3","5-6"]`, "a text, b text, n bigint\np|u|7\nq|v|4\nr|w|9\n"},
		{"a,n,n\n,2023,2024\nx,1,2\ny,3,5\n", `["2"]`, "a text, n bigint, n_2 bigint\nx|1|2\ny|3|5\n"},
		{"a,2023,2024\nx,1,2\n\nb,2023,2024\ny,3,5\n", `["3-5"]`, "a text, _2023 bigint, _2024 bigint\nx|1|2\n"},
		{"a,n\nx,10\na,n\ny,25\n", `["3"]`, table},
		{"Title,\n,\na,n\n,kg\nx,10\ny,25\n", `["4"]`, table},
		{"a,n\nName,How many?\nQ1,Q2\nx,10\ny,25\n", `["2-3"]`, table},
		{"a,n\nx,10\ny,25\n\n\nFor your information.\n\nSaved in May\n", `["6-8"]`, table},
		{"a,n\nx,10\ny,25\n,\nTrips,\nb,cost\nz,1\n", `["4-7"]`, table},
		{"a,n\nx,10\ny,25\n\nb,c,d\nz,1,2\n\ne,f\nw,3\n", `["4-9"]`, table},
		{"Visits,,,\na,n,,\nx,10,,\ny,25,,\n,,,\nTrips,,,\nb,c,d,e\nz,1,2,3\n", `["5-8"]`, table},
		{"a,n\np,70\nq,45\n,115\nr,200\ns,31\n,231\n,346\n", `["4","7-8"]`, "a text, n bigint\np|70\nq|45\nr|200\ns|31\n"},
		{"a,b,n\np,u,7\nq,v,4\nr,w,9\nWorld,,20\n", `["5"]`, "a text, b text, n bigint\np|u|7\nq|v|4\nr|w|9\n"},
	} {
		for _, file := range []File{fileOf(CSV, c.content), workbookFile(t, savedAsWorkbook(t, c.content))} {
			_, err := load(file)
			require.Error(t, err, "%s %q", file.Format, c.content)
			offered := offeredLines.FindStringSubmatch(err.Error())
			require.NotNil(t, offered, err.Error())
			assert.Equal(t, c.lines, offered[1], "%s %q", file.Format, c.content)
			require.NoError(t, json.Unmarshal([]byte(offered[1]), &file.DropLines))
			got, err := load(file)
			assert.NoError(t, err, "%s %q", file.Format, c.content)
			assert.Equal(t, c.table, got, "%s %q", file.Format, c.content)
		}
	}
}

func TestSumsByChanceAreRows(t *testing.T) {
	var samples []sample
	for _, content := range []string{
		"fund,type,quantity,price\nWorld,Buy,2.699,110.79\nWorld,Buy,2.594,116.00\nWorld,Buy,2.601,115.08\nWorld,Sell,7.894,102.22\n",
		"a,n\nA,10\nB,25\nC,35\n", "id,name\n1,a\n2,b\n3,\n", "a,b,n\nx,p,1\ny,q,2\nz,,3\n", "a,n\nTotal Recall,35\nx,10\n",
		"n,memo,amount\n7,a,10\n8,b,20\n9,Rent for all,30\n", "function,meaning\nsum,Adds\navg,Averages\n",
		"land,series,year,n\nAruba,\"Population, total\",2024,107\nChad,\"Population, total\",2024,20299\n",
		"name,from,to\nAnn,2020,2021\nBo,2001,2009\nCy,1999,2024\n\nDi,2010,2011\n",
		"id,memo\n1,late\n2,ok\n3,all good\n", "name,year,memo\nAnn,2018,late\nBo,2017,paid in total\n", "a,b,n\nx,y,1\nTotal Recall,,5\nz,w,2\n",
		"a,n\nA,5\nB,-5\n,0\n", "a,n\nx,1\ny,2\n,3\n", "a,n\nEarth,60\nx,11\ny,25\nz,24\n",
	} {
		samples = append(samples, sample{content: content, note: silent})
	}
	checkSamples(t, CSV, samples)
}

func TestDropLines(t *testing.T) {
	const totals = "a,n\nx,1\nTotal,1\ny,2\nTotal,2\n"
	checkSamples(t, CSV, []sample{
		{content: totals, options: dropping(), table: "a text, n bigint\nx|1\nTotal|1\ny|2\nTotal|2\n", note: "totals were kept: 2, the first on line 3"},
		{content: totals, options: dropping("3"), refusal: `["3","5"] to leave out the rows in doubt, or options.skip_footer to 1. Or set options.skip_footer to 0`},
		{content: totals, options: Options{DropLines: []string{"3"}, SkipFooter: new(0)}, table: "a text, n bigint\nx|1\ny|2\nTotal|2\n"},
		{content: totals, options: Options{SkipFooter: new(1)}, refusal: `["3"]`},
		{content: totals, options: dropping("5-999999999", " 2 - 3", "3"), table: "a text, n bigint\ny|2\n"},
		{content: totals, options: dropping("3", "5", "7"), refusal: "the file ends at line 5"},
		{content: totals, options: dropping("1-5"), refusal: "skips the whole file"},
		{content: totals, options: dropping("3-2"), refusal: `not "3-2"`},
		{content: totals, options: dropping("0"), refusal: `not "0"`},
		{content: totals, options: dropping("last"), refusal: `not "last"`},
		{content: "a;n\nx;1,5\ny;1.200\nz;2\n;1.203,5\n", refusal: `["5"]`},
		{content: "a,n\nx,1\n\n\"One.\"\n\"Two.\"\n", refusal: `HINT: Set options.drop_lines to ["4-5"] to leave out the rows in doubt, or options.skip_footer to 2.`},
		{content: "a,n\n\"two\nlines\",kg\nx,1\ny,2\n", refusal: `["2-3"]`},
		{content: "a,n\nx,1\n\"Open remark\ny,2\n", options: dropping("3"), table: "a text, n bigint\nx|1\ny|2\n"},
		{content: "a,n\n,kg\nx,1\ny,no\n", options: dropping("2"), note: `"no" (line 4)`},
		{content: "a,n\nx,1\ny,2\n,\nb,m\nz,3\n", refusal: "several tables, on lines 1-3, 5-6"},
		{content: "a,n\nx,1\ny,2\n,\nb,m\nz,3\n", options: dropping("1-4"), table: "b text, m bigint\nz|3\n"},
		{content: "a,n,,,\nx,10,,,\ny,25,,,\nb,2020,2021,2022,2023\nz,1,2,3,4\n", refusal: "several tables, on lines 1-3, 4-5"},
		{content: "a,n,,,\nx,10,,,\ny,25,,,\nb,c,d,e,f\nz,1,2,3,4\n", options: dropping(), note: "past the header's last name"},
		{content: "Report,,,Draft\n,,,\na,b,c,d\nw,x,y,z\n", refusal: `or to ["1-2"] for the last`},
		{content: "year,a,n\n2024,x,70\n2024,y,45\n2024,East Total,115\n", refusal: `["4"]`},
		{content: "a,n,\nx,10,\ny,25,check\n", note: "past the header's last name: 1, the first on line 3"},
		{content: "a,n\n" + strings.Repeat("x,1\nTotal,1\n", 2*maxSpans), refusal: "too many such rows to list. Set options.drop_lines to []"},
		{content: "Account:,Main\nFrom:,2024-01-01\nTo:,2024-02-01\n\na,b,c,d,e\nx,1,2,3,4\ny,1,2,3,4\nz,1,2,3,4\n", note: "Line 5 is the header"},
	})
}

func TestNoKindOfNoteCrowdsOutAnother(t *testing.T) {
	var header string
	for i := range 200 {
		header += fmt.Sprintf("Question %d: how do you rate us (1-5)?,", i)
	}
	row := strings.Repeat("007,", 200)
	file := fileOf(CSV, header+"day\n"+row+"1/31/24\n"+"Total"+row[3:]+"1/31/24\n")
	file.Options = dropping()
	_, notes, err := loadWithNotes(file)
	require.NoError(t, err)
	for _, kind := range []string{"totals were kept", "is text because", "years of two digits", "more columns have such notes", "named after their headers"} {
		assert.Contains(t, notes, kind)
	}
	assert.Less(t, len(notes), 3<<10)
}

func TestAnOffsetIsSeenInAnySpelling(t *testing.T) {
	local := map[string]Type{"t": {"timestamp", LocalDates}}
	checkSamples(t, CSV, []sample{
		{content: "t\nMar 1 10:00:00 2025 +02\n", types: local, refusal: "would drop"},
		{content: "t\n2025-03-01 -02\n", types: local, refusal: "would drop"},
		{content: "t\n2025-03-01+02:00\n", types: local, refusal: "would drop"},
		{content: "t\n2025-03-01Z\n", types: local, refusal: "would drop"},
		{content: "t\n2025-03-01\n20250301\n", types: local, table: "t timestamp\n2025-03-01\n20250301\n"},
		{content: "t\nSat Mar 1 10:00:00 2025 CET\n", types: local, refusal: "would drop"},
	})
}
