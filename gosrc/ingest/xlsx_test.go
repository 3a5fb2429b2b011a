package ingest

import (
	"archive/zip"
	"bytes"
	"fmt"
	"maps"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"
	"pgregory.net/rapid"
)

func workbookFile(t *testing.T, content string) File {
	file := fileOf(XLSX, content)
	file.Scratch = func() (Scratch, error) {
		scratch, err := os.CreateTemp(t.TempDir(), "")
		t.Cleanup(func() { _ = scratch.Close() })
		return scratch, err
	}
	return file
}

func saved(t require.TestingT, book *excelize.File) string {
	content, err := book.WriteToBuffer()
	require.NoError(t, err)
	return content.String()
}

// savedAsWorkbook takes CSV without quotes.
func savedAsWorkbook(t *testing.T, text string) string {
	book := excelize.NewFile()
	for i, line := range strings.Split(text, "\n") {
		var row []any
		for field := range strings.SplitSeq(line, ",") {
			if number, err := strconv.Atoi(field); err == nil {
				row = append(row, number)
			} else {
				row = append(row, field)
			}
		}
		require.NoError(t, book.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &row))
	}
	return saved(t, book)
}

type parts = map[string]string

// packed is a workbook of one sheet with these rows. Styles 1 to 4 are a date, a date with a time, a time and a duration.
func packed(rows string, others parts) string {
	all := parts{
		"_rels/.rels":     `<R><r Id="1" Type="x/officeDocument" Target="xl/workbook.xml"/></R>`,
		"xl/workbook.xml": `<workbook><sheets><sheet name="S" r:id="a"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels": `<R><r Id="a" Type="x/worksheet" Target="/xl/Sheet.xml"/>` +
			`<r Id="b" Type="x/styles" Target="styles.xml"/><r Id="c" Type="x/sharedStrings" Target="../xl/texts.xml"/></R>`,
		"xl/styles.xml": `<s><numFmts><numFmt numFmtId="164" formatCode="yyyy\-mm\-dd hh:mm"/></numFmts><cellStyleXfs><xf numFmtId="14"/></cellStyleXfs>` +
			`<cellXfs><xf/><xf numFmtId="14"><alignment/></xf><xf numFmtId="164"/><xf numFmtId="21"/><xf numFmtId="46"/></cellXfs></s>`,
		"xl/texts.xml": `<sst><si><t>v</t></si> <si><r><t>0</t></r> <r><t>07</t></r><rPh><t>zero</t></rPh></si><si/><si><t>a_x000D_b_x005F_x0041_</t></si></sst>`,
		"xl/sheet.xml": `<x:worksheet><x:sheetData>` + rows + `</x:sheetData></x:worksheet>`,
	}
	maps.Copy(all, others)
	var file bytes.Buffer
	writer := zip.NewWriter(&file)
	for name, content := range all {
		part, _ := writer.Create(name)
		_, _ = part.Write([]byte(content))
	}
	_ = writer.Close()
	return file.String()
}

// column gives the rows of one column, named v.
func column(cells ...string) string {
	return `<row><c t="s"><v>0</v></c></row><row>` + strings.Join(cells, "</row><row>") + "</row>"
}

func styled(style int, serials ...string) string {
	for i, serial := range serials {
		serials[i] = fmt.Sprintf(`<c s="%d"><v>%s</v></c>`, style, serial)
	}
	return column(serials...)
}

func TestCellsKeepTheirOwnTypes(t *testing.T) {
	from1904 := parts{"xl/workbook.xml": `<workbook><workbookPr date1904="1"/><sheet name="S" r:id="a"/></workbook>`}
	checkSamples(t, XLSX, []sample{
		{content: packed(styled(0, "1.1000000000000001", "1E-3", "0.30000000000000004"), nil), table: "v numeric\n1.1\n0.001\n0.30000000000000004\n"},
		{content: packed(styled(9, "9007199254740993", "2.0", "1E3"), nil), table: "v bigint\n9007199254740993\n2\n1000\n"},
		{content: packed(styled(1, "45322", "1", "59", "61", "-1"), nil), table: "v date\n2024-01-31\n1900-01-01\n1900-02-28\n1900-03-01\n1899-12-29\n"},
		{content: packed(styled(1, "43860", "0"), from1904), table: "v date\n2024-01-31\n1904-01-01\n"},
		{content: packed(styled(1, "45322", "60"), nil), table: "v text\n2024-01-31\n1900-02-29\n", note: "1900-02-29"},
		{content: packed(styled(1, "45322.5"), nil), table: "v timestamp\n2024-01-31 12:00:00\n"},
		{content: packed(styled(2, "45322", "45322.479166666664", "45322.99999999999"), nil), table: "v timestamp\n2024-01-31 00:00:00\n2024-01-31 11:30:00\n2024-02-01 00:00:00\n"},
		{content: packed(styled(3, "0", "0.75"), nil), table: "v time\n00:00:00\n18:00:00\n"},
		{content: packed(styled(4, "1.5", "-0.25"), nil), table: "v interval\n36:00:00\n-06:00:00\n"},
		{content: packed(column(`<c t="d"><v>2024-01-31T10:00:00</v></c>`), nil), table: "v timestamp\n2024-01-31 10:00:00\n"},
		{content: packed(column(`<c t="b"><v>1</v></c>`, `<c t="b"><v>0</v></c>`), nil), table: "v boolean\ntrue\nfalse\n"},
		{content: packed(column(`<c t="s"><v>1</v></c>`, `<c t="s"><v>3</v></c>`), nil), table: "v text\n007\na\\rb_x0041_\n"},
		{content: packed(column(`<c t="inlineStr"><v>0</v><is><t> 12 </t></is></c>`), nil), table: "v text\n 12 \n", note: "If it is a number"},
		{content: packed(column(`<c t="str"><v>01/02/2024</v></c>`), nil), table: "v text\n01/02/2024\n", note: "If it is a date"},
		{content: packed(column(`<c t="s"><v>1</v></c>`), nil), types: map[string]Type{"v": {"int", Numbers}}, table: "v int\n007\n"},
		{content: packed(column(`<c><f>1+1</f><v>2</v></c>`, `<c t="str"><f>""</f><v/></c>`, `<c><v>3</v></c>`), nil), table: "v bigint\n2\n\\N\n3\n"},
		{content: packed(column(`<c><v>2</v></c>`, `<c t="e"><f>1/0</f><v>#DIV/0!</v></c>`), nil), note: `options.nulls to ["#DIV/0!"]`},
		{content: packed(column(`<c><f>1+1</f><v/></c>`), nil), refusal: "line 2, column 1 has a formula whose value was never stored"},
		{content: packed(column(`<c><v>1</v></c>`)+`<row r="4" hidden="1"><c><v>3</v></c></row>`, nil), table: "v bigint\n1\n\\N\n3\n", note: "hidden"},
		{content: packed(column(`<c><v>1</v></c>`)+`<mergeCell ref="A2:A3"/>`, nil), note: "merged"},
	})
}

