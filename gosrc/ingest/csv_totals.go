package ingest

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mcp_endpoint/gosrc/fault"
)

var (
	totalWords    = []string{"total", "totals", "subtotal", "grand total", "sum", "summe", "gesamt", "totale", "totaal"}
	mentionsTotal = regexp.MustCompile(`(?i)\b(sub)?(` + strings.Join(totalWords, "|") + `)\b`)
)

// labelOf gives the first value of a row that has one.
func labelOf(row []cell) string {
	return row[slices.IndexFunc(row, func(value cell) bool { return value.kind != nullCell })].text
}

// isTotalLabel sees every row, for which a regular expression is too slow.
func isTotalLabel(label string) bool {
	label = strings.TrimSuffix(label, ":")
	return slices.ContainsFunc(totalWords, func(word string) bool { return len(word) == len(label) && strings.EqualFold(word, label) })
}

// reviewLastRow refuses a last row that is likely a total or a remark, and notes one that may be.
func (r *csvReader) reviewLastRow(columns []*textColumn) error {
	skipped := r.options.SkipFooter
	if r.count < 2 || skipped != nil && *skipped == 0 {
		return nil
	}
	label := labelOf(r.last.cells)
	sums, mentioned := compareSums(r.last.cells, columns), mentionsTotal.MatchString(label)
	likely := isTotalLabel(label) || r.remarks && r.wide || sums.likely || sums.column != "" && mentioned
	why := fmt.Sprintf("starts with %.40q", label)
	if sums.column != "" {
		why += fmt.Sprintf(" and holds the sum of column %q", sums.column)
	}
	switch {
	case likely && skipped == nil:
		return fault.New("the last row, %s, %s, so it may be a total or a remark", r.place(), why).
			WithHint("Set options.skip_footer to the number of rows to leave out, or to 0 to keep them.")
	case likely || mentioned || sums.column != "":
		r.layout.note("The last row that was kept, %s, %s. If it is a total, add 1 to options.skip_footer.", r.place(), why)
	}
	return nil
}

// noteLeadingTotal is for tables that put the whole above its parts.
func (r *csvReader) noteLeadingTotal(columns []*textColumn) {
	for _, c := range columns {
		if c.sum().startsWithTotal() {
			r.layout.note("The first number in column %q is the sum of the others. If its row is a total, leave it out of sums.", c.Name)
			return
		}
	}
}

// noteSubtotals is for tables that follow each group of rows with its sum, under any label. One such sum may be chance.
func (r *csvReader) noteSubtotals(columns []*textColumn) {
	for _, c := range columns {
		if groups := c.sum().groups; groups.subtotals > 1 {
			r.layout.note("Several numbers in column %q are the sum of those just above, the first being %.12g. "+
				"If their rows are subtotals, leave them and any grand total out of sums.", c.Name, groups.firstSubtotal)
			return
		}
	}
}

// sum adds up the column's numbers, even if a few cells such as NA made it text. It is empty for any other column.
func (c *textColumn) sum() *runningSum {
	if reading := cmp.Or(c.possible, c.butForStrays); reading&asNumber != 0 {
		return &c.sums[reading.markIndex()]
	}
	return new(runningSum)
}

// sumMatch names a column whose last value is the sum of those above. It is likely if chance hardly explains that.
type sumMatch struct {
	column string
	likely bool
}

func compareSums(last []cell, columns []*textColumn) (match sumMatch) {
	lead := 0 // How many more of the row's numbers and dates are sums than are not.
	for _, c := range columns {
		if c.index >= len(last) || last[c.index].kind == nullCell {
			continue
		}
		sum := c.sum()
		switch text := last[c.index].text; {
		case c.possible&(asNumber|asDate) == 0: // Numbers among text may be codes, so they only raise a doubt.
			if sum.endsInTotal(rounded) && !sum.counts() && isData(last[c.index]) {
				match.column = cmp.Or(match.column, c.Name)
			}
		case !sum.endsInTotal(rounded), sum.counts() && c.index == 0:
			lead--
		case !sum.endsInTotal(exact):
			match.column = cmp.Or(match.column, c.Name)
			lead--
		case sum.counts():
			match.column = c.Name
		default:
			const unmistakableDigits = 4
			lead++
			match = sumMatch{c.Name, match.likely || len(strings.Trim(text, "-0.,")) >= unmistakableDigits}
		}
	}
	match.likely = match.likely || lead > 0
	return match
}

// runningSum adds up a column. Floats will do, as it only raises a doubt.
type runningSum struct {
	// above is the sum without last. terms counts its numbers that are not zero, and first is the first of those.
	above, first, last float64
	terms              int
	groups             groupSums
}

func (s *runningSum) add(number float64) {
	if s.last != 0 {
		if s.above, s.terms = s.above+s.last, s.terms+1; s.terms == 1 {
			s.first = s.last
		}
	}
	s.last = number
	s.groups.add(number)
}

// minSubtotal is the size below which numbers often add up to the next by chance.
const minSubtotal = 100

// groupSums finds the numbers that are the sum of all since the last such number.
type groupSums struct {
	// open adds up the sizes of the group's terms, since a sum that can fall again meets a number by chance.
	open, firstSubtotal float64
	terms, subtotals    int
}

func (g *groupSums) add(number float64) {
	if size := math.Abs(number); g.terms < 2 || math.Abs(size-g.open) >= exact*size {
		g.open, g.terms = g.open+size, g.terms+1
		return
	}
	if g.open >= minSubtotal {
		g.firstSubtotal, g.subtotals = cmp.Or(g.firstSubtotal, number), g.subtotals+1
	}
	g.open, g.terms = 0, 0
}

// How far a total may be from the sum, as a share of it. A spreadsheet adds up numbers before it rounds them.
const (
	exact   = 1e-11
	rounded = 1e-3
)

func (s *runningSum) endsInTotal(tolerance float64) bool {
	return s.terms > 1 && s.last != 0 && within(tolerance, s.above, s.last)
}

func (s *runningSum) startsWithTotal() bool {
	return s.terms > 2 && within(exact, s.above+s.last-s.first, s.first)
}

// counts reports whether the numbers are like 1, 2, 3 or 10, 20, 30, where the third is the sum by chance.
func (s *runningSum) counts() bool { return s.terms == 2 && within(exact, 3*s.first, s.last) }

// floatOf takes a number as Postgres reads it. strconv would be exact, but makes a whole import slower, so it gets only exponents.
func floatOf[Text string | []byte](number Text) float64 {
	value, scale, step := 0.0, 1.0, 1.0
	for i := range len(number) {
		switch c := number[i]; {
		case isDigit(c):
			value, scale = value*10+float64(c-'0'), scale*step
		case c == '.':
			step = 10
		case c == '-':
			scale = -1
		default:
			value, _ = strconv.ParseFloat(string(number), 64) // One that is too large is infinite, and equal to no sum.
			return value
		}
	}
	return value / scale
}

func within(tolerance, a, b float64) bool { return math.Abs(a/b-1) < tolerance }
