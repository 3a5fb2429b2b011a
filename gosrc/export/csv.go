package export

import (
	"bufio"
	"bytes"
	"fmt"
	"regexp"

	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/pgjson"
)

var negativeNumber = regexp.MustCompile(`^-\d+(\.\d+)?$`)

// csvWriter does its own quoting, since encoding/csv cannot tell an empty text from NULL.
// It checks for an error once a row: a bufio.Writer keeps its first.
type csvWriter struct {
	out     *bufio.Writer
	columns []pg.Column
	guarded int
}

func startCSV(job Job) (Writer, error) {
	w := &csvWriter{out: bufio.NewWriterSize(job.File, bufferSize), columns: job.Columns}
	_, _ = w.out.WriteString("\uFEFF")
	for i, column := range job.Columns {
		w.text([]byte(column.Name))
		_ = w.endCell(i)
	}
	return w, job.Reserve(bufferSize)
}

func (w *csvWriter) Write(cells, texts [][]byte) (err error) {
	for i, column := range w.columns {
		switch kind := column.Codec.Kind; {
		case cells[i] == nil:
		case kind == pgjson.Text || kind == pgjson.List || kind == pgjson.Bytes:
			w.text(texts[i])
		default:
			_, _ = w.out.Write(texts[i])
		}
		err = w.endCell(i)
	}
	return err
}

func (w *csvWriter) endCell(i int) error {
	if i < len(w.columns)-1 {
		return w.out.WriteByte(',')
	}
	return w.out.WriteByte('\n')
}

func (w *csvWriter) text(text []byte) {
	if isFormula(text) {
		text = append([]byte("'"), text...)
		w.guarded++
	}
	// Some spreadsheets split at semicolons and tabs too, and Postgres's COPY ends at a bare \. line.
	if len(text) == 0 || bytes.ContainsAny(text, ",\"\r\n;\t\\") {
		text = fmt.Appendf(nil, `"%s"`, bytes.ReplaceAll(text, []byte(`"`), []byte(`""`)))
	}
	_, _ = w.out.Write(text)
}

func isFormula(text []byte) bool {
	start := bytes.TrimLeft(text, " \t\r\n")
	return len(start) > 1 && bytes.IndexByte([]byte("=+-@"), start[0]) >= 0 && !negativeNumber.Match(text)
}

func (w *csvWriter) Close() (note string, err error) {
	if w.guarded > 0 {
		note = fmt.Sprintf("An apostrophe was put before %d text cell(s) that a spreadsheet would run as a formula. xlsx and parquet keep text as it is.", w.guarded)
	}
	return note, w.out.Flush()
}