func TestWhichFormatsAreDates(t *testing.T) {
	for code, want := range map[string]numberFormat{
		"General": 0, `0.00 "days"`: 0, `[Red]#,##0.00\ \m`: 0, "0.0 m": 0, "0.00E+00": 0, `[$CHF-807] 0.00`: 0, "@": 0,
		"DD.MM.YYYY": showsDay, "mmm": showsDay, `[$-409]d\-mmm\-yy;@`: showsDay, "h:mm AM/PM": showsClock, "mm:ss.0": showsClock,
		"yyyy-mm-dd hh:mm:ss.000": showsDay | showsClock, "h:mm:ss.00 AM/PM": showsClock, "[hh]:mm": showsDuration,
	} {
		assert.Equal(t, want, formatOf(code), code)
	}
}

func TestChoosingASheet(t *testing.T) {
	book := excelize.NewFile()
	for _, name := range []string{"Sales", "Lookup"} {
		_, err := book.NewSheet(name)
		require.NoError(t, err)
		require.NoError(t, book.SetSheetCol(name, "B3", &[]any{name, 1}))
	}
	both := saved(t, book)
	require.NoError(t, book.SetSheetVisible("Lookup", false))
	checkSamples(t, XLSX, []sample{
		{content: both, refusal: "several sheets hold data: \"Sales\", \"Lookup\"\nHINT: Set options.sheet"},
		{content: both, options: Options{Sheet: "sales"}, table: "sales bigint\n1\n"},
		{content: both, options: Options{Sheet: "Costs"}, refusal: `no sheet "Costs", only these: "Sheet1", "Sales", "Lookup"`},
		{content: both, options: Options{Sheet: "Sheet1"}, refusal: "empty"},
		{content: both, options: Options{Delimiter: ";"}, refusal: `do not apply to xlsx: {"delimiter":";"}`},
		{content: saved(t, book), table: "sales bigint\n1\n"},
		{content: saved(t, book), options: Options{Sheet: "Lookup"}, table: "lookup bigint\n1\n"},
		{content: saved(t, excelize.NewFile()), refusal: "holds a value"},
	})
}

