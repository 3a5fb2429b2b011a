package ingest

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/lists"
)

// maxSpans is the most ranges of lines that an error lists.
const maxSpans = 200

var (
	totalWords = []string{
		"total", "totals", "subtotal", "sub-total", "sub total", "grand total", "sum", "summe", "zwischensumme", "gesamt", "insgesamt",
		"gesamtergebnis", "gesamtsumme", "totale", "totaal", "totalt", "sous-total", "итого", "合計", "合计", "总计", "小計", "小计",
	}
	mentionsTotal = regexp.MustCompile(`(?i)^(all|overall)\b|\b(` + strings.Join(totalWords, "|") + `)\b`)
)

// doubts gathers the rows that may not be data during the first pass, so that one refusal can name them all.
type doubts struct {
	lines lineSet
	// why says what is wrong with the first of them. keep is the option that keeps it, if it has the wrong width.
	why, keep string
	// suspect is true if the current row is in doubt, or would be a remark if it were the last. lone is true if it has one value.
	suspect, lone bool
	// tailStart is the first line of the suspect rows that end with the current one, and tailRows their number.
	tailStart, tailRows int
	// tables has the lines of each table so far. typical is the last one's fullest row, and apart true after an empty row under it.
	tables  []span
	typical record
	apart   bool
	// summed counts the rows that are no totals, and label is the current row's first value.
	summed int64
	label  string
	// tallies has the number and the first line of each sort of row that gets a note, by the note's format.
	tallies map[string][2]int
}

func (d *doubts) tally(format string, line int) {
	d.tallies[format] = [2]int{d.tallies[format][0] + 1, cmp.Or(d.tallies[format][1], line)}
}

// keepsAll reports whether an option says to keep the rows in doubt.
func (l *layout) keepsAll() bool {
	return l.DropLines != nil && len(l.DropLines) == 0 || l.SkipFooter != nil && *l.SkipFooter == 0
}

func (l *layout) howToKeep() string {
	if len(l.asked) > 0 {
		return "options.skip_footer to 0 to keep the other lines"
	}
	return "options.drop_lines to [] to keep every line"
}

func (r *tableReader) inspect(row []cell, columns []*textColumn) {
	if r.pending {
		r.tally("Empty lines became nulls: %s.", r.row.first-r.blanks-1)
		return
	}
	if r.most > 1 && r.gap > 0 {
		r.tally("Gaps of rows without any value were left out: %s.", r.gap)
	}
	if r.row.joinsRows && r.Quote == "" {
		r.tally(`Quotes join lines that could each be a row: %s. If quotes are only text, set options.quote to "none".`, r.row.first)
	}
	if r.row.unwrapped {
		r.tally(`Rows have cells such as ="007", of which the text in quotes was kept: %s.`, r.row.first)
	}
	if !r.suspect {
		r.tailStart, r.tailRows = r.row.first, 0
	}
	r.lone = r.row.values == 1 && r.most > 1
	r.suspect, r.tailRows = r.lone && (r.gap > 0 || r.suspect), r.tailRows+1
	r.followTables()
	r.checkShape()
	r.checkTotal(row, columns)
}

func (r *tableReader) doubt(why, keep string) {
	if keep == "" && r.keepsAll() {
		return
	}
	if r.suspect = true; r.why == "" {
		r.why, r.keep = r.place()+" "+why, keep
	}
	if len(r.lines) <= maxSpans {
		r.lines = r.lines.with(span{r.tailStart, r.row.last})
	}
}

// followTables watches for another header: names under an empty row, where the table had numbers or dates, or fewer values.
func (r *tableReader) followTables() {
	r.apart = r.apart || r.blanks > 0 || r.row.first == r.secondTable
	if r.lone {
		return
	}
	if above := []record{r.typical}; r.apart && r.most > 1 && !r.NoHeader && !r.keepsAll() && len(r.tables) <= maxSpans &&
		areNames(r.row, above) && (r.row.values > r.most || namesData(r.row, above, 0)) {
		r.tables, r.typical = append(r.tables, r.row.span), record{}
	} else if r.row.values > r.typical.values {
		r.typical = r.row.clone()
	}
	r.tables[len(r.tables)-1].last, r.apart = r.row.last, false
}

// checkShape doubts a row that has the wrong width, or that is the header again.
func (r *tableReader) checkShape() {
	var keep string
	switch length, short := extent(r.row.cells), len(r.row.cells) < r.named && r.Format == CSV; {
	case short && r.PadRows:
		r.tally("Short rows were filled with nulls at the end: %s.", r.row.first)
	case short:
		keep = "options.pad_rows to true to fill short rows with nulls."
	case length > len(r.header):
		keep = fmt.Sprintf("options.pad_rows to true and options.header to false to keep up to %d cells.", maxColumns)
	case length > r.named && !r.NoHeader:
		r.tally("Rows have values past the header's last name: %s.", r.row.first)
	case r.most > 1 && slices.EqualFunc(r.row.cells, r.header, func(value cell, name string) bool { return value.text == name }):
		r.doubt("repeats the header", "")
	}
	if keep != "" {
		r.doubt(fmt.Sprintf("has %d cells where the header has %d%s", len(r.row.cells), r.named, r.splitAt),
			keep+" If the split is wrong, set options.delimiter, quote, escape or skip_rows")
	}
}

