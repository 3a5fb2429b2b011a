package ingest

import (
	"cmp"
	"fmt"
	"slices"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/lists"
)

// maxSpans is the most ranges of lines that an error lists.
const maxSpans = 200

// doubts gathers the rows that may not be data, so that one refusal can name them all.
type doubts struct {
	lines lineSet
	// why says what is wrong with the first of them. keep is the option that keeps it, if it has the wrong width.
	why, keep string
	// suspect is true if the current row is in doubt, or would be a remark if it were the last. lone is true if it has one value.
	suspect, lone bool
	// tailStart is the first line of the suspect rows that end with the current one, and tailRows their number.
	tailStart, tailRows int
	// tables has the lines of each table so far. above is the last row of several values, and apart true after an empty row under it.
	tables []span
	above  record
	apart  bool
	// summed counts the rows that are no totals.
	summed  int64
	tallies []tally
}

// tally counts rows of one sort, for a note.
type tally struct {
	what, advice     string
	count, firstLine int
}

func (d *doubts) tally(what, advice string, line int) {
	if i := slices.IndexFunc(d.tallies, func(t tally) bool { return t.what == what }); i >= 0 {
		d.tallies[i].count++
	} else {
		d.tallies = append(d.tallies, tally{what, advice, 1, line})
	}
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

// followTail is called for each new row. Lone values under an empty row or a total may be remarks.
func (r *tableReader) followTail(lone, underGap bool) {
	if !r.suspect {
		r.tailStart, r.tailRows = r.row.first, 0
	}
	r.lone, r.suspect, r.tailRows = lone, lone && (underGap || r.suspect), r.tailRows+1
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

// inFirstTable watches for another header: words under an empty row, where the table had numbers or dates or no column.
func (r *tableReader) inFirstTable() bool {
	r.apart = r.apart || r.blanks > 0
	wider := !r.lone && extent(r.row.cells) > max(r.named, extent(r.above.cells))
	starts := r.apart && !r.lone && r.most > 1 && !r.NoHeader && !r.keepsAll() &&
		(wider && !hasData(r.row) || namesData(r.row, []record{r.above}, 0))
	if (starts || r.row.first == r.secondTable) && len(r.tables) <= maxSpans {
		r.tables = append(r.tables, r.row.span)
	}
	if !r.lone {
		r.tables[len(r.tables)-1].last, r.above.cells, r.apart = r.row.last, append(r.above.cells[:0], r.row.cells...), false
	}
	return len(r.tables) == 1
}

// refusal follows the last row. It gives the options that settle every doubt, or nil if there is none.
func (r *tableReader) refusal() error {
	if last := len(r.tables) - 1; last > 0 {
		return fault.New("the file holds several tables, on lines %s", listSome(lists.Map(r.tables, span.String), noteRoom)).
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
	for _, t := range r.tallies {
		r.note("%s: %d, the first on line %d.%s", t.what, t.count, t.firstLine, t.advice)
	}
	if label := labelOf(r.above.cells); !r.keepsAll() && (r.lone && r.most > 2 || !r.lone && mentionsTotal.MatchString(label)) {
		r.note("The last row was kept. If it is a total or a remark, set options.drop_lines to %s.", r.asked.with(r.row.span))
	}
	return r.notes
}
