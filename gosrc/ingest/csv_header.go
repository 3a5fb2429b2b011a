package ingest

import (
	"regexp"
	"slices"

	"mcp_endpoint/gosrc/fault"
)

var (
	yearHeader   = regexp.MustCompile(`^(19|20)\d\d$`)
	identifier   = regexp.MustCompile(`^[a-z0-9_]*$`)
	missingValue = regexp.MustCompile(`(?i)^(#?n/?a|nan|null|none|-*|\?)$`)
)

// findHeader skips title rows, and refuses to go on where the header is in doubt.
func (l *layout) findHeader(sample *split, file *File) error {
	if len(sample.records) == 0 {
		return nil
	}
	titles := sample.titles()
	header, below := sample.records[titles], sample.records[titles+1:]
	line, nulls := header.line, file.nullSet()
	for _, record := range below {
		emptyNulls(record.cells, nulls)
	}
	for _, stray := range sample.strays {
		if stray.line > line {
			break
		}
		// Only a single line that stands apart is surely a title, and not the header or rows.
		if titles++; stray.lastLine > stray.line || stray.lastLine == line-1 {
			return stray
		}
	}
	if i := dataInHeader(header, below); i >= 0 {
		return fault.New("line %d would be the header, but %.40q looks like data, when split at %q", line, header.cells[i].text, l.delimiter).
			WithHint("Set options.skip_rows to the number of lines above the header (%d if this is it), options.header to false, or options.delimiter.", line-1)
	}
	if namesData(below, 1) {
		second := below[0].line
		return fault.New("line %d has words where the rows below have numbers or dates, so it may be a second header or units", second).
			WithHint("Set options.skip_rows to %d to keep it as a row, to %d to make it the header, or to %d with options.header false.", line-1, second-1, second)
	}
	if other := fullerHeader(header, below); other != nil {
		return fault.New("the header may be line %d, or the fuller line %d under an empty row", line, other.line).
			WithHint("Set options.skip_rows to %d or to %d.", line-1, other.line-1)
	}
	if l.skipped = line - 1; titles > 0 {
		l.note("Line %d is the header; what is above it was skipped. options.skip_rows overrides that.", line)
	}
	if !isPlainlyHeader(header, below) {
		l.note("Line %d was taken as the header. If it is a row, set options.header to false.", line)
	}
	if titles > 0 && file.Delimiter == "" && sample.mayBeOneColumn() {
		l.note("If the file is one column with %q in its values, set options.delimiter to a character that it lacks.", l.delimiter)
	}
	return nil
}

// mayBeOneColumn reports whether the titles could as well be the header of a single column, whose values hold the delimiter.
// An empty row under them shows otherwise, as do names above numbers or dates.
func (s *split) mayBeOneColumn() bool {
	titles := s.titles()
	return titles > 0 && len(s.records[0].cells) == 1 && !s.records[titles].spaced && !namesData(s.records[titles:], 0)
}

// titles counts the leading records that fill too little of the table's width to be its header.
func (s *split) titles() int {
	reach, most := 0, 0
	for _, record := range s.records {
		if len(record.cells) == s.width {
			reach, most = max(reach, extent(record.cells)), max(most, filled(record.cells))
		}
	}
	return max(0, slices.IndexFunc(s.records, func(candidate record) bool {
		// One cell is a title wherever it stands, unless it names the second of two columns, as pandas does.
		lone := filled(candidate.cells) == 1 && (most > 2 || extent(candidate.cells) < reach)
		return 2*extent(candidate.cells) > reach && !lone
	}))
}

// dataInHeader finds a cell that is no name, or returns -1. A year is a name unless only years follow it.
func dataInHeader(header record, below []record) int {
	isYear := func(value cell) bool { return yearHeader.MatchString(value.text) }
	for i, name := range header.cells {
		code, rest := cutDigits(name.text)
		if (isData(name) || code != "" && rest == "") && (!isYear(name) || countAll(below, i, isYear) > 0) {
			return i
		}
	}
	return -1
}

// isPlainlyHeader reports whether a name stands above a number or a date, or all names are spelled as programs spell them.
func isPlainlyHeader(header record, below []record) bool {
	for _, record := range below {
		for i, value := range record.cells[:min(len(record.cells), len(header.cells))] {
			if isData(value) && !missingValue.MatchString(header.cells[i].text) {
				return true
			}
		}
	}
	return !slices.ContainsFunc(header.cells, func(name cell) bool { return !identifier.MatchString(name.text) })
}

// fullerHeader returns the record under the first empty row, if it is all words and fuller than any above it.
func fullerHeader(header record, below []record) *record {
	most := filled(header.cells)
	for ; len(below) > 0 && !below[0].spaced; below = below[1:] {
		most = max(most, filled(below[0].cells))
	}
	if len(below) == 0 || filled(below[0].cells) <= most || slices.ContainsFunc(below[0].cells, isData) {
		return nil
	}
	return &below[0]
}

// namesData reports whether the first record has no number or date, and a word above a column of more than so many.
func namesData(records []record, moreThan int) bool {
	if len(records) == 0 || slices.ContainsFunc(records[0].cells, isData) {
		return false
	}
	for i, first := range records[0].cells {
		if !missingValue.MatchString(first.text) && countAll(records[1:], i, isData) > moreThan {
			return true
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

func isData(value cell) bool {
	_, isPoint := appendNumber(nil, value.text, decimalPoint, false)
	_, isComma := appendNumber(nil, value.text, decimalComma, false)
	_, isDate := parseDate(value.text, "")
	return isPoint || isComma || isDate
}
