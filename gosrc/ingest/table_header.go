package ingest

import (
	"regexp"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/fault"
)

var (
	yearHeader   = regexp.MustCompile(`^(19|20)\d\d$`)
	identifier   = regexp.MustCompile(`^[a-z0-9_]*$`)
	missingValue = regexp.MustCompile(`(?i)^(#?n/?a|nan|null|none|-*|\?|#[a-z/0]+[!?])$`)
)

// maxExtraHeaders is how many rows of words under the header may be more headers. Any more of them are data.
const maxExtraHeaders = 4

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
	for _, stray := range sample.strays {
		if stray.first > line {
			break
		}
		// Only a single line that stands apart is surely a title, and not the header or rows.
		if titles++; stray.last > stray.first || stray.last == line-1 {
			return stray
		}
	}
	if i := dataInHeader(header, below); i >= 0 {
		return fault.New("line %d would be the header, but %.40q looks like data%s", line, header.cells[i].text, l.splitAt).
			WithHint("Set options.skip_rows to the number of lines above the header (%d if this is it), or options.header to false.", line-1)
	}
	words := slices.IndexFunc(below, hasData)
	if words > 0 && words <= maxExtraHeaders && !l.keepsAll() && l.secondTable == 0 && namesData(below[0], below[words:], 1) {
		extra := span{below[0].first, below[words-1].last}
		return fault.New("line %d has words where the rows below have numbers or dates, so it may be a second header or units", extra.first).
			WithHint("Set options.drop_lines to %s to keep the names on line %d, or to %s for those on line %d. Or set %s.",
				l.asked.with(extra), line, l.asked.with(span{line, below[words-1].first - 1}), below[words-1].first, l.howToKeep())
	}
	if l.dropped = l.dropped.with(span{1, line - 1}); titles > 0 {
		l.note("Line %d is the header; what is above it was skipped. options.skip_rows overrides that.", line)
	}
	if !isPlainlyHeader(header, below) {
		l.note("Line %d was taken as the header. If it is a row, set options.header to false.", line)
	}
	if titles > 0 && l.Delimiter == "" && l.delimiter != "" && sample.mayBeOneColumn() {
		l.note("If the file is one column with %q in its values, set options.delimiter to a character that it lacks.", l.delimiter)
	}
	return nil
}

// firstTable finds a header among the titles, or returns -1. It has two like rows under it, which "Account:,Main" has not.
func firstTable(titles []record) int {
	endsInData := func(row record) bool { return isData(row.cells[extent(row.cells)-1]) }
	for i := 0; i+2 < len(titles); i++ {
		header, a, b := titles[i], titles[i+1], titles[i+2]
		starts := i == 0 || header.spaced || filled(titles[i-1].cells) == 1
		if starts && min(filled(header.cells), filled(a.cells), filled(b.cells)) > 1 && !hasData(header) &&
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
	return titles > 0 && len(s.records[0].cells) == 1 && !s.records[titles].spaced && !namesData(s.records[titles], s.records[titles+1:], 0)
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

// isPlainlyHeader reports whether a name stands above a number or a date, or the names are spelled
// as programs spell them and some column's values are not.
func isPlainlyHeader(header record, below []record) bool {
	for _, record := range below {
		for i, value := range record.cells[:min(len(record.cells), len(header.cells))] {
			if isData(value) && !missingValue.MatchString(header.cells[i].text) {
				return true
			}
		}
	}
	isText := func(value cell) bool { return !identifier.MatchString(value.text) }
	for i := range header.cells {
		if countAll(below, i, isText) > 0 {
			return !slices.ContainsFunc(header.cells, isText)
		}
	}
	return false
}

// namesData reports whether a record has no number or date, and a word above a column of more than so many.
func namesData(names record, below []record, moreThan int) bool {
	if hasData(names) {
		return false
	}
	for i, first := range names.cells {
		if !missingValue.MatchString(first.text) && countAll(below, i, isData) > moreThan {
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

func hasData(row record) bool { return slices.ContainsFunc(row.cells, isData) }

func isData(value cell) bool {
	_, isPoint := appendNumber(nil, value.text, decimalPoint, false)
	_, isComma := appendNumber(nil, value.text, decimalComma, false)
	_, isDate := parseDate(value.text, "")
	return isPoint || isComma || isDate
}
