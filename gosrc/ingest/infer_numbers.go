package ingest

import (
	"strconv"
	"strings"

	"mcp_endpoint/gosrc/fault"
)

// manyCommas is how many numbers with one comma show that a column does not hold lists. Among so many lists, some would have more commas.
const manyCommas = 10

const nameDecimal = `options.decimal to "." or ","`

// numberEvidence is what a column's cells have shown as numbers.
type numberEvidence struct {
	// fraction records, for each decimal mark, that some number would not fit a bigint.
	fraction readings
	// latest is the last cell's number, or 0, and sums are those of the rows above it. Both have one for each decimal mark.
	latest [2]float64
	sums   [2]runningSum
	// bare is true once a whole number had no marks, and compactDates counts those like 20240131.
	bare         bool
	compactDates int64
	// comma is the first cell that only a decimal comma fits. commas counts such cells, and cents those with two decimals.
	comma         example
	commas, cents int64
	// notList is true if one of them is spelled as no list of numbers would be.
	notList bool
	// currency is the first amount's, and otherCurrency the first cell that has another.
	currency      string
	otherCurrency example
}

func (c *textColumn) observeNumber(value cell, rows cellReader) readings {
	if value.kind == stringCell && c.chosen.SQL == "" {
		return 0
	}
	var number float64
	switch {
	case isBigint(value.text):
		whole, _ := strconv.Atoi(value.text) // It is much faster than ParseFloat.
		number = float64(whole)
	case value.kind == numberCell:
		number, _ = strconv.ParseFloat(value.text, 64) // One that is too large is infinite, and equal to no sum.
		c.fraction = asNumber
	default:
		return c.observeSpelledNumber(value, rows)
	}
	c.latest, c.bare = [2]float64{number, number}, true
	if day := int(number); len(value.text) == 8 && day >= 1900_00_00 && day < 2100_00_00 && dateExists(day/10000, day/100%100, day%100) {
		c.compactDates++
	}
	return asNumber
}

// observeSpelledNumber tries both decimal marks on a number as people write it.
func (c *textColumn) observeSpelledNumber(value cell, rows cellReader) (fits readings) {
	amount, sign := c.amountOf(value.text)
	var scratch [64]byte
	for i, mark := range [...]readings{decimalPoint, decimalComma} {
		if number, ok := appendNumber(scratch[:0], amount, mark, c.chosen.SQL != ""); ok {
			if fits |= mark; !isBigint(number) {
				c.fraction |= mark
			}
			c.latest[i], _ = strconv.ParseFloat(string(number), 64)
		}
		if fits == c.possible { // The comma is ruled out already.
			break
		}
	}
	switch {
	case fits == 0:
		return 0
	case fits == decimalComma:
		c.observeComma(amount)
		c.comma.keepFirst(value, rows)
	case fits == asNumber && strings.ContainsAny(amount, ".,"):
		c.twoWays.keepFirst(value, rows)
	}
	if c.currency == "" {
		c.currency = strings.Clone(sign)
	} else if sign != "" && sign != c.currency {
		c.otherCurrency.keepFirst(value, rows)
	}
	return fits
}

func (n *numberEvidence) observeComma(text string) {
	_, rest := cutDigits(strings.Trim(text, "()"))
	second, after := cutDigits(cutAny(rest, ","))
	n.notList = n.notList || after != "" || len(second) > 1 && second[0] == '0'
	if n.commas++; len(second) == 2 {
		n.cents++
	}
}

// provesComma reports whether there is good evidence that cells such as 2,4 are numbers and not lists.
func (c *textColumn) provesComma() bool {
	return c.chosen.SQL != "" || c.notList || c.cents > 1 && c.cents == c.values || c.commas >= manyCommas && 2*c.commas > c.values
}

// amountOf allows a currency only where the caller has said that the column holds numbers.
func (c *textColumn) amountOf(text string) (amount, sign string) {
	if c.chosen.Family != Numbers || strings.Trim(text, "0123456789.,-") == "" {
		return text, ""
	}
	return cutCurrency(text)
}

func (c *textColumn) decideNumbers(file habits) error {
	if c.otherCurrency.exists() {
		return fault.New("column %q has two currencies, %s and that of %s", c.Name, c.currency, c.otherCurrency).
			WithHint("Keep it as text with options.types.")
	}
	if c.currency != "" {
		c.note("is in %s, which was left out of its numbers.", c.currency)
	}
	if c.compactDates == c.values && c.chosen.SQL == "" {
		c.note("has numbers that could all be dates, as 20240131 could. If they are, give it the type date in options.types.")
	}
	if c.possible == decimalComma && c.chosen.SQL == "" && c.options.Decimal == "" {
		if err := c.doubtCommas(file); err != nil {
			return err
		}
	}
	if c.pickReading(file) {
		return nil
	}
	// Between commas and in JSON, 1.234 is a decimal unless the file shows otherwise.
	if (file.delimiter == "," || file.delimiter == "") && c.fraction&decimalComma == 0 {
		c.possible = decimalPoint
		return nil
	}
	if file.thousands && c.fraction == decimalComma && file.shown&decimalComma == 0 {
		c.possible = decimalPoint
		c.note(`was read as whole numbers, as in %s. If those are decimal commas, set options.decimal to ",".`, c.twoWays)
		return nil
	}
	return c.unclear(c.twoWays, "may have decimals or thousands", nameDecimal)
}

// doubtCommas refuses or notes cells such as 2,4 that may be lists. A file with decimal commas is usually split at
// semicolons, and one that is split at commas usually has decimal points.
func (c *textColumn) doubtCommas(file habits) error {
	besidePoints := file.shown&decimalPoint != 0
	proven := file.provenComma || file.delimiter == ";"
	switch doubtful := besidePoints || !proven; {
	case doubtful && file.delimiter == ",":
		return c.unclear(c.comma, "may be a list or a code, or have a decimal comma", nameDecimal)
	case doubtful || file.delimiter == ",":
		c.note(`was read with decimal commas, as in %s. If those are lists, set options.decimal to ".".`, c.comma)
	}
	return nil
}
