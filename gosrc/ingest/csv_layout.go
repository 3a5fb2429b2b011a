package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"mcp_endpoint/gosrc/fault"
)

const (
	sampleSize    = 256 << 10
	sampleRecords = 200
)

var (
	// delimiterLine is how Excel lets a file declare its delimiter.
	delimiterLine = regexp.MustCompile(`^"?sep=(.)"?(\r\n|\r|\n)`)
	markup        = regexp.MustCompile(`(?i)^\s*<(!doctype|html|\?xml)\b`)

	usualDelimiters = []string{",", ";", "\t", "|"}
	// rareDelimiters are too common in text to be taken without being named.
	rareDelimiters = []string{"#", "~", "^", ":", " "}
)

// layout is where a CSV file's table is. It is found from the start of the file, and every row is then held to it.
type layout struct {
	dialect
	// skipped counts the lines above the header.
	skipped int
	// records counts the header and the rows above the footer. It is 0 if they run to the end.
	records int
	notes   []string
}

func (l *layout) note(format string, args ...any) {
	l.notes = append(l.notes, fmt.Sprintf(format, args...))
}

func findLayout(file *File) (*layout, error) {
	found := new(layout)
	sample, err := found.readSample(file)
	if err != nil {
		return nil, err
	}
	if markup.MatchString(sample) {
		return nil, errors.New("the file is HTML or XML, not CSV; a URL must lead to the data itself, without a login")
	}
	if strings.HasPrefix(sample, "```") {
		return nil, fault.New("the file starts with a code fence").
			WithHint("Set options.skip_rows and options.skip_footer to 1 to leave out the lines of backticks.")
	}
	named := file.Delimiter
	if declared := delimiterLine.FindStringSubmatch(sample); declared != nil {
		sample, found.skipped, named = sample[len(declared[0]):], found.skipped+1, cmp.Or(named, declared[1])
	}
	if found.dialect, err = newDialect(named, file.Quote, file.Escape); err != nil {
		return nil, err
	}
	seeksHeader := file.SkipRows == nil && !file.NoHeader
	if found.delimiter == "" {
		err = found.findDelimiter(sample, seeksHeader)
	}
	if err == nil && seeksHeader {
		err = found.findHeader(found.split(sample, found.delimiter), file)
	}
	if err == nil && file.SkipFooter != nil {
		err = found.findFooter(file)
	}
	return found, err
}

// readSample returns the first lines below those that the caller said to skip.
func (l *layout) readSample(file *File) (string, error) {
	text, err := openText(file)
	if err != nil {
		return "", err
	}
	if file.SkipRows != nil {
		if l.skipped = *file.SkipRows; l.skipped < 0 {
			return "", errors.New("options.skip_rows must not be negative")
		}
	}
	lines := newRecordReader(text, dialect{})
	if err := lines.skipLines(l.skipped); err != nil {
		return "", err
	}
	var sample strings.Builder
	for {
		line, err := lines.nextLine()
		if err != nil && !errors.Is(err, io.EOF) {
			return "", err
		}
		if err != nil || sample.Len() > 0 && sample.Len()+len(line) > sampleSize {
			return sample.String(), nil
		}
		sample.WriteString(line[:min(len(line), sampleSize)])
	}
}

// newDialect reads the options. The delimiter may be left open.
func newDialect(delimiter, quote, escape string) (dialect, error) {
	marks := dialect{delimiter, cmp.Or(quote, `"`), escape}
	if delimiter == `\t` || strings.EqualFold(delimiter, "tab") {
		marks.delimiter = "\t"
	}
	if strings.EqualFold(quote, "none") {
		marks.quote = ""
	}
	if escape == marks.quote || strings.EqualFold(escape, "none") {
		marks.escape = "" // A doubled quote is always read as one.
	}
	taken := "\r\n\x00\uFFFD"
	for _, option := range [][2]string{{"quote", marks.quote}, {"escape", marks.escape}, {"delimiter", marks.delimiter}} {
		name, mark := option[0], option[1]
		if utf8.RuneCountInString(mark) > 1 || strings.ContainsAny(mark, taken) {
			return marks, fmt.Errorf("options.%s must be one character that has no other job and ends no line, not %.20q", name, mark)
		}
		taken += mark
	}
	return marks, nil
}

