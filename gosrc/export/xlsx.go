package export

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/xuri/excelize/v2"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/pgjson"
)

const (
	sheetPart  = "xl/worksheets/sheet1.xml"
	sheetStart = xml.Header + `<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetViews><sheetView workbookViewId="0">` +
		`<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews><cols>`
	workbookMemory                = 2 << 20
	maxDigits, minWidth, maxWidth = 15, 10, 60
	// unixDay is 1970-01-01 in Excel's count of days. That agrees with the calendar from firstDay, 1900-03-01.
	unixDay, firstDay = 25569, 61
	// coarseDay, in 2079, is where a double no longer tells microseconds apart.
	coarseDay     = 1 << 16
	secondsPerDay = 24 * 60 * 60
)

var (
	// unwritable finds what XML cannot hold, and what Excel would take for its own escape of that.
	unwritable    = regexp.MustCompile(`[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]|_x[[:xdigit:]]{4}`)
	numberFormats = map[pgjson.Kind]string{
		pgjson.Int: "0", pgjson.Date: "yyyy-mm-dd", pgjson.Timestamp: "yyyy-mm-dd hh:mm:ss", pgjson.Timestamptz: `yyyy-mm-dd hh:mm:ss "UTC"`,
	}
)

// workbookWriter has excelize make all but the sheet, whose rows go straight into the zip. excelize's stream writer would
// gather them unpacked in a named temporary file, which no limit bounds and which a killed endpoint would leave behind.
type workbookWriter struct {
	archive *zip.Writer
	columns []sheetColumn
	// sheet is nil until the first rows have settled the columns' widths.
	sheet        io.Writer
	pending      bytes.Buffer
	rows, asText int
}

type sheetColumn struct {
	pg.Column
	letters      string
	style, width int
}

func startWorkbook(job Job) (Writer, error) {
	w, book := &workbookWriter{archive: zip.NewWriter(job.File), rows: 1}, excelize.NewFile()
	bold, _ := book.NewStyle(&excelize.Style{Font: &excelize.Font{Bold: true}}) // These styles are all valid.
	w.pending.WriteString(`<row r="1">`)
	for i, column := range job.Columns {
		added := sheetColumn{Column: column, width: len(column.Name)}
		added.letters, _ = excelize.ColumnNumberToName(i + 1) // Postgres allows fewer columns than Excel.
		format := numberFormats[column.Codec.Kind]
		if _, scale, _ := column.Digits(); scale > 0 && scale <= maxDigits {
			format = "0." + strings.Repeat("0", scale)
		}
		if format != "" {
			added.style, _ = book.NewStyle(&excelize.Style{CustomNumFmt: &format})
			added.width = max(added.width, len(format))
		}
		w.columns = append(w.columns, added)
		w.text(added.letters, bold, []byte(column.Name))
	}
	w.pending.WriteString("</row>")
	return w, cmp.Or(job.Reserve(workbookMemory), w.copyParts(book))
}

func (w *workbookWriter) copyParts(book *excelize.File) error {
	packed, err := book.WriteToBuffer()
	if err != nil {
		return err
	}
	parts, err := zip.NewReader(bytes.NewReader(packed.Bytes()), int64(packed.Len()))
	for i := 0; err == nil && i < len(parts.File); i++ {
		if parts.File[i].Name != sheetPart {
			err = w.archive.Copy(parts.File[i])
		}
	}
	return err
}

