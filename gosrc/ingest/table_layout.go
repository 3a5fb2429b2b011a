package ingest

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/lists"
)

const (
	sampleSize    = 256 << 10
	sampleRecords = 200
	// maxExtraHeaders is how many rows of words under the header may be more headers. Any more of them are data.
	maxExtraHeaders = 4
)

var (
	yearHeader   = regexp.MustCompile(`^(19|20)\d\d$`)
	identifier   = regexp.MustCompile(`^[a-z0-9_]*$`)
	missingValue = regexp.MustCompile(`(?i)^(#?n/?a|nan|null|none|-*|\?|#[a-z/0]+[!?])$`)
)

// recordSource is one pass over the lines of a CSV file or a sheet, without those that are dropped.
// A record is valid until the next one. With io.EOF, its first line is the one after the file's last.
type recordSource func() (*record, error)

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
	l.notes = lists.AppendNew(l.notes, fmt.Sprintf(format, args...))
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
	strays    []span
	// width is the commonest number of cells, and misfits the number of records that have another, or a quote out of place.
	width, misfits int
}

// sample stops at any error but a stray quote. The pass over the rows meets it again.
func (l *layout) sample(source recordSource, delimiter string) *split {
	made, widths := &split{delimiter: delimiter}, map[int]int{}
	for size := 0; len(made.records)+len(made.strays) < sampleRecords && size <= sampleSize; {
		found, err := source()
		if errors.Is(err, errStrayQuote) {
			made.strays, made.misfits = append(made.strays, found.span), made.misfits+1
		} else if err != nil {
			break
		} else if found.values > 0 {
			made.records = append(made.records, found.clone())
			// A sheet's rows end at their last value, so its titles say nothing of its width.
			if width := len(found.cells); delimiter != "" || found.values > 1 {
				if widths[width]++; widths[width] >= widths[made.width] {
					made.width = width
				}
			}
		}
		size += found.size
	}
	hasLooseQuote := func(value cell) bool { return !value.quoted && l.quote != "" && strings.Contains(value.text, l.quote) }
	for _, found := range made.records {
		if len(found.cells) != made.width || slices.ContainsFunc(found.cells, hasLooseQuote) {
			made.misfits++
		}
	}
	return made
}

// findHeader skips title rows, and refuses to go on where the header is in doubt.
func (l *layout) findHeader(sample *split) error {
	titles := sample.titles()
	if above := firstTable(sample.records[:titles]); above >= 0 {
		titles, l.secondTable = above, sample.records[titles].first
	}
	header, below := sample.records[titles], sample.records[titles+1:]
	line, nulls := header.first, l.nullSet()
	for _, record := range below {
		emptyNulls(record.cells, nulls)
	}
	// Only a single line that stands apart is surely a title, and not the header or rows.
	strays := lists.Filter(sample.strays, func(stray span) bool { return stray.first < line })
	if i := slices.IndexFunc(strays, func(stray span) bool { return stray.last > stray.first || stray.last == line-1 }); i >= 0 {
		return strayQuote(strays[i].first, l.delimiter)
	}
	if i := dataInHeader(header, below); i >= 0 {
		return fault.New("line %d would be the header, but %.40q looks like data%s", line, header.cells[i].text, l.splitAt).
			WithHint("Set options.skip_rows to the number of lines above the header (%d if this is it), or options.header to false.", line-1)
	}
	words := slices.IndexFunc(below, func(row record) bool { return !areNames(row, nil) })
	if words > 0 && words <= maxExtraHeaders && !l.keepsAll() && l.secondTable == 0 && namesData(below[0], below[words:], 1) {
		extra := span{below[0].first, below[words-1].last}
		return fault.New("line %d has words where the rows below have numbers or dates, so it may be a second header or units", extra.first).
			WithHint("Set options.drop_lines to %s to keep the names on line %d, or to %s for those on line %d. Or set %s.",
				l.asked.with(extra), line, l.asked.with(span{line, below[words-1].first - 1}), below[words-1].first, l.howToKeep())
	}
	if l.dropped = l.dropped.with(span{1, line - 1}); titles+len(strays) > 0 {
		l.note("Line %d is the header; what is above it was skipped. options.skip_rows overrides that.", line)
	}
	aboveData := slices.ContainsFunc(below, func(row record) bool { return namesData(header, []record{row}, 0) })
	if !aboveData && !isSpelledAsHeader(header, below) {
		l.note("Line %d was taken as the header. If it is a row, set options.header to false.", line)
	}
	if l.Delimiter == "" && l.delimiter != "" && sample.mayBeOneColumn() {
		l.note("If the file is one column with %q in its values, set options.delimiter to a character that it lacks.", l.delimiter)
	}
	return nil
}

