package ingest

import (
	"errors"
	"fmt"
	"io"
	"slices"
)

const (
	sampleSize    = 256 << 10
	sampleRecords = 200
)

// recordSource is one pass over the lines of a CSV file or a sheet, without those that are dropped.
type recordSource interface {
	// read returns a record that is valid until the next one. With io.EOF, its first line is the one after the file's last.
	read() (*record, error)
}

// layout is where the table is in a CSV file or a sheet. It is found from the start, and every row is then held to it.
type layout struct {
	*File
	// dialect is empty for a sheet. So is splitAt, which ends a message whose cause may be the wrong delimiter.
	dialect
	splitAt string
	open    func() recordSource
	// asked is options.drop_lines. dropped also has the lines above the header.
	asked, dropped lineSet
	// records counts the header and the rows above the footer. It is 0 if they run to the end.
	records int
	// secondTable is the line of another header, if the sample showed one.
	secondTable int
	notes       []string
}

func findLayout(file *File) (_ *layout, err error) {
	l := &layout{File: file}
	if l.asked, err = parseLines(file.DropLines); err != nil {
		return nil, err
	}
	if l.dropped = l.asked; l.SkipRows != nil {
		if *l.SkipRows < 0 {
			return nil, errors.New("options.skip_rows must not be negative")
		}
		l.dropped = l.asked.with(span{1, *l.SkipRows})
	}
	find := l.findDialect
	if file.Format == XLSX {
		find = l.findSheet
	}
	sample, err := find()
	if err == nil && l.seeksHeader() && len(sample.records) > 0 {
		err = l.findHeader(sample)
	}
	if err == nil && l.SkipFooter != nil {
		err = l.findFooter()
	}
	return l, err
}

func (l *layout) seeksHeader() bool { return l.SkipRows == nil && !l.NoHeader }

func (l *layout) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(l.notes, text) {
		l.notes = append(l.notes, text)
	}
}

// findFooter takes a pass of its own, so that no pass has to hold rows back.
func (l *layout) findFooter() error {
	rows, err := newTableReader(l)
	for err == nil {
		err = rows.read()
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	if l.records = rows.count - *l.SkipFooter; l.records < 1 || l.records > rows.count {
		return fmt.Errorf("options.skip_footer must be from 0 to %d for this file", rows.count-1)
	}
	return nil
}

// split is the first records, as one delimiter divides them.
type split struct {
	delimiter string
	records   []record
	strays    []*strayQuote
	// width is the commonest number of cells, and misfits the number of records that have another, or a quote out of place.
	width, misfits int
}

// newSplit stops at any error but a stray quote. The pass over the rows meets it again.
func newSplit(source recordSource, delimiter string) *split {
	made, widths, spaced := &split{delimiter: delimiter}, map[int]int{}, false
	for size := 0; len(made.records)+len(made.strays) < sampleRecords && size <= sampleSize; {
		found, err := source.read()
		values := filled(found.cells)
		if stray, ok := errors.AsType[*strayQuote](err); ok {
			made.strays = append(made.strays, stray)
		} else if err != nil {
			break
		} else if values > 0 {
			kept := *found
			kept.cells, kept.spaced = slices.Clone(found.cells), spaced
			made.records = append(made.records, kept)
			// A sheet's rows end at their last value, so its titles say nothing of its width.
			if width := len(found.cells); delimiter != "" || values > 1 {
				if widths[width]++; widths[width] >= widths[made.width] {
					made.width = width
				}
			}
		}
		size, spaced = size+found.size, values == 0
	}
	made.misfits = len(made.strays)
	for _, found := range made.records {
		if len(found.cells) != made.width || found.looseQuote {
			made.misfits++
		}
	}
	return made
}
