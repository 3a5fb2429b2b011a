package ingest

import (
	"bufio"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// csvReader reads the rows under a CSV file's header.
type csvReader struct {
	text    *textReader
	records *csv.Reader
	layout  *layout
	header  []string
	// named is the number of cells up to the header's last name. No row may have fewer.
	named int
	row   []cell
	// pending is true while row holds the first row of a file without a header.
	pending bool
	// count is the number of records read, and label the first value of the last one.
	count int
	label string
	// remarks is true while every record since an empty row has had a single value.
	remarks bool
	// wide is true for a table of several columns.
	wide bool
}

var totalLabel = regexp.MustCompile(`(?i)^(grand total|totals?|sum|summe|gesamt|totale|totaal):?$`)

func newCSVReader(ctx context.Context, file *File, layout *layout) (*csvReader, error) {
	text, err := newTextReader(ctx, file)
	if err != nil {
		return nil, err
	}
	text.delimiter = []byte(string(layout.delimiter))
	lines := bufio.NewReaderSize(text, bufferSize)
	if err := skipLines(lines, text, layout.skipped); err != nil {
		return nil, err
	}
	r := &csvReader{text: text, records: newRecordReader(lines, layout.delimiter), layout: layout}
	r.records.ReuseRecord = true
	if _, err := r.read(); errors.Is(err, io.EOF) {
		return nil, errEmpty
	} else if err != nil {
		return nil, err
	}
	if r.named = extent(r.row); r.named > maxColumns {
		return nil, errTooManyColumns
	}
	r.wide = filled(r.row) > 1
	r.header, r.pending = make([]string, min(len(r.row), maxColumns)), file.NoHeader
	for i := range r.header {
		if !file.NoHeader {
			r.header[i] = r.row[i].text
		}
	}
	return r, nil
}

func newRecordReader(text io.Reader, delimiter rune) *csv.Reader {
	records := csv.NewReader(text)
	records.Comma, records.FieldsPerRecord = delimiter, -1
	// This lets a quote follow a space. It would also swallow a delimiter that is itself a space.
	records.TrimLeadingSpace = delimiter != '\t' && delimiter != ' '
	return records
}

func skipLines(lines *bufio.Reader, text *textReader, count int) error {
	for count > 0 {
		switch _, err := lines.ReadSlice('\n'); {
		case err == nil:
			count--
			text.startRow()
		case errors.Is(err, io.EOF):
			return errors.New("options.skip_rows skips the whole file")
		case !errors.Is(err, bufio.ErrBufferFull):
			return err
		}
	}
	return nil
}

func (r *csvReader) headers() []string { return r.header }

func (r *csvReader) place() string {
	line, _ := r.records.FieldPos(0)
	return fmt.Sprintf("line %d", r.layout.skipped+line)
}

func (r *csvReader) next() ([]cell, error) {
	if r.pending {
		r.pending = false
		return r.row[:len(r.header)], nil
	}
	if r.count == r.layout.records {
		return nil, io.EOF
	}
	row, err := r.read()
	if errors.Is(err, io.EOF) && r.layout.records == 0 && r.endsInFooter() {
		return nil, fmt.Errorf("the last row starts with %.40q, so it may be a sum or a remark\n"+
			"HINT: Set options.skip_footer to the number of rows to leave out, or to 0 to keep them.", r.label)
	}
	if err != nil {
		return nil, err
	}
	if len(row) < r.named || extent(row) > len(r.header) {
		return nil, fmt.Errorf("%s has %d cells where the header has %d, split at %q\n"+
			"HINT: Set options.skip_footer if it is a footer, or options.delimiter or options.skip_rows if the header is wrong.",
			r.place(), len(row), r.named, r.layout.delimiter)
	}
	return row[:min(len(row), len(r.header))], nil
}

func (r *csvReader) endsInFooter() bool {
	return r.count > 1 && (totalLabel.MatchString(r.label) || r.remarks && r.wide)
}

// read returns the next record that is not empty.
func (r *csvReader) read() ([]cell, error) {
	for apart := r.remarks; ; apart = true {
		r.text.startRow()
		record, err := r.records.Read()
		if err != nil {
			return nil, r.explain(err)
		}
		if r.row = appendRecord(r.row[:0], record); extent(r.row) > 0 {
			r.count, r.remarks = r.count+1, apart && filled(r.row) == 1
			r.label = r.row[slices.IndexFunc(r.row, func(value cell) bool { return value.kind != nullCell })].text
			return r.row, nil
		}
	}
}

func (r *csvReader) explain(err error) error {
	malformed, ok := errors.AsType[*csv.ParseError](err)
	if !ok {
		return err
	}
	// A quote also looks unclosed when reading fails inside it.
	if failed, ok := r.text.source.(failedReader); ok {
		return failed.err
	}
	return r.layout.strayQuote(malformed)
}

func (l *layout) strayQuote(malformed *csv.ParseError) error {
	return fmt.Errorf("line %d has a stray or unclosed quote, or a space after a closing one, when split at %q\n"+
		`HINT: Put the whole cell in quotes and double those inside it, as in "5"" nail", or set options.delimiter or options.skip_rows.`,
		l.skipped+malformed.StartLine, l.delimiter)
}

func appendRecord(row []cell, record []string) []cell {
	for _, field := range record {
		if field = strings.TrimSpace(field); field == "" {
			row = append(row, cell{})
		} else {
			row = append(row, cell{untypedCell, field})
		}
	}
	return row
}

// filled counts the cells that are not empty.
func filled(row []cell) (count int) {
	for _, value := range row {
		if value.kind != nullCell {
			count++
		}
	}
	return count
}

// extent is the length of a row without the empty cells at its end.
func extent(row []cell) int {
	length := len(row)
	for length > 0 && row[length-1].kind == nullCell {
		length--
	}
	return length
}