// firstTable finds a header among the titles, or returns -1. It has two like rows under it, which "Account:,Main" has not.
func firstTable(titles []record) int {
	endsInData := func(row record) bool { return isData(row.cells[extent(row.cells)-1]) }
	for i := 0; i+2 < len(titles); i++ {
		header, a, b := titles[i], titles[i+1], titles[i+2]
		starts := i == 0 || header.first > titles[i-1].last+1 || titles[i-1].values == 1
		if starts && min(header.values, a.values, b.values) > 1 && areNames(header, []record{a, b}) &&
			!strings.HasSuffix(labelOf(header.cells), ":") && endsInData(a) == endsInData(b) {
			return i
		}
	}
	return -1
}

// mayBeOneColumn reports whether the titles could as well be the header of a single column, whose values hold the delimiter.
// An empty row under them shows otherwise, as do names above numbers or dates.
func (s *split) mayBeOneColumn() bool {
	titles := s.titles()
	return titles > 0 && len(s.records[0].cells) == 1 && s.records[titles].first == s.records[titles-1].last+1 &&
		!namesData(s.records[titles], s.records[titles+1:], 0)
}

// titles counts the leading records that fill too little of the table's width to be its header.
func (s *split) titles() int {
	reach, most := 0, 0
	for _, record := range s.records {
		if len(record.cells) == s.width {
			reach, most = max(reach, extent(record.cells)), max(most, record.values)
		}
	}
	return max(0, slices.IndexFunc(s.records, func(candidate record) bool {
		// One cell is a title wherever it stands, unless it names the second of two columns, as pandas does.
		lone := candidate.values == 1 && (most > 2 || extent(candidate.cells) < reach)
		return 2*extent(candidate.cells) > reach && !lone
	}))
}

// dataInHeader finds a cell that is no name, or returns -1. A year is a name unless only years follow it.
func dataInHeader(header record, below []record) int {
	for i, name := range header.cells {
		code, rest := cutDigits(name.text)
		if (isData(name) || code != "" && rest == "") && (!isYear(name) || countAll(below, i, isYear) > 0) {
			return i
		}
	}
	return -1
}

// isSpelledAsHeader reports whether the names are spelled as programs spell them, and some column's values are not.
func isSpelledAsHeader(header record, below []record) bool {
	isText := func(value cell) bool { return !identifier.MatchString(value.text) }
	for i := range header.cells {
		if countAll(below, i, isText) > 0 {
			return !slices.ContainsFunc(header.cells, isText)
		}
	}
	return false
}

// areNames reports whether a record has no number or date, or else has years that count up, as in 2023,2024.
func areNames(names record, others []record) bool {
	countsYears := false
	for i, name := range names.cells[1:] {
		countsYears = countsYears || isYear(name) && decimalValue(name.text)-1 == decimalValue(names.cells[i].text)
	}
	return (countsYears || !slices.ContainsFunc(names.cells, isData)) && dataInHeader(names, others) < 0
}

// namesData reports whether a record has names, of which one stands above a column of more than so many numbers or dates.
func namesData(names record, below []record, moreThan int) bool {
	for i, first := range names.cells {
		if !missingValue.MatchString(first.text) && countAll(below, i, isData) > moreThan {
			return areNames(names, below)
		}
	}
	return false
}

// countAll counts the values in a column if all of them fit, and otherwise gives 0.
func countAll(records []record, column int, fits func(cell) bool) (count int) {
	for _, record := range records {
		if column >= len(record.cells) || record.cells[column].kind == nullCell {
			continue
		}
		if count++; !fits(record.cells[column]) {
			return 0
		}
	}
	return count
}

func isYear(value cell) bool { return len(value.text) == 4 && yearHeader.MatchString(value.text) }

func isData(value cell) bool {
	_, isPoint := appendNumber(nil, value.text, decimalPoint, false)
	_, isComma := appendNumber(nil, value.text, decimalComma, false)
	_, isDate := parseDate(value.text, "")
	return isPoint || isComma || isDate
}