// findDelimiter takes the one that divides the sample most evenly.
func (l *layout) findDelimiter(sample string, seeksHeader bool) error {
	splits := l.splits(sample, usualDelimiters)
	if len(splits) == 0 || splits[0].misfits > 0 {
		l.noteOtherDelimiter(sample, len(splits) == 0)
	}
	if len(splits) == 0 {
		l.delimiter = ","
		return nil
	}
	best := splits[0]
	if len(splits) > 1 && splits[1].misfits == best.misfits {
		return fault.New("the cells from line %d on may be separated by %q or by %q", best.records[0].line, best.delimiter, splits[1].delimiter).
			WithHint("Set options.delimiter.")
	}
	// A single column would have its commas in quotes, and hardly holds tabs, but may well hold lists such as red;blue.
	if seeksHeader && strings.Contains(";|", best.delimiter) && best.mayBeOneColumn() {
		return fault.New("line %d may be the header of a single column, or a title above cells that %q separates", best.records[0].line, best.delimiter).
			WithHint(`Set options.delimiter to "," for a single column, or to %q.`, best.delimiter)
	}
	l.delimiter = best.delimiter
	return nil
}

// noteOtherDelimiter is for a sample that no usual delimiter divides evenly.
func (l *layout) noteOtherDelimiter(sample string, isOneColumn bool) {
	first, _, _ := strings.Cut(sample, "\n")
	switch rare, at := l.splits(sample, rareDelimiters), strings.IndexAny(first, ";\t|"); {
	case isOneColumn && at >= 0:
		l.note("The file was read as one column. If %q separates its cells, set options.delimiter and options.pad_rows.", first[at:at+1])
	case len(rare) > 0 && rare[0].misfits == 0 && len(rare[0].records) > 1:
		l.note("%q divides the lines evenly. If it separates the cells, set options.delimiter.", rare[0].delimiter)
	case isOneColumn && strings.Contains(strings.TrimSpace(first), "  "):
		l.note("The file was read as one column. Columns that are lined up with spaces need a delimiter between them.")
	}
}

// split is the sample as one delimiter divides it.
type split struct {
	delimiter string
	records   []record
	strays    []*strayQuote
	// width is the commonest number of cells, and misfits the number of records that have another, or a quote out of place.
	width, misfits int
}

// splits returns the splits that give several columns, the best first.
func (l *layout) splits(sample string, delimiters []string) (splits []*split) {
	for _, delimiter := range delimiters {
		if made := l.split(sample, delimiter); made.width > 1 && delimiter != l.quote && delimiter != l.escape {
			splits = append(splits, made)
		}
	}
	slices.SortStableFunc(splits, func(a, b *split) int { return a.misfits - b.misfits })
	return splits
}

func (l *layout) split(sample, delimiter string) *split {
	made, widths := &split{delimiter: delimiter}, map[int]int{}
	reader := newRecordReader(strings.NewReader(sample), dialect{delimiter, l.quote, l.escape})
	reader.lastLine, reader.sampling = l.skipped, true
	for len(made.records)+len(made.strays) < sampleRecords {
		err := reader.read()
		if stray, ok := errors.AsType[*strayQuote](err); ok {
			made.strays = append(made.strays, stray)
		} else if err != nil {
			break
		} else if found := reader.record; extent(found.cells) > 0 {
			found.cells = slices.Clone(found.cells)
			made.records = append(made.records, found)
			if widths[len(found.cells)]++; widths[len(found.cells)] >= widths[made.width] {
				made.width = len(found.cells)
			}
		}
	}
	made.misfits = len(made.strays)
	for _, found := range made.records {
		if len(found.cells) != made.width || found.looseQuote {
			made.misfits++
		}
	}
	return made
}

// findFooter takes a pass of its own, so that no pass has to hold rows back.
func (l *layout) findFooter(file *File) error {
	rows, err := newCSVReader(file, l)
	for err == nil {
		_, err = rows.read()
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	if l.records = rows.count - *file.SkipFooter; l.records < 1 || l.records > rows.count {
		return fmt.Errorf("options.skip_footer must be from 0 to %d for this file", rows.count-1)
	}
	return nil
}
