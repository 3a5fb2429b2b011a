package ingest

import (
	"bufio"
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	sampleSize    = 256 << 10
	sampleRecords = 200
)

var (
	errEmpty = errors.New("the file is empty")
	// delimiterLine is how Excel lets a file declare its delimiter.
	delimiterLine = regexp.MustCompile(`^"?sep=(.)"?\r?\n`)
	markup        = regexp.MustCompile(`(?i)^\s*<(!doctype|html|\?xml)\b`)
)

// layout is where a CSV file's table is. It is found from the start of the file, and every row is then held to it.
type layout struct {
	delimiter rune
	// skipped counts the lines above the header.
	skipped int
	// records counts the header and the rows above the footer. It is 0 if they run to the end.
	records int
	notes   []string
}

func findLayout(ctx context.Context, file *File) (*layout, error) {
	found := new(layout)
	start, err := readSample(ctx, file, found)
	if err != nil {
		return nil, err
	}
	if markup.MatchString(start) {
		return nil, errors.New("the file is HTML or XML, not CSV; a URL must lead to the data itself, without a login")
	}
	named := file.Delimiter
	if declared := delimiterLine.FindStringSubmatch(start); declared != nil {
		start, found.skipped = start[len(declared[0]):], found.skipped+1
		if named == "" {
			named = declared[1]
		}
	}
	best, err := chooseSplit(start, named)
	if err != nil {
		return nil, err
	}
	found.delimiter = best.delimiter
	if file.SkipRows == nil && !file.NoHeader && len(best.records) > 0 {
		if err := found.findHeader(best); err != nil {
			return nil, err
		}
	}
	if file.SkipFooter != nil {
		err = found.findFooter(ctx, file)
	}
	return found, err
}

// findFooter takes a pass of its own, so that no pass has to hold rows back.
func (l *layout) findFooter(ctx context.Context, file *File) error {
	rows, err := newCSVReader(ctx, file, l)
	lastTotal := -1
	for err == nil {
		if _, err = rows.read(); totalLabel.MatchString(rows.label) && rows.count > 1 {
			lastTotal = rows.count
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	if l.records = rows.count - *file.SkipFooter; l.records < 1 || l.records > rows.count {
		return fmt.Errorf("options.skip_footer must be from 0 to %d for this file", rows.count-1)
	}
	if lastTotal == l.records && *file.SkipFooter > 0 {
		l.notes = append(l.notes, "The last row that was kept may be a sum of the others. Add 1 to options.skip_footer to leave it out.")
	}
	return nil
}

// readSample returns the start of the text below the lines that the caller said to skip.
func readSample(ctx context.Context, file *File, found *layout) (string, error) {
	text, err := newTextReader(ctx, file)
	if err != nil {
		return "", err
	}
	lines := bufio.NewReader(text)
	if file.SkipRows != nil {
		if found.skipped = *file.SkipRows; found.skipped < 0 {
			return "", errors.New("options.skip_rows must not be negative")
		}
	}
	if err := skipLines(lines, text, found.skipped); err != nil {
		return "", err
	}
	sample, err := io.ReadAll(io.LimitReader(lines, sampleSize))
	if end := bytes.LastIndexByte(sample, '\n'); len(sample) == sampleSize && end > 0 {
		sample = sample[:end]
	}
	return string(sample), err
}

// split is the sample as one delimiter divides it.
type split struct {
	delimiter rune
	records   []record
	// width is the commonest number of cells, and misfits the number of records that have another, or a stray quote.
	width, misfits int
	// malformed holds the records with a stray quote.
	malformed []*csv.ParseError
}

type record struct {
	line  int
	cells []cell
	// spaced is true under an empty row.
	spaced bool
}

func chooseSplit(sample, named string) (*split, error) {
	if named == `\t` || strings.EqualFold(named, "tab") {
		named = "\t"
	}
	if named != "" {
		delimiter, size := utf8.DecodeRuneInString(named)
		if size != len(named) || strings.ContainsAny(named, "\"\r\n\x00\uFFFD") {
			return nil, fmt.Errorf("options.delimiter must be one character, other than a quote or a line end, not %.20q", named)
		}
		return splitSample(sample, delimiter), nil
	}
	var splits []*split
	for _, delimiter := range ",;\t|" {
		if candidate := splitSample(sample, delimiter); candidate.width > 1 {
			splits = append(splits, candidate)
		}
	}
	slices.SortStableFunc(splits, func(a, b *split) int { return a.misfits - b.misfits })
	switch {
	case len(splits) == 0:
		return splitSample(sample, ','), nil
	case len(splits) > 1 && splits[0].misfits == splits[1].misfits:
		return nil, fmt.Errorf("the cells may be separated by %q or by %q\nHINT: Set options.delimiter.", splits[0].delimiter, splits[1].delimiter)
	}
	return splits[0], nil
}

func splitSample(sample string, delimiter rune) *split {
	made := &split{delimiter: delimiter}
	records, counts := newRecordReader(strings.NewReader(sample), delimiter), map[int]int{}
	nextLine := 1
	for range sampleRecords {
		fields, err := records.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
			made.malformed = append(made.malformed, malformed)
		} else if cells := appendRecord(nil, fields); extent(cells) > 0 {
			line, _ := records.FieldPos(0)
			made.records = append(made.records, record{line, cells, line > nextLine})
			nextLine = line + 1 + strings.Count(strings.Join(fields, ""), "\n")
			if counts[len(cells)]++; counts[len(cells)] >= counts[made.width] {
				made.width = len(cells)
			}
		}
	}
	made.misfits = len(made.malformed) + len(made.records) - counts[made.width]
	return made
}
