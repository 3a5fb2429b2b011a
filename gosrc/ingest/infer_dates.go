package ingest

import (
	"cmp"
	"fmt"
	"regexp"
	"time"

	"mcp_endpoint/gosrc/fault"
)

// A year of two digits is read from firstShortYear on, and believed up to yearsAhead years from now.
const firstShortYear, yearsAhead = 1969, 10

// writtenZone finds an offset or a zone's name in every spelling that Postgres would take, and drop.
var writtenZone = regexp.MustCompile(`(?i)(:\d\d|\dT\d{4,6})(\.\d+)?\s*([ap]m\s*)?(\d{4}\s*)?(z\b|[-+]\d|[a-z]{3})|(\s-|\+)\d[\d:]*$|-\d\d:\d\d$|\dz$`)

func hasZone(text string) bool {
	if read, ok := parseDate(text, ""); ok {
		return read.zone != ""
	}
	return writtenZone.MatchString(text)
}

// isSpelledAsISO is true for a date such as 2024-01-31, which needs no rewriting.
func isSpelledAsISO(text string) bool {
	year, rest := cutDigits(text)
	return len(year) == 4 && len(rest) == len("-01-31") && rest[0] == '-' && rest[3] == '-'
}

func zoneLost(what string, chosen Type) error {
	return fault.New("%s has a time zone or an offset, which the type %s would drop", what, chosen.SQL).
		WithHint("Give timestamptz, timetz or text in options.types.")
}

// dateEvidence is what a column's cells have shown as dates.
type dateEvidence struct {
	clock, zoned, zoneless bool
	// shortYear is the first date with a year of two digits, and yearIsLast true once one of those cannot start with its year.
	shortYear  example
	yearIsLast bool
	// farAhead is the first of those that is more likely in the last century.
	farAhead example
}

func (c *textColumn) parseDate(text string) (read date, ok bool) {
	read, ok = parseDate(text, c.options.DateOrder)
	if start := c.options.Century; read.shortYear && start != 0 {
		read.year = yearFrom(start, read.year)
	}
	return read, ok
}

func (c *textColumn) observeDate(value cell, rows cellReader) readings {
	read, ok := c.parseDate(value.text)
	if !ok {
		return 0
	}
	c.clock, c.zoned, c.zoneless = c.clock || read.hasClock, c.zoned || read.zone != "", c.zoneless || read.zone == ""
	if c.zoned && c.zoneless && c.chosen.SQL == "" {
		return 0
	}
	if read.shortYear {
		c.shortYear.keepFirst(value, rows)
		c.yearIsLast = c.yearIsLast || !read.mayStartWithYear
		if c.options.Century == 0 && read.year > time.Now().Year()+yearsAhead {
			c.farAhead.keepFirst(value, rows)
		}
	}
	fits := read.orders()
	if fits == asDate && read.swappable && read.day != read.month {
		c.twoWays.keepFirst(value, rows)
	}
	return fits
}

func (c *textColumn) decideDates(file habits) error {
	if c.shortYear.exists() && c.options.DateOrder == "" && !c.yearIsLast {
		return c.unclear(c.shortYear, "may have its year of two digits first or last", `options.date_order to "dmy", "mdy" or "ymd"`)
	}
	if !c.pickReading(file) {
		return c.unclear(c.twoWays, "may have the day or the month first", `options.date_order to "dmy" or "mdy"`)
	}
	if c.farAhead.exists() {
		return c.unclear(c.farAhead, "may be in this century or the last",
			fmt.Sprintf("options.century to the earliest year that two digits can mean (%d if no date is in the future, else 2000)", time.Now().Year()-99))
	}
	if start := cmp.Or(c.options.Century, firstShortYear); c.shortYear.exists() {
		c.note("has years of two digits, as in %s. They were read as %d to %d; options.century moves that.", c.shortYear, start, start+99)
	}
	return nil
}