func TestBadWorkbooksAreRefused(t *testing.T) {
	good := packed(styled(0, "1"), nil)
	checkSamples(t, XLSX, []sample{
		{content: compoundFile + "\xa1\xb1\x1a\xe1", refusal: "old .xls format, or is encrypted\nHINT: Open it"},
		{content: "a,b\n1,2\n", refusal: "not an .xlsx workbook"},
		{content: good[:len(good)/2], refusal: "cut short"},
		{content: packed("", parts{"_rels/.rels": ""}), refusal: "not an .xlsx workbook"},
		{content: packed("", parts{"xl/sheet.xml": "<w><sheetData>" + styled(0, "1")}), refusal: "unexpected EOF"},
		{content: packed(styled(0, "1", "<"), nil), refusal: "XML syntax error"},
		{content: packed(column(`<c t="s"><v>4</v></c>`), nil), refusal: "a text that the workbook lacks"},
		{content: packed(styled(0, "1")+`<row r="2"/>`, nil), refusal: "row 2 follows row 2"},
		{content: packed(column(`<c r="B2"><v>1</v></c><c r="A2"><v>1</v></c>`), nil), refusal: "out of order"},
		{content: packed(column(`<c r="XFD2"><v>1</v></c>`), nil), refusal: "more than 1600 columns"},
		{content: packed(column(`<c t="str"><v>_x0000_</v></c>`), nil), refusal: "NUL"},
		{content: packed(styled(0, strings.Repeat("x", 2*maxRowSize)), nil), refusal: "over the limit of 4 MiB"},
	})
}

func TestUnpackedSizeOfAWorkbookIsBounded(t *testing.T) {
	longText := parts{"xl/texts.xml": "<sst><si><t>" + strings.Repeat("x", 30_000) + "</t></si></sst>"}
	for _, content := range []string{
		packed(strings.Repeat("<row/>", 200_000), nil),
		packed(strings.Repeat(`<row><c t="s"><v>0</v></c></row>`, 100), longText),
	} {
		file := workbookFile(t, content)
		file.MaxBytes = 1 << 20
		_, err := load(file)
		assert.ErrorContains(t, err, "import_max_bytes")
	}
}

// Whatever excelize writes, wherever on the sheet and in either epoch, comes back the same.
func TestWorkbooksAreNeverMisread(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		book := excelize.NewFile()
		require.NoError(r, book.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: new(rapid.Bool().Draw(r, "1904"))}))
		left, line := rapid.SampledFrom([]string{"A", "B", "AA"}).Draw(r, "left"), rapid.IntRange(1, 4).Draw(r, "top")
		require.NoError(r, book.SetSheetRow("Sheet1", fmt.Sprint(left, line), &[]any{"Note", "Amount", "At", "Paid"}))
		want := "note text, amount numeric, at timestamp, paid boolean\n"
		for range rapid.IntRange(1, 5).Draw(r, "rows") {
			note, amount := rapid.StringMatching(`[0-9 é<&=,.]{0,6}x`).Draw(r, "note"), float64(rapid.Int32().Draw(r, "amount"))+0.25
			at, paid := time.Unix(rapid.Int64Range(-2e9, 4e9).Draw(r, "at")|1, 0).UTC(), rapid.Bool().Draw(r, "paid")
			line++
			require.NoError(r, book.SetSheetRow("Sheet1", fmt.Sprint(left, line), &[]any{note, amount, at, paid}))
			want += fmt.Sprintf("%s|%.2f|%s|%t\n", note, amount, at.Format(time.DateTime), paid)
		}
		got, err := load(workbookFile(t, saved(r, book)))
		require.NoError(r, err)
		require.Equal(r, want, got)
	})
}

func TestFormatsThatShowMoreOrLessThanIsStored(t *testing.T) {
	column := func(format string, values ...any) string {
		book := excelize.NewFile()
		style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &format})
		require.NoError(t, err)
		require.NoError(t, book.SetColStyle("Sheet1", "A", style))
		require.NoError(t, book.SetSheetCol("Sheet1", "A1", new(append([]any{"v"}, values...))))
		return saved(t, book)
	}
	checkSamples(t, XLSX, []sample{
		{content: column("h:mm", 0.5, 1.25), table: "v interval\n12:00:00\n30:00:00\n"},
		{content: column("h:mm", 45322.5), table: "v timestamp\n2024-01-31 12:00:00\n"},
		{content: column("00000", 123), table: "v bigint\n123\n", note: "leading zeros"},
	})
}