func (w *workbookWriter) Write(cells, texts [][]byte) error {
	w.rows++
	if w.rows > excelize.TotalRows {
		return fault.New("the result has more than %d rows, which is all that a sheet of Excel holds", excelize.TotalRows-1).WithHint("Save it as csv or parquet.")
	}
	fmt.Fprintf(&w.pending, `<row r="%d">`, w.rows)
	for i, text := range texts {
		column := &w.columns[i]
		column.width = max(column.width, len(text))
		switch kind := column.Codec.Kind; {
		case cells[i] == nil:
		case len(text) > excelize.TotalCellChars && len(utf16.Encode(bytes.Runes(text))) > excelize.TotalCellChars:
			return fault.New("column %q has more than %d characters in row %d, which is all that a cell of Excel holds", column.Name, excelize.TotalCellChars, w.rows-1).
				WithHint("Shorten it with left(), or save it as csv or parquet.")
		case kind == pgjson.Text || kind == pgjson.List || kind == pgjson.Bytes:
			w.text(column.letters, 0, text)
		case kind == pgjson.Bool:
			fmt.Fprintf(&w.pending, `<c r="%s%d" t="b"><v>%d</v></c>`, column.letters, w.rows, cells[i][0])
		default:
			w.number(column, cells[i], text)
		}
	}
	w.pending.WriteString("</row>")
	if w.pending.Len() < bufferSize {
		return nil
	}
	return w.flush()
}

// number writes a number or a date, which Excel counts in days. What Excel would change stays text.
func (w *workbookWriter) number(column *sheetColumn, cell, text []byte) {
	number, err := strconv.ParseFloat(string(text), 64)
	exact := err == nil && (number == 0 && len(bytes.Trim(text, "-0.")) == 0 || math.Abs(number) > 1e-307 && math.Abs(number) < 1e308)
	stored := text
	switch value := column.Codec.Value(cell).(type) {
	case time.Time:
		days := float64(value.UnixMicro()+unixDay*secondsPerDay*1e6) / (secondsPerDay * 1e6)
		exact = value.Year() <= 9999 && days >= firstDay && (days < coarseDay || value.Nanosecond()%1e6 == 0)
		stored = strconv.AppendFloat(nil, days, 'f', -1, 64)
	case float32, float64: // Excel's numbers are doubles, so no digit is lost.
	default:
		whole, fraction, _ := bytes.Cut(text, []byte("."))
		exact = exact && len(strings.TrimLeft(string(whole)+strings.TrimRight(string(fraction), "0"), "-0")) <= maxDigits
	}
	if exact {
		fmt.Fprintf(&w.pending, `<c r="%s%d" s="%d"><v>%s</v></c>`, column.letters, w.rows, column.style, stored)
		return
	}
	w.asText++
	w.text(column.letters, 0, text)
}

func (w *workbookWriter) text(letters string, style int, text []byte) {
	fmt.Fprintf(&w.pending, `<c r="%s%d" s="%d" t="inlineStr"><is><t xml:space="preserve">`, letters, w.rows, style)
	_ = xml.EscapeText(&w.pending, unwritable.ReplaceAllFunc(text, func(found []byte) []byte { // A buffer takes any write.
		runes := bytes.Runes(found)
		return fmt.Appendf(nil, "_x%04X_%s", runes[0], string(runes[1:]))
	}))
	w.pending.WriteString("</t></is></c>")
}

func (w *workbookWriter) flush() (err error) {
	if w.sheet == nil {
		start := []byte(sheetStart)
		for i, column := range w.columns {
			start = fmt.Appendf(start, `<col min="%d" max="%[1]d" width="%d" customWidth="1"/>`, i+1, min(max(column.width+3, minWidth), maxWidth))
		}
		w.sheet, err = w.archive.Create(sheetPart)
		if err != nil {
			return err
		}
		_, _ = w.sheet.Write(append(start, "</cols><sheetData>"...)) // The next write gives its error again.
	}
	_, err = w.pending.WriteTo(w.sheet)
	return err
}

func (w *workbookWriter) Close() (note string, err error) {
	if w.asText > 0 {
		note = fmt.Sprintf("%d number(s) or date(s) are text, as Excel would change them. It keeps %d digits, so round() an average to calculate with it.", w.asText, maxDigits)
	}
	w.pending.WriteString("</sheetData></worksheet>")
	return note, cmp.Or(w.flush(), w.archive.Close())
}
