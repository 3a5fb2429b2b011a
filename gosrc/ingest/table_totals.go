package ingest

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
)

var (
	totalWords = []string{
		"total", "totals", "subtotal", "sub-total", "sub total", "grand total", "sum", "summe", "zwischensumme", "gesamt", "insgesamt",
		"totale", "totaal", "totalt", "sous-total", "итого", "合計", "合计", "总计", "小計", "小计",
	}
	mentionsTotal = regexp.MustCompile(`(?i)\b(all|overall|` + strings.Join(totalWords, "|") + `)\b`)
)

// labelOf gives a row's first value.
func labelOf(row []cell) string {
	if i := slices.IndexFunc(row, func(value cell) bool { return value.kind != nullCell }); i >= 0 {
		return row[i].text
	}
	return ""
}

// isTotalLabel sees every row, for which a regular expression is too slow.
func isTotalLabel(label string) bool {
	label = strings.TrimSuffix(label, ":")
	return slices.ContainsFunc(totalWords, func(word string) bool { return len(word) == len(label) && strings.EqualFold(word, label) })
}

// inspect doubts a total, and adds any other row to the sums.
func (r *tableReader) inspect(row []cell, columns []*textColumn) {
	isTotal := r.most > 1 && (isTotalLabel(labelOf(row)) || r.holdsSums(row, columns))
	if isTotal {
		r.doubt(fmt.Sprintf("starts with %.40q and looks like a total", labelOf(row)), "")
		r.tally("Rows that look like totals were kept", "", r.row.first)
	} else {
		r.summed++
	}
	for i, c := range columns[:len(row)] {
		for mark, number := range c.latest {
			if sum := &c.sums[mark]; isTotal {
				sum.group = 0
			} else if number != 0 && row[i].kind != nullCell {
				sum.all, sum.group, sum.terms = sum.all+number, sum.group+number, sum.terms+1
			}
		}
	}
}

// holdsSums reports whether a row has sums, and beside them nothing but empty cells or a label.
func (r *tableReader) holdsSums(row []cell, columns []*textColumn) bool {
	var terms, others int
	var startsEmpty, firstGap, counting bool
	for i, c := range columns {
		switch {
		case i >= len(row) || row[i].kind == nullCell:
			startsEmpty, firstGap = startsEmpty || terms+others == 0 && c.values > 0, firstGap || c.values >= r.summed
		case c.sums[0].is(c.latest[0]) || c.sums[1].is(c.latest[1]):
			terms, counting = max(terms, c.sums[0].terms, c.sums[1].terms), c.latest[0] == 3
		default:
			others++
		}
	}
	// The third number is often the sum by chance: beside an id or a name, and in 1, 2, 3.
	return terms > 1 && others == 0 && startsEmpty && !counting || terms > 2 && others <= 1 && firstGap ||
		terms > 1 && slices.ContainsFunc(row, func(value cell) bool { return mentionsTotal.MatchString(value.text) })
}

// runningSum adds up a whole column, and its group of rows since the last total. Floats will do, as it only raises a doubt.
type runningSum struct {
	all, group float64
	terms      int
}

// is allows for a spreadsheet, which adds up numbers before it rounds them.
func (s *runningSum) is(number float64) bool {
	return min(math.Abs(s.all-number), math.Abs(s.group-number)) < 1e-3*math.Abs(number)
}
