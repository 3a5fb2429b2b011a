package ingest

import (
	"cmp"
	"fmt"
	"math/bits"
	"strings"

	"mcp_endpoint/gosrc/pgjson"
)

// readings is a set of ways to read a cell as something other than text.
type readings uint8

const (
	asBoolean readings = 1 << iota
	decimalPoint
	decimalComma
	dayFirst
	monthFirst

	asNumber = decimalPoint | decimalComma
	asDate   = dayFirst | monthFirst
)

func (r readings) isSingle() bool { return bits.OnesCount8(uint8(r)) == 1 }

// textColumn narrows down a column's type from its cells, and then writes them as that type.
type textColumn struct {
	Column
	index  int
	header string
	chosen Type
	// allowed is what the options permit, and possible what also fits every cell so far.
	allowed, possible readings
	values            int64
	nested            bool
	// fraction records, for each decimal mark, that some number would not fit a bigint.
	fraction readings
	// shown holds the readings that some cell proved to be the file's habit.
	shown                          readings
	clock, zoned, zoneless         bool
	twoWays, shortYear, odd, comma example
	note                           string
}

// example is a cell to quote in a message.
type example string

func (e *example) keepFirst(value cell, rows cellReader) {
	if *e == "" {
		*e = example(fmt.Sprintf("%.40q (%s)", value.text, rows.place()))
	}
}

func newTextColumn(index int, header, name string, chosen Type, options *Options) *textColumn {
	allowed := asBoolean |
		cmp.Or(map[string]readings{".": decimalPoint, ",": decimalComma}[options.Decimal], asNumber) |
		cmp.Or(map[string]readings{"dmy": dayFirst, "mdy": monthFirst}[options.DateOrder], asDate)
	if chosen.SQL != "" {
		allowed &= map[Family]readings{Numbers: asNumber, Dates: asDate}[chosen.Family]
	}
	return &textColumn{Column: Column{Name: name}, index: index, header: header, chosen: chosen, allowed: allowed, possible: allowed}
}

func (c *textColumn) observe(value cell, rows cellReader) {
	c.values++
	c.nested = c.nested || value.kind == nestedCell
	if c.possible == 0 {
		// A first cell is odd only if the next is not text too.
		if c.values == 2 && c.chosen.SQL == "" && (value.kind == stringCell || !isData(value)) {
			c.odd = ""
		}
		return
	}
	var fits readings
	if c.possible&asNumber != 0 {
		fits = c.observeNumber(value, rows)
	}
	if fits == 0 && c.possible&asDate != 0 {
		fits = c.observeDate(value, rows)
	}
	if fits == 0 && value.kind != stringCell && (strings.EqualFold(value.text, "true") || strings.EqualFold(value.text, "false")) {
		fits = asBoolean
	}
	if fits == 0 && c.chosen.SQL != "" {
		return // It is for Postgres to read or refuse.
	}
	if c.possible &= fits; c.possible == 0 {
		c.odd.keepFirst(value, rows)
	}
}

func (c *textColumn) observeNumber(value cell, rows cellReader) (fits readings) {
	switch {
	case value.kind == stringCell && c.chosen.SQL == "":
		return 0
	case isBigint(value.text):
		return asNumber
	case value.kind == numberCell:
		c.fraction = asNumber
		return asNumber
	}
	var scratch [64]byte
	for _, mark := range [...]readings{decimalPoint, decimalComma} {
		if number, ok := appendNumber(scratch[:0], value.text, mark, c.chosen.SQL != ""); ok {
			if fits |= mark; !isBigint(number) {
				c.fraction |= mark
			}
		}
	}
	if fits == decimalComma {
		c.comma.keepFirst(value, rows)
	}
	if fits != asNumber {
		c.shown |= fits
	} else if strings.ContainsAny(value.text, ".,") {
		c.twoWays.keepFirst(value, rows)
	}
	return fits
}

