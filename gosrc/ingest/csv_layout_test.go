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

func TestTotalRow(t *testing.T) {
	const refusal = "options.skip_footer"
	checkSamples(t, CSV, []sample{
		{content: "item,amount\nA,1\nB,2\nTransactions Total,3\n", refusal: `line 4, starts with "Transactions Total" and holds the sum of column "amount"`},
		{content: "item,amount\nA,1\nB,2\nTransactions Total,3\n", options: Options{SkipFooter: new(1)}, table: "item text, amount bigint\nA|1\nB|2\n", note: silent},
		{content: "item,amount\nA,10\nB,25\n合計,35\n", refusal: refusal},
		{content: "item,amount\nA,0.1\nB,-0.4\nC,\nD,0.6\n,0.3\n", refusal: refusal},
		{content: "item,amount\nA,1e-2\nB,-2.5E+1\nAll,-24.99\n", refusal: refusal},
		{content: "item;amount\nA;1.200,50\nB;3\nAlles;1.203,50\n", refusal: refusal},
		{content: "id,n,mean,rate\n1,1200,2,4\n2,34,3,5\nAll,1234,2.5,4.5\n", refusal: refusal},
		{content: "a,x\np,$5\nq,$7\nAll,$12\n", types: map[string]Type{"x": {"numeric", Numbers}}, refusal: refusal},
		{content: "item,amount\nA,10\nB,25\nC,35\n", options: Options{SkipFooter: new(0)}, note: silent},

		// Where chance explains it as well, the row stays.
		{content: "item,amount\nA,10\nB,20\nC,30\n", note: refusal},
		{content: "id,amount\n1,5\n2,7\n3,12\n", note: refusal},
		{content: "item,amount\nA,10\nB,25\nTotal (rounded),36\n", note: refusal},
		{content: "item,amount\nA,10.33\nB,25.33\nC,7.33\nAll,43.00\n", note: refusal},
		{content: "item,amount\nA,10.33\nB,25.33\nC,7.33\nD,44.00\n", note: silent},
		{content: "id,name\n1,a\n2,b\n3,c\n", note: silent},
		{content: "item,amount\nA,5\nB,0\nC,5\n", note: silent},
		{content: "item,amount\nA,5\nB,-5\nC,0\n", note: silent},
	})
}

func TestTotalAmongTextIsNoted(t *testing.T) {
	const note = `holds the sum of column "n"`
	checkSamples(t, CSV, []sample{
		{content: "a,n\nx,10\ny,25\nz,broken\nYear,35\n", table: "a text, n text\nx|10\ny|25\nz|broken\nYear|35\n", note: note},
		{content: "a;n\nx;1,5\ny;NA\nz;1.200\nAlles;1.201,5\n", note: note},
		{content: "a,n\nx,10\ny,NA\nz,25\nYear total,35\n", refusal: note},
		{content: "a,n\nAll,60\nw,11\nx,NA\ny,25\nz,24\n", note: `The first number in column "n" is the sum of the others.`},
	})
	for _, content := range []string{"a,n\nw,10\nx,25\ny,35\nz,NA\n", "a,n\nw,1\nx,NA\ny,2\nz,3\n"} {
		_, notes, err := loadWithNotes(fileOf(CSV, content))
		require.NoError(t, err)
		require.NotContains(t, notes, "sum", content)
	}
}

func TestSubtotalsAreNoted(t *testing.T) {
	const note = `column "n" are the sum of those just above, the first being `
	checkSamples(t, CSV, []sample{
		{content: "a,n\np,70\nq,45\nNorth,115\nr,200\ns,0\nt,31\nSouth,231\nCity,346\n", note: note + "115."},
		{content: "a;n\np;-70,1\nq;-45,2\nNorth;-115,3\nr;200\ns;NA\nt;31\nSouth;231\n", note: note + "-115.3."},
		{content: "a,n\np,70\nq,45\nr,115\ns,200\nt,31\nu,7\n", note: silent},
		{content: "a,n\np,1\nq,2\nr,3\ns,2\nt,2\nu,4\n", note: silent},
		{content: "a,n\np,500\nq,500\nr,500\ns,500\nt,500\n", note: silent},
	})
}

func TestOddRowsAreNoted(t *testing.T) {
	checkSamples(t, CSV, []sample{
		{content: "a,n\nx,10\ny,25\nTotal,35\nMean,17.5\n", note: "labelled as totals were kept: 1, the first on line 4."},
		{content: "a,n\nTOTAL:,35\nx,10\ny,25\n", note: "labelled as totals were kept: 1, the first on line 2."},
		{content: "a,b,n\nx,p,1\n,Subtotal,1\ny,q,5\n,Subtotal,5\nz,r,3\n", note: "labelled as totals were kept: 2, the first on line 3."},
		{content: "area,n\nAll,60\nx,11\ny,25\nz,24\n", note: `The first number in column "n" is the sum of the others.`},
		{content: "area,n\nw,3\nx,2\ny,1\n", note: silent},
		{content: "a,n\nTotal Recall,35\nx,10\n", note: silent},

		{content: "a,b\nx,y\na,b\nz,w\n", table: "a text, b text\nx|y\na|b\nz|w\n", note: "repeat the header were kept: 1, the first on line 3."},
		{content: "a,b\na,y\n", note: silent},

		{content: "n\n1\n\n\"\"\n2\n\n", table: "n bigint\n1\n2\n", note: "without any value were left out: 2, the first on line 3."},
		{content: "a,b\n1,2\n,\n3,4\n", note: "without any value were left out: 1, the first on line 3."},
		{content: "a,b\n1,2\n\n3,4\n,\n,\n", note: silent},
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
		{content: "ann,Rome\nbo,Oslo\ncy,Rome\n", note: "options.header"},
		{content: "Ann,NA\nBo,2\nCy,3\n", note: "options.header"},
		{content: "name,e_mail\nbo,bo@b.example\ncy,cy@c.example\n", note: silent},
		{content: "Name,Age\nAnn,NA\nBo,2\n", options: Options{Nulls: []string{"NA"}}, note: silent},
		{content: "Name,City\nAnn,Rome\n", options: Options{SkipRows: new(0)}, note: silent},
		{content: "```csv\na,b\nx,1\n```\n", refusal: "code fence"},
		{content: "```csv\na,b\nx,1\n```\n", options: Options{SkipRows: new(1), SkipFooter: new(1)}, table: "a text, b bigint\nx|1\n"},
	})
}
