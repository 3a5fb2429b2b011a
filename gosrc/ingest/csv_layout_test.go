package ingest

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOneColumnOrSeveral(t *testing.T) {
	const tags = "tags\nred;blue\ngreen;pink\nblack;white\n"
	checkSamples(t, CSV, []sample{
		{content: tags, refusal: `options.delimiter to "," for a single column, or to ";"`},
		{content: tags, options: Options{Delimiter: ","}, table: "tags text\nred;blue\ngreen;pink\nblack;white\n", note: silent},
		{content: tags, options: Options{Delimiter: ";"}, table: "red text, blue text\ngreen|pink\nblack|white\n", note: "Line 2 is the header"},
		{content: "ids\n1|2\n3|4\n", refusal: "single column"},
		{content: "tags\nred\nx;y\nz;w\nu;v\n", refusal: "single column"},
		{content: "tags\nred;blue\ngreen\npink\n", table: "tags text\nred;blue\ngreen\npink\n"},
		{content: "Staff\n\nname;city\nann;Rome\n", table: "name text, city text\nann|Rome\n"},
		{content: "Staff\nname;age\nann;31\n", table: "name text, age bigint\nann|31\n"},
		{content: "name\nSmith, Jo\nDoe, Al\n", note: "If the file is one column"},
		{content: "a;b\nx\ny\nz;1\nw\n", note: `If ";" separates its cells`},
		{content: "a#b\nx#1\n", note: `"#" divides the lines evenly`},
		{content: "id   name\n1    ann lee\n", note: "lined up with spaces"},
	})
}

func TestUnevenRows(t *testing.T) {
	const short = "a,b,c\nx,1,y\nx,2\nx,4,z\n"
	pad := Options{PadRows: true}
	checkSamples(t, CSV, []sample{
		{content: short, refusal: "line 3 has 2 cells where the header has 3, split at \",\"\nHINT: Set options.pad_rows"},
		{content: short, options: pad, table: "a text, b bigint, c text\nx|1|y\nx|2|\\N\nx|4|z\n", note: "1, the first on line 3"},
		{content: "a,b,c\nx\ny\nz,1,2\n", options: pad, table: "a text, b bigint, c bigint\nx|\\N|\\N\ny|\\N|\\N\nz|1|2\n"},
		{content: "a;b;c\nx\ny\nz;1;2\n", options: pad, table: "a text, b bigint, c bigint\nx|\\N|\\N\ny|\\N|\\N\nz|1|2\n"},
		{content: "a,b,c\nx,y\nz,w\n", options: pad, table: "a text, b text, c text\nx|y|\\N\nz|w|\\N\n"},
		{content: "a,b\nx,1\ny,2\n\nSource: us\n", options: pad, refusal: "options.skip_footer"},
		{content: "a,b\nx,1\nx,1\ny,2,3\n", options: pad, refusal: "options.header to false"},
		{
			content: "x,1\ny,2,z\nw\n", options: Options{PadRows: true, NoHeader: true},
			table: "column_1 text, column_2 bigint, column_3 text\nx|1|\\N\ny|2|z\nw|\\N|\\N\n",
		},
	})
}

func TestOddRowsAreNoted(t *testing.T) {
	checkSamples(t, CSV, []sample{
		{content: "a,b\n1,2\n,\n3,4\n", note: "without any value were left out: 1, the first on line 3."},
		{content: "a,b\n1,2\n\n3,4\n,\n,\n", note: silent},
		{content: "a,n\nA,10\nB,25\nTotal (rounded),36\n", note: `options.drop_lines to ["4"]`},
		{content: "a,b,n\nx,y,1\nSource: us,,\n* Draft,,\n", note: `options.drop_lines to ["3-4"]`},
		{content: "a,n\nx,1\nSource: us,\n", note: `options.drop_lines to ["3"]`},
	})
}

func TestEmptyLinesInOneColumnAreNulls(t *testing.T) {
	checkSamples(t, CSV, []sample{
		{content: "n\n1\n\n3\n", table: "n bigint\n1\n\\N\n3\n", note: "1, the first on line 3"},
		{content: "n\n\n1\n\n\"\"\n2\n\n", table: "n bigint\n\\N\n1\n\\N\n\\N\n2\n"},
		{content: "n\r\r\n1\r\r\n\r\r\n3\r\r\n", table: "n bigint\n1\n\\N\n3\n"},
		{content: "word\nx\nword\n", table: "word text\nx\nword\n"},
		{content: "x\n\"\"\n", options: Options{NoHeader: true}, table: "column_1 text\nx\n\n"},
		{content: "t\nx\n\n\"\"\n", table: "t text\nx\n\\N\n\n"},
		{content: "Title\n\nn\n1\n\n3\n", options: Options{SkipRows: new(1)}, table: "n bigint\n1\n\\N\n3\n"},
	})
}

func TestWordsThatFillAColumnAreNotOfferedAsNulls(t *testing.T) {
	table, err := Open(t.Context(), fileOf(CSV, "role\nlead\n7\nlead\ncameo\nlead\n"))
	require.NoError(t, err)
	require.Equal(t, []string{`Column "role" is text because of "lead" (line 2).`}, table.Notes)
}

func TestRenamedColumnsAreNoted(t *testing.T) {
	checkSamples(t, CSV, []sample{
		{content: "Price ($),Price (%)\n1,2\n", note: `price from "Price ($)", price_2 from "Price (%)".`},
		{content: "a,A,b\n1,2,3\n", note: `a from "a", a_2 from "A".`},
		{content: "#,xmin\n1,2\n", note: `column_1 from "#", xmin_2 from "xmin".`},
		{content: "Unit Price,e-mail,Größe\n1,2,3\n", note: silent},
	})
}

func TestHeaderThatMayBeARow(t *testing.T) {
	checkSamples(t, CSV, []sample{
		{content: "ann,ann@a.example\nbo,bo@b.example\ncy,cy@c.example\n", note: "options.header"},
		{content: "alice\nbob\ncarol\n", note: "options.header"},
		{content: "alice,rome\nbob,new york\ncy,oslo\n", note: "options.header"},
		{content: "ann,Rome\nbo,Oslo\ncy,Rome\n", note: "options.header"},
		{content: "Ann,NA\nBo,2\nCy,3\n", note: "options.header"},
		{content: "name,e_mail\nbo,bo@b.example\ncy,cy@c.example\n", note: silent},
		{content: "Name,Age\nAnn,NA\nBo,2\n", options: Options{Nulls: []string{"NA"}}, note: silent},
		{content: "Name,City\nAnn,Rome\n", options: Options{SkipRows: new(0)}, note: silent},
		{content: "```csv\na,b\nx,1\n```\n", refusal: "code fence"},
		{content: "```csv\na,b\nx,1\n```\n", options: Options{SkipRows: new(1), SkipFooter: new(1)}, table: "a text, b bigint\nx|1\n"},
	})
}
