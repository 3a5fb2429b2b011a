package ingest

import "slices"

// oddRows counts the rows of a CSV file that deserve a note.
type oddRows struct {
	// padded rows were short, and empty ones had a cell for each column but no value.
	padded, empty tally
	// joined rows may be several, which quotes made one.
	joined tally
	// headers repeat the header, as where files were appended, and totals have the label of a total.
	headers, totals tally
}

// tally counts rows of one sort.
type tally struct{ count, firstLine int }

func (t *tally) add(line int) {
	if t.count++; t.count == 1 {
		t.firstLine = line
	}
}

func (o *oddRows) observe(row []cell, header []string, line int) {
	if slices.EqualFunc(row, header, func(value cell, name string) bool { return value.text == name }) {
		o.headers.add(line)
	} else if isTotalLabel(labelOf(row)) {
		o.totals.add(line)
	}
}

// note leaves a total on the last line to reviewLastRow.
func (o *oddRows) note(layout *layout, lastLine int) {
	tell := func(rows tally, what, advice string) {
		if rows.count > 0 {
			layout.note("%s: %d, the first on line %d.%s", what, rows.count, rows.firstLine, advice)
		}
	}
	tell(o.padded, "Short rows were filled with nulls at the end", "")
	tell(o.empty, "Rows without any value were left out", "")
	tell(o.joined, "Quotes join lines that could each be a row", ` If quotes are only text, set options.quote to "none".`)
	tell(o.headers, "Rows that repeat the header were kept", "")
	if o.totals.firstLine < lastLine {
		tell(o.totals, "Rows that are labelled as totals were kept", " Leave them out of sums, or use options.skip_footer if they end the file.")
	}
}
