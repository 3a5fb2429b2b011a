package ingest

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/rawjson"
)

// readings is a set of ways to read a cell as something other than text.
type readings uint8

const (
	asBoolean readings = 1 << iota
	decimalPoint
	decimalComma
	dayFirst
	monthFirst
	asClock
	asDuration

	asNumber = decimalPoint | decimalComma
	asDate   = dayFirst | monthFirst
)

const (
	// maxStrays is how many different odd cells a column may have before it is plainly text.
	maxStrays = 5
	// exampleSize is how much of a cell a message quotes, in characters.
	exampleSize = 40
)

func (r readings) isSingle() bool { return bits.OnesCount8(uint8(r)) == 1 }

// textColumn narrows down a column's type from its cells, and then writes them as that type.
type textColumn struct {
	Column
	index   int
	header  string
	chosen  Type
	options *Options
	// possible is what the options permit and every cell so far fits, but for the strays.
	possible readings
	// values counts the cells that are not null, and fitting those that were seen to fit.
	values, fitting int64
	// strays are the first different cells that do not fit. One is enough to make the column text.
	strays []example
	nested bool
	numberEvidence
	dateEvidence
	// twoWays is the first cell whose value depends on the reading, and garbled the first with U+FFFD.
	twoWays, garbled example
	notes            []columnNote
}

// example is a cell to quote in a message.
type example struct{ text, place string }

func (e example) String() string { return fmt.Sprintf("%q (%s)", e.text, e.place) }

func (e example) exists() bool { return e.place != "" }

func (e *example) keepFirst(value cell, rows cellReader) {
	if !e.exists() {
		*e = example{fmt.Sprintf("%.*s", exampleSize, value.text), rows.place()}
	}
}

func newTextColumn(index int, header, name string, chosen Type, options *Options) *textColumn {
	possible := asBoolean | asClock | asDuration |
		cmp.Or(map[string]readings{".": decimalPoint, ",": decimalComma}[options.Decimal], asNumber) |
		cmp.Or(map[string]readings{"dmy": dayFirst, "mdy": monthFirst}[options.DateOrder], asDate)
	if chosen.SQL != "" {
		possible &= map[Family]readings{Numbers: asNumber, Money: asNumber, Dates: asDate, LocalDates: asDate}[chosen.Family]
	}
	return &textColumn{Column: Column{Name: name}, index: index, header: header, chosen: chosen, options: options, possible: possible}
}

func (c *textColumn) observe(value cell, rows cellReader) {
	c.values++
	c.latest = [2]float64{}
	c.nested = c.nested || value.kind == nestedCell
	if c.possible != 0 && !slices.ContainsFunc(c.strays, func(stray example) bool { return stray.text == value.text }) {
		fits := c.fits(value, rows)
		if fits&c.possible != 0 {
			c.possible &= fits
			c.fitting++
			return
		}
		// With a chosen type, a cell that no reading fits is for Postgres to read or refuse.
		if fits != 0 || c.chosen.SQL == "" {
			var stray example
			stray.keepFirst(value, rows)
			if c.strays = append(c.strays, stray); len(c.strays) > maxStrays {
				c.possible = 0
			}
		}
	}
	if strings.Contains(value.text, "\uFFFD") {
		c.garbled.keepFirst(value, rows)
	}
}

func (c *textColumn) fits(value cell, rows cellReader) (fits readings) {
	switch {
	case value.kind == textCell && c.chosen.SQL == "":
		return 0
	case value.kind == clockCell:
		return asClock | asDuration
	case value.kind == durationCell:
		return asDuration
	}
	if c.possible&asNumber != 0 {
		fits = c.observeNumber(value, rows)
	}
	if fits == 0 && c.possible&asDate != 0 {
		fits = c.observeDate(value, rows)
	}
	if fits == 0 && value.kind != stringCell && (strings.EqualFold(value.text, "true") || strings.EqualFold(value.text, "false")) {
		fits = asBoolean
	}
	return fits
}

// habits are what the whole file shows, which settles a column that could go two ways.
type habits struct {
	// shown holds each reading that is the only one to fit some column.
	shown readings
	// provenComma is true if some column's commas are decimal marks, and cannot well be those of lists.
	provenComma bool
	// thousands is true if some column of a file of commas has both 940 and 12,480, and no other decimals.
	thousands bool
	// delimiter is empty for JSON and for a sheet.
	delimiter string
}

