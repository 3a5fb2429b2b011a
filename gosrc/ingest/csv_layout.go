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

var (
	// delimiterLine is how Excel lets a file declare its delimiter.
	delimiterLine = regexp.MustCompile(`^"?sep=(.)"?(\r\n|\r|\n)`)
	markup        = regexp.MustCompile(`(?i)^\s*<(!doctype|html|\?xml)\b`)

	usualDelimiters = []string{",", ";", "\t", "|"}
	// rareDelimiters are too common in text to be taken without being named.
	rareDelimiters = []string{"#", "~", "^", ":", " "}
)

// findDialect settles how a CSV file marks its cells, and returns its first records.
func (l *layout) findDialect() (_ *split, err error) {
	var first string
	for lines := l.openCSV(""); err == nil && strings.TrimSpace(first) == ""; {
		first, err = lines.nextLine()
		if declared := delimiterLine.FindStringSubmatch(first); declared != nil {
			first, l.dropped, l.Delimiter = "", l.dropped.with(span{1, lines.last}), cmp.Or(l.Delimiter, declared[1])
		}
	}
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case markup.MatchString(first):
		return nil, errors.New("the file is HTML or XML, not CSV; a URL must lead to the data itself, without a login")
	case strings.HasPrefix(first, "```"):
		return nil, fault.New("the file starts with a code fence").
			WithHint("Set options.skip_rows and options.skip_footer to 1 to leave out the lines of backticks.")
	}
	l.dialect, err = newDialect(l.Delimiter, l.Quote, l.Escape)
	if err == nil && l.delimiter == "" {
		err = l.findDelimiter(first)
	}
	if err != nil {
		return nil, err
	}
	l.splitAt, l.open = fmt.Sprintf(", split at %q", l.delimiter), func() recordSource { return l.openCSV(l.delimiter).read }
	return l.sample(l.open(), l.delimiter), nil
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
func (l *layout) findDelimiter(firstLine string) error {
	splits := l.splits(usualDelimiters)
	if len(splits) == 0 || splits[0].misfits > 0 {
		l.noteOtherDelimiter(firstLine, len(splits) == 0)
	}
	best := append(splits, &split{delimiter: ","})[0] // A file that none divides has one column.
	if len(splits) > 1 && splits[1].misfits == best.misfits {
		return fault.New("the cells from line %d on may be separated by %q or by %q", best.records[0].first, best.delimiter, splits[1].delimiter).
			WithHint("Set options.delimiter.")
	}
	// A single column would have its commas in quotes, and hardly holds tabs, but may well hold lists such as red;blue.
	if l.seeksHeader() && strings.Contains(";|", best.delimiter) && best.mayBeOneColumn() {
		return fault.New("line %d may be the header of a single column, or a title above cells that %q separates", best.records[0].first, best.delimiter).
			WithHint(`Set options.delimiter to "," for a single column, or to %q.`, best.delimiter)
	}
	l.delimiter = best.delimiter
	return nil
}

// noteOtherDelimiter is for a sample that no usual delimiter divides evenly.
func (l *layout) noteOtherDelimiter(first string, isOneColumn bool) {
	switch rare, at := l.splits(rareDelimiters), strings.IndexAny(first, ";\t|"); {
	case isOneColumn && at >= 0:
		l.note("The file was read as one column. If %q separates its cells, set options.delimiter and options.pad_rows.", first[at:at+1])
	case len(rare) > 0 && rare[0].misfits == 0 && len(rare[0].records) > 1:
		l.note("%q divides the lines evenly. If it separates the cells, set options.delimiter.", rare[0].delimiter)
	case isOneColumn && strings.Contains(strings.TrimSpace(first), "  "):
		l.note("The file was read as one column. Columns that are lined up with spaces need a delimiter between them.")
	}
}

// splits returns the splits that give several columns, the best first.
func (l *layout) splits(delimiters []string) (splits []*split) {
	for _, delimiter := range delimiters {
		if made := l.sample(l.openCSV(delimiter).read, delimiter); made.width > 1 && delimiter != l.quote && delimiter != l.escape {
			splits = append(splits, made)
		}
	}
	slices.SortStableFunc(splits, func(a, b *split) int { return a.misfits - b.misfits })
	return splits
}