func (c *textColumn) observeDate(value cell, rows cellReader) (fits readings) {
	read, ok := parseDate(value.text, c.allowed&asDate != asDate)
	if !ok {
		return 0
	}
	c.clock, c.zoned, c.zoneless = c.clock || read.hasClock, c.zoned || read.zone != "", c.zoneless || read.zone == ""
	if c.zoned && c.zoneless && c.chosen.SQL == "" {
		return 0
	}
	if read.shortYear {
		c.shortYear.keepFirst(value, rows)
	}
	if fits = read.orders(); fits != asDate {
		c.shown |= fits
	} else if read.swappable && read.day != read.month {
		c.twoWays.keepFirst(value, rows)
	}
	return fits
}

// habits are the readings that the columns of a file have proved, which settle those that could go two ways.
type habits struct {
	shown readings
	// plainPoints is true where 1.234 is a decimal unless the file shows otherwise: beside commas, and in JSON.
	plainPoints bool
}

func habitsOf(columns []*textColumn, plainPoints bool) habits {
	found := habits{plainPoints: plainPoints}
	for _, column := range columns {
		found.shown |= column.shown & column.possible
	}
	return found
}

// decide leaves the column with its type and at most one reading.
func (c *textColumn) decide(file habits) error {
	if c.values == 0 {
		c.possible = 0
	}
	if c.chosen.SQL != "" && c.odd != "" {
		return fmt.Errorf("column %q: %s does not fit the other cells, or options.decimal or options.date_order", c.Name, c.odd)
	}
	if c.possible&asDate != 0 && c.shortYear != "" && c.allowed&asDate == asDate {
		return c.unclear(c.shortYear, "has a year of two digits", `options.date_order to "dmy" or "mdy" to read it as 1969 to 2068`)
	}
	if c.possible == decimalComma && c.chosen.SQL == "" && file.plainPoints && file.shown&decimalPoint != 0 {
		return c.unclear(c.comma, "may be a list or a code, as other columns have decimal points", `options.decimal to "." or ","`)
	}
	if c.possible == asNumber || c.possible == asDate {
		switch shown := file.shown & c.possible; {
		case c.twoWays == "":
			c.possible &= decimalPoint | dayFirst
		case shown.isSingle():
			c.possible = shown
		case c.possible == asDate:
			return c.unclear(c.twoWays, "may have the day or the month first", `options.date_order to "dmy" or "mdy"`)
		case file.plainPoints && c.fraction&decimalComma == 0:
			c.possible = decimalPoint
		default:
			return c.unclear(c.twoWays, "may have decimals or thousands", `options.decimal to "." or ","`)
		}
	}
	c.Type = cmp.Or(c.chosen.SQL, c.inferredType())
	if c.Type == "text" && c.odd != "" && c.values > 1 {
		c.note = fmt.Sprintf("Column %q is text because of %s.", c.Name, c.odd)
	}
	return nil
}

func (c *textColumn) unclear(cell example, why, remedy string) error {
	return fmt.Errorf("column %q is ambiguous: %s %s\nHINT: Set %s, or keep it as text with options.types.", c.Name, cell, why, remedy)
}

func (c *textColumn) inferredType() string {
	switch {
	case c.nested:
		return "jsonb"
	case c.possible == 0:
		return "text"
	case c.possible == asBoolean:
		return "boolean"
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

// append writes a cell in a form that no setting of Postgres can misread.
func (c *textColumn) append(out []byte, value cell) ([]byte, error) {
	switch {
	case c.possible&asNumber != 0 && value.kind != numberCell && !isBigint(value.text):
		if longer, ok := appendNumber(out, value.text, c.possible, c.chosen.SQL != ""); ok {
			return longer, nil
		}
	case c.possible&asDate != 0:
		if read, ok := parseDate(value.text, c.allowed&asDate != asDate); ok {
			return read.append(out, c.possible), nil
		}
		// Postgres would guess the order of any date that does not start with its whole year, such as 311224.
		if year, _ := cutDigits(value.text); len(year) != 4 && len(year) < 8 && !strings.HasSuffix(value.text, "infinity") {
			return nil, fmt.Errorf("%.40q is not a date", value.text)
		}
	case value.kind == stringCell && (c.chosen.Family == Documents || c.nested && c.chosen.SQL == ""):
		return appendEscaped(out, pgjson.AppendString(nil, value.text)), nil
	}
	return appendEscaped(out, value.text), nil
}
