package ingest

import (
	"fmt"
	"regexp"
	"slices"
)

var (
	yearHeader   = regexp.MustCompile(`^(19|20)\d\d$`)
	missingValue = regexp.MustCompile(`(?i)^(#?n/?a|nan|null|none|-*|\?)$`)
)

// findHeader skips title rows, and refuses to go on where the header is in doubt.
func (l *layout) findHeader(sample *split) error {
	titles := sample.titles()
	header, below := sample.records[titles], sample.records[titles+1:]
	line := l.skipped + header.line
	if i := slices.IndexFunc(header.cells, func(name cell) bool { return isData(name) && !yearHeader.MatchString(name.text) }); i >= 0 {
		return fmt.Errorf("line %d would be the header, but %.40q looks like data, when split at %q\n"+
			"HINT: Set options.skip_rows to the number of lines above the header (%d if this is it), options.header to false, or options.delimiter.",
			line, header.cells[i].text, l.delimiter, line-1)
	}
	if startsWithHeader(below) {
		second := l.skipped + below[0].line
		return fmt.Errorf("line %d has words where the rows below have numbers or dates, so it may be a second header or units\n"+
			"HINT: Set options.skip_rows to %d to keep it as a row, to %d to make it the header, or to %d with options.header false.",
			second, line-1, second-1, second)
	}
	if l.skipped = line - 1; titles > 0 {
		l.notes = []string{fmt.Sprintf("Line %d is the header; what is above it was skipped. options.skip_rows overrides that.", line)}
	}
	return nil
}

// titles counts the leading records that fill too little of the table's width to be its header.
func (s *split) titles() int {
	filled := 0
	for _, record := range s.records {
		if len(record.cells) == s.width {
			filled = max(filled, extent(record.cells))
		}
	}
	return slices.IndexFunc(s.records, func(candidate record) bool { return 2*extent(candidate.cells) > filled })
}

// startsWithHeader reports whether the first record has no number or date, and a word above a column of them.
func startsWithHeader(records []record) bool {
	if len(records) < 3 || slices.ContainsFunc(records[0].cells, isData) {
		return false
	}
	for i, first := range records[0].cells {
		if !missingValue.MatchString(first.text) &&
			!slices.ContainsFunc(records[1:], func(later record) bool { return i >= len(later.cells) || !isData(later.cells[i]) }) {
			return true
		}
	}
	return false
}

func isData(value cell) bool {
	_, isPoint := appendNumber(nil, value.text, decimalPoint)
	_, isComma := appendNumber(nil, value.text, decimalComma)
	_, isDate := parseDate(value.text, false)
	return isPoint || isComma || isDate
}