func habitsOf(columns []*textColumn, delimiter string) habits {
	found := habits{delimiter: delimiter}
	for _, c := range columns {
		if delimiter == "," && c.strays == nil && c.bare && c.possible == asNumber && c.fraction == decimalComma {
			found.thousands = true
		}
		if c.possible.isSingle() && c.strays == nil {
			found.shown |= c.possible
			found.provenComma = found.provenComma || c.possible == decimalComma && c.provesComma()
		}
	}
	return found
}

// decide leaves the column with its type, its notes and at most one reading.
func (c *textColumn) decide(file habits) (err error) {
	switch {
	case c.strays != nil && c.chosen.SQL != "":
		return fault.New("column %q: %s does not fit the other cells, or options.decimal or options.date_order", c.Name, c.strays[0]).
			WithHint("Keep the column as text with options.types, or list the cell in options.nulls.")
	case c.strays != nil || c.values == 0:
		c.possible = 0
		c.explainText()
	case c.possible&asNumber != 0:
		err = c.decideNumbers(file)
	case c.possible&asDate != 0:
		err = c.decideDates(file)
	}
	if c.garbled.exists() {
		c.note("has U+FFFD, the mark of a character that could not be decoded, in %s. Check options.encoding.", c.garbled)
	}
	c.Type = cmp.Or(c.chosen.SQL, c.inferredType())
	return err
}

// pickReading picks one of two readings where it makes no difference, or where the other columns show which. It reports whether one is left.
func (c *textColumn) pickReading(file habits) bool {
	switch shown := file.shown & c.possible; {
	case c.possible.isSingle():
	case !c.twoWays.exists():
		c.possible &= decimalPoint | dayFirst
	case shown.isSingle():
		c.possible = shown
	}
	return c.possible.isSingle()
}

func (c *textColumn) unclear(cell example, why, remedy string) error {
	return fault.New("column %q is ambiguous: %s %s", c.Name, cell, why).WithHint("Set %s, or keep it as text with options.types.", remedy)
}

func (c *textColumn) inferredType() string {
	switch {
	case c.nested:
		return "jsonb"
	case c.possible == 0:
		return "text"
	case c.possible == asBoolean:
		return "boolean"
	case c.possible&asClock != 0:
		return "time"
	case c.possible == asDuration:
		return "interval"
	case c.possible&c.fraction != 0:
		return "numeric"
	case c.possible&asNumber != 0:
		return "bigint"
	case c.zoned:
		return "timestamptz"
	case c.clock:
		return "timestamp"
	}
	return "date"
}

func (c *textColumn) takesAsWritten(value cell) bool {
	return value.written != nil && (c.chosen.Family == Strings || c.Type == "text")
}

// append writes a cell in a form that no setting of Postgres can misread.
func (c *textColumn) append(out []byte, value cell) ([]byte, error) {
	switch {
	case c.takesAsWritten(value):
		return appendEscaped(out, *value.written), nil
	case (c.chosen.Family == LocalDates || c.chosen.Family == LocalTimes) && hasZone(value.text):
		return nil, zoneLost(fmt.Sprintf("%.40q", value.text), c.chosen)
	case c.possible&asNumber != 0 && value.kind != numberCell && !isBigint(value.text):
		amount, _ := c.amountOf(value.text)
		if longer, ok := appendNumber(out, amount, c.possible, c.chosen.SQL != ""); ok {
			return longer, nil
		}
	case c.possible&asDate != 0 && !isSpelledAsISO(value.text):
		if read, ok := c.parseDate(value.text); ok {
			return read.append(out, c.possible), nil
		}
		// Postgres would guess the order of any date that does not start with its whole year, such as 311224.
		if year, _ := cutDigits(value.text); len(year) != 4 && len(year) < 8 && !strings.HasSuffix(value.text, "infinity") {
			return nil, fault.New("%.40q is not a date", value.text).WithHint("Set options.date_order, or list the cell in options.nulls.")
		}
	case value.kind == stringCell && (c.chosen.Family == Documents || c.nested && c.chosen.SQL == ""):
		return appendEscaped(out, rawjson.AppendString(nil, value.text)), nil
	}
	return appendEscaped(out, value.text), nil
}
