package ingest

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/lists"
)

// noteRoom bounds the lists in notes, in bytes, so that a reply has room for every kind of note.
const noteRoom = 600

var (
	dateLike = regexp.MustCompile(`^\d{1,4}[-/]\d\d?[-/]\d{1,4}\b`)
	// quantity is a number with a unit, or in the digits of another script.
	quantity     = regexp.MustCompile(`^[-+－]?\p{Nd}[\p{Nd}.,．，]*( ?[%°]\pL?| [\pL/²³]{1,4})?$`)
	singleQuoted = regexp.MustCompile(`^'.*'$`)
)

// columnNote is a note with its kind, which is its format.
type columnNote struct{ kind, text string }

func (c *textColumn) note(format string, args ...any) {
	c.notes = append(c.notes, columnNote{format, fmt.Sprintf("Column %q ", c.Name) + fmt.Sprintf(format, args...)})
}

// columnNotes gives the first notes whole, and the first of each kind. Of the rest it gives only the columns.
func columnNotes(columns []*textColumn) (notes []string) {
	var more []string
	size, told := 0, map[string]bool{}
	for _, c := range columns {
		for _, note := range c.notes {
			if size < 2*noteRoom || !told[note.kind] {
				notes, size, told[note.kind] = append(notes, note.text), size+len(note.text), true
			} else if !slices.Contains(more, c.Name) {
				more = append(more, c.Name)
			}
		}
	}
	if more != nil {
		notes = append(notes, fmt.Sprintf("%d more columns have such notes: %s.", len(more), lists.JoinSome(more, noteRoom/2)))
	}
	return notes
}

// explainText notes why a column is text, if some of its cells are not, or if they all look like something else.
func (c *textColumn) explainText() {
	values := slices.DeleteFunc(slices.Clone(c.strays), func(stray example) bool { return missingValue.MatchString(stray.text) })
	disguised := len(values) > 0 && !slices.ContainsFunc(values, func(stray example) bool { return remedyFor(stray.text) == "" })
	// Words that fill most of a column are its values.
	mayMeanNull := len(values) == 0 || 2*c.fitting >= c.values && !slices.ContainsFunc(values, unlikeMarker)
	switch {
	case c.nested:
	case disguised && (c.fitting == 0 || !isData(cell{text: values[0].text})):
		c.note("is text because of %s. %s", values[0], remedyFor(values[0].text))
	case c.fitting > 0 && len(c.strays) <= maxStrays && mayMeanNull:
		markers := lists.Map(c.strays, func(stray example) string { return stray.text })
		list, _ := json.Marshal(slices.Concat(c.options.Nulls[:min(len(c.options.Nulls), maxStrays)], markers)) // Strings cannot fail.
		c.note("is text because of %s. If that means no value, set options.nulls to %s.", c.strays[0], list)
	case c.fitting > 0:
		c.note("is text because of %s.", c.strays[0])
	}
}

// unlikeMarker reports whether a cell says too much to stand for no value.
func unlikeMarker(stray example) bool {
	return len(stray.text) > exampleSize/2 || strings.ContainsAny(stray.text, "0123456789")
}

// remedyFor names the option that would read a text as what it looks like. It is empty for plain text.
func remedyFor(text string) string {
	_, isDate := parseDate(text, "")
	amount, _ := cutCurrency(text)
	for _, order := range []string{"dmy", "mdy", "ymd"} {
		if _, ok := parseDate(text, order); ok && !isDate {
			return "If it is a date, set options.date_order."
		}
	}
	for _, mark := range []readings{decimalPoint, decimalComma} {
		if _, ok := appendNumber(nil, amount, mark, true); ok {
			return "If it is a number, give the column a type in options.types."
		}
	}
	switch {
	case isDate || dateLike.MatchString(text):
		return "If it is a date, give the column a type in options.types."
	case quantity.MatchString(text) && (strings.ContainsFunc(text, func(r rune) bool { return r > '9' }) || strings.Contains(text, "%")):
		return "No option reads that as a number; convert it in SQL."
	case singleQuoted.MatchString(text):
		return `If those are the file's quotes, set options.quote to "'".`
	}
	return ""
}