// labelOf gives a row's first value.
func labelOf(row []cell) string {
	return row[max(0, slices.IndexFunc(row, func(value cell) bool { return value.kind != nullCell }))].text
}

func hasDigit(value cell) bool { return strings.ContainsAny(value.text, "0123456789") }

// isTotalLabel sees every row, for which a regular expression is too slow.
func isTotalLabel(label string) bool {
	label = strings.TrimSuffix(label, ":")
	return label != "" && !isDigit(label[0]) && slices.ContainsFunc(totalWords, func(word string) bool { return len(word) == len(label) && strings.EqualFold(word, label) })
}

// checkTotal doubts a total, and adds any other row to the sums.
func (r *tableReader) checkTotal(row []cell, columns []*textColumn) {
	r.label = labelOf(row)
	isTotal := r.most > 1 && (isTotalLabel(r.label) || r.holdsSums(row, columns)) && slices.ContainsFunc(row, hasDigit)
	if isTotal {
		r.doubt(fmt.Sprintf("starts with %.40q and looks like a total", r.label), "")
		r.tally("Rows that look like totals were kept: %s.", r.row.first)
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
	var terms, texts, numbers int
	var startsEmpty, firstGap, counting, large bool
	for i, c := range columns {
		switch {
		case i >= len(row) || row[i].kind == nullCell:
			startsEmpty, firstGap = startsEmpty || terms+texts+numbers == 0 && c.values > 0, firstGap || c.values >= r.summed
		case c.latest == [2]float64{}:
			texts++
		case c.sums[0].is(c.latest[0]) || c.sums[1].is(c.latest[1]):
			terms, counting = max(terms, c.sums[0].terms, c.sums[1].terms), c.latest[0] == 3
			large = large || terms > 1 && max(c.latest[0], c.latest[1]) >= 100
		default:
			numbers++
		}
	}
	// The third number is often the sum by chance: beside an id or a name, and in 1, 2, 3. Only a large one seldom is.
	unlabelled := terms > 1 && texts+numbers == 0 && startsEmpty && !counting || terms > 2 && texts+numbers <= 1 && firstGap
	// "East Total" may stand beside averages or under other subtotals. With no other number, it may sum one row and be in any cell.
	return unlabelled || (terms > 1 || firstGap && !r.lone && r.tailRows > 1) && mentionsTotal.MatchString(r.label) ||
		(large || terms > 0 && numbers == 0 && !counting) && slices.ContainsFunc(row, func(c cell) bool { return mentionsTotal.MatchString(c.text) })
}

// runningSum adds up a whole column, and its group of rows since the last total. Floats will do, as it only raises a doubt.
type runningSum struct {
	all, group float64
	terms      int
}

// is allows for a spreadsheet, which adds up numbers before it rounds them.
func (s *runningSum) is(number float64) bool {
	return min(math.Abs(s.all-number), math.Abs(s.group-number)) <= min(1e-3*math.Abs(number), float64(s.terms)/2) && number != 0
}

// refusal follows the last row. It gives the options that settle every doubt, or nil if there is none.
func (r *tableReader) refusal() error {
	if last := len(r.tables) - 1; last > 0 {
		return fault.New("the file holds several tables, on lines %s", lists.JoinSome(lists.Map(r.tables, span.String), noteRoom)).
			WithHint("Leave out all but one: set options.drop_lines to %s for the first, or to %s for the last. If they are one table, set %s.",
				r.asked.with(span{r.tables[0].last + 1, r.row.last}), r.asked.with(span{1, r.tables[last].first - 1}), r.howToKeep())
	}
	if r.suspect {
		r.doubt("has a single value and stands under an empty row, so it may be a remark", "")
	}
	if r.why == "" {
		return nil
	}
	failed, keep := fault.New("%s", r.why), cmp.Or(r.keep, r.howToKeep())
	leave := fmt.Sprintf("options.drop_lines to %s to leave out the rows in doubt", r.asked.with(r.lines...))
	isFooter := r.suspect && r.lines[0].first == r.tailStart
	if isFooter && r.SkipFooter == nil {
		leave += fmt.Sprintf(", or options.skip_footer to %d", r.tailRows)
	}
	switch {
	case len(r.lines) > maxSpans:
		return failed.WithHint("There are too many such rows to list. Set %s.", keep)
	case r.keep != "" && (!isFooter || !r.lone):
		leave, keep = keep, leave
	}
	return failed.WithHint("Set %s. Or set %s.", leave, keep)
}

func (r *tableReader) review([]*textColumn) []string {
	for _, format := range slices.Sorted(maps.Keys(r.tallies)) {
		r.note(format, fmt.Sprintf("%d, the first on line %d", r.tallies[format][0], r.tallies[format][1]))
	}
	if !r.keepsAll() && (r.lone && (r.most > 2 || !isData(cell{text: r.label})) || r.most > 1 && mentionsTotal.MatchString(r.label)) {
		r.note("The last rows were kept. If they are totals or remarks, set options.drop_lines to %s.",
			r.asked.with(span{min(r.tables[0].last+1, r.row.first), r.row.last}))
	}
	return r.notes
}
