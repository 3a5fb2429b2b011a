package ingest

// dateEvidence is what a column's cells have shown as dates.
type dateEvidence struct {
	clock, zoned, zoneless bool
	// shortYear is the first date with a year of two digits, and yearIsLast true once one of those cannot start with its year.
	shortYear  example
	yearIsLast bool
}

func (c *textColumn) observeDate(value cell, rows cellReader) readings {
	read, ok := parseDate(value.text, c.options.DateOrder)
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
	if c.shortYear.exists() {
		c.note("has years of two digits, as in %s. They were read as 1969 to 2068.", c.shortYear)
	}
	return nil
}
