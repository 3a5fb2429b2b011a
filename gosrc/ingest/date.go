package ingest

import (
	"strings"
	"time"
)

// date is a date, perhaps with a time, as a cell spells it.
type date struct {
	year, month, day int
	// swappable is true for 01/02/2024, which is held day first.
	swappable, shortYear bool
	// mayStartWithYear is true for 15/07/18, which may also be in 2015.
	mayStartWithYear     bool
	hasClock             bool
	hour, minute, second int
	fraction, zone       string
}

// parseDate reads 2024-01-31, 31.1.2024, 1/31/24, 31-Jan-2024, January 31, 2024 and the like, with an optional time.
// Unless options.date_order is given, dots mean day first, and 1.2.24 is left alone as a version.
func parseDate(text, order string) (read date, ok bool) {
	if strings.Contains(text, "  ") {
		text = strings.Join(strings.Fields(text), " ")
	}
	first, rest := cutDatePart(text)
	firstGap, rest := cutDateGap(rest)
	second, rest := cutDatePart(rest)
	secondGap, rest := cutDateGap(rest)
	third, rest := cutDigits(rest)
	if first == "" || second == "" || third == "" || firstGap == "" || secondGap == "" {
		return read, false
	}
	if numeric := isDigit(first[0]) && isDigit(second[0]); numeric && (firstGap != secondGap || firstGap == " " || firstGap[0] == ',') {
		return read, false
	}
	ok = read.arrange(first, second, third, firstGap, order) && (rest == "" || read.parseClock(rest))
	return read, ok
}

// arrange finds the day, month and year among three parts, and reports whether there is such a date.
func (d *date) arrange(first, second, third, gap, order string) bool {
	day, month, year := first, second, third
	switch {
	case !isDigit(first[0]):
		day, month = second, first
	case len(first) == 4 || order == "ymd" && len(first) == 2 && len(third) <= 2:
		day, year = third, first
	case !isDigit(second[0]): // A named month leaves no doubt.
	case len(year) == 2 && gap != "/" && order == "":
		return false
	default:
		d.swappable = gap[0] != '.' || order == "dmy" || order == "mdy"
		d.mayStartWithYear = order == "" && len(first)+len(second) == 4 && len(third) == 2 &&
			dateExists(2000+decimalValue(first), decimalValue(second), decimalValue(third))
	}
	if len(day) > 2 || !isDigit(day[0]) || len(year) != 2 && len(year) != 4 {
		return false
	}
	d.year, d.month, d.day = decimalValue(year), monthNumber(month), decimalValue(day)
	if d.shortYear = len(year) == 2; d.shortYear {
		d.year = yearFrom(firstShortYear, d.year)
	}
	return d.orders() != 0
}

// yearFrom gives the first year from start on that ends in the same two digits.
func yearFrom(start, year int) int { return start + (year%100+100-start%100)%100 }

func cutDatePart(text string) (part, rest string) {
	length := 0
	for length < len(text) && text[length]|0x20 >= 'a' && text[length]|0x20 <= 'z' {
		length++
	}
	if length == 0 {
		return cutDigits(text)
	}
	return text[:length], text[length:]
}

func cutDateGap(text string) (gap, rest string) {
	rest = cutAny(text, "-", "/", ". ", ".", ", ", " ")
	return text[:len(text)-len(rest)], rest
}

func decimalValue(digits string) (value int) {
	for i := range len(digits) {
		value = value*10 + int(digits[i]-'0')
	}
	return value
}

// monthNumber reads digits or the start of an English name. It gives 0 for anything else.
func monthNumber(text string) int {
	if isDigit(text[0]) && len(text) <= 2 {
		return decimalValue(text)
	}
	for month := time.January; month <= time.December; month++ {
		if name := month.String(); len(text) >= 3 && len(text) <= len(name) && strings.EqualFold(text, name[:len(text)]) {
			return int(month)
		}
	}
	return 0
}

// orders returns the readings under which the date exists.
func (d *date) orders() (valid readings) {
	if dateExists(d.year, d.month, d.day) {
		if valid = dayFirst; !d.swappable {
			return asDate
		}
	}
	if d.swappable && dateExists(d.year, d.day, d.month) {
		valid |= monthFirst
	}
	return valid
}

func dateExists(year, month, day int) bool {
	return year >= 1 && month >= 1 && month <= 12 && day >= 1 &&
		(day <= 28 || time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Day() == day)
}

// parseClock reads what follows the date. It refuses a time finer than Postgres's microseconds.
func (d *date) parseClock(text string) bool {
	hour, rest := cutDigits(cutAny(text, "T", ", ", " "))
	minute, rest := cutDigits(cutAny(rest, ":"))
	// 10:00-11:00 is more likely a span of time than a time with an offset.
	if after := cutAny(rest, " "); text[0] != 'T' && strings.HasPrefix(after, "-") && strings.Contains(after, ":") {
		return false
	}
	second := "00"
	if strings.HasPrefix(rest, ":") {
		if second, rest = cutDigits(rest[1:]); strings.HasPrefix(rest, ".") {
			d.fraction, rest = cutDigits(rest[1:])
			d.fraction = strings.TrimRight(d.fraction, "0")
		}
	}
	if hour == "" || len(hour) > 2 || len(minute) != 2 || len(second) != 2 || len(d.fraction) > 6 {
		return false
	}
	d.hasClock, d.hour, d.minute, d.second = true, decimalValue(hour), decimalValue(minute), decimalValue(second)

	rest = cutAny(rest, " ", "\u202f")
	if after := cutAny(rest, "AM", "PM", "am", "pm"); after != rest {
		if d.hour > 12 {
			return false
		}
		if d.hour %= 12; rest[0]|0x20 == 'p' {
			d.hour += 12
		}
		rest = cutAny(after, " ")
	}
	d.zone = rest
	return d.hour < 24 && d.minute < 60 && d.second < 60 && (rest == "" || isZone(rest))
}

func isZone(text string) bool {
	if text[0] != '+' && text[0] != '-' {
		return text == "Z" || text == "UTC" || text == "GMT"
	}
	if len(text) < 3 {
		return false
	}
	hours, _ := cutDigits(text[1:3])
	minutes, rest := cutDigits(cutAny(text[3:], ":"))
	return len(hours) == 2 && hours <= "15" && rest == "" && (len(text) == 3 || len(minutes) == 2 && minutes < "60")
}

// append writes the date in ISO order.
func (d *date) append(out []byte, order readings) []byte {
	month, day := d.month, d.day
	if d.swappable && order == monthFirst {
		month, day = day, month
	}
	out = appendPair(appendPair(out, d.year/100), d.year%100)
	out = appendPair(append(appendPair(append(out, '-'), month), '-'), day)
	if !d.hasClock {
		return out
	}
	out = appendPair(append(out, ' '), d.hour)
	out = appendPair(append(appendPair(append(out, ':'), d.minute), ':'), d.second)
	if d.fraction != "" {
		out = append(append(out, '.'), d.fraction...)
	}
	return append(out, d.zone...)
}

func appendPair(out []byte, value int) []byte {
	return append(out, byte('0'+value/10), byte('0'+value%10))
}
