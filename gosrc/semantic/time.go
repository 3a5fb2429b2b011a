package semantic

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

const (
	utc         = "UTC"
	date        = "date"
	timestamp   = "timestamp without time zone"
	timestamptz = "timestamp with time zone"
)

var instantText = regexp.MustCompile(`^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6}0*)?)?(Z|[-+]\d\d(?::?\d\d)?)?$`)

// grains has the length of each grain, in hours or else in months.
var grains = map[string]struct{ hours, months int }{
	"hour": {hours: 1}, "day": {hours: 24}, "week": {hours: 7 * 24}, "month": {months: 1}, "quarter": {months: 3}, "year": {months: 12},
}

// makesUp reports whether every period of the coarse grain is made of whole periods of the fine one.
func makesUp(fine, coarse string) bool {
	return length{1, coarse}.in(fine) > 0 || grains[coarse].months > 0 && (fine == "hour" || fine == "day")
}

// length is a number of periods of a grain.
type length struct {
	periods int
	grain   string
}

func (l length) String() string {
	if l.periods == 1 {
		return "1 " + l.grain
	}
	return fmt.Sprintf("%d %ss", l.periods, l.grain)
}

func (l length) interval() string {
	if l.grain == "quarter" {
		l = length{3 * l.periods, "month"}
	}
	return "interval '" + l.String() + "'"
}

// hours is the most that it can last.
func (l length) hours() int {
	return l.periods * (grains[l.grain].hours + grains[l.grain].months*31*24)
}

// in is how many periods of another grain it has, or 0 if that is no whole number.
func (l length) in(grain string) int {
	size, unit := l.periods*grains[l.grain].hours, grains[grain].hours
	if grains[l.grain].months > 0 {
		size, unit = l.periods*grains[l.grain].months, grains[grain].months
	}
	if unit == 0 || size%unit != 0 {
		return 0
	}
	return size / unit
}

func isTime(sqlType string) bool {
	return sqlType == date || sqlType == timestamp || sqlType == timestamptz
}

func (c *compiler) zone() string {
	if c.request.Zone() == utc {
		return "'UTC'"
	}
	if c.boundZone == "" {
		c.boundZone = c.bind(c.request.Zone())
	}
	return c.boundZone
}

// truncated is the start of the grain that holds a value.
func (c *compiler) truncated(value, sqlType, grain string) string {
	switch {
	case grain == "":
		return value
	case grain == "hour" && sqlType == timestamptz:
		// An instant, so that the hour which the end of summer time repeats makes two groups.
		return fmt.Sprintf("date_trunc('hour', %s, %s)", value, c.zone())
	case grain == "hour":
		return fmt.Sprintf("date_trunc('hour', %s)", value)
	case sqlType == timestamptz:
		value = fmt.Sprintf("(%s AT TIME ZONE %s)", value, c.zone())
	case sqlType == date && grain != "day":
		value += "::timestamp"
	}
	if grain == "day" {
		return value + "::date"
	}
	return fmt.Sprintf("date_trunc('%s', %s)::date", grain, value)
}

// compareTime takes one of <, <=, > and >=. A year, month or day stands for all of itself.
func (c *compiler) compareTime(tested subject, operator, value string) (string, error) {
	if operator[0] == '>' && tested.last != "" {
		tested.sql = tested.last
	}
	days, isPeriod := parsePeriod(value)
	if !isPeriod {
		if tested.stored != "" && tested.stored != tested.grain {
			return "", errNotStored
		}
		return c.compareInstant(tested, operator, value)
	}
	edge := days.widened(tested.grain).edge(operator)
	if !beginsPeriod(edge, tested.stored) {
		return "", errNotStored
	}
	if operator[0] == '>' {
		return tested.sql + " >= " + c.startOfDay(edge, tested.sqlType), nil
	}
	return tested.sql + " < " + c.startOfDay(edge, tested.sqlType), nil
}

func (c *compiler) startOfDay(day time.Time, sqlType string) string {
	text := day.Format(time.DateOnly)
	switch {
	case sqlType != timestamptz:
		return c.bind(text) + "::date"
	case c.request.Zone() == utc:
		return c.bind(text+"T00:00:00Z") + "::timestamptz"
	}
	return c.midnight(c.bind(text))
}

// midnight is the instant at which a date begins in the request's zone.
func (c *compiler) midnight(day string) string {
	// Where clocks go back to midnight, as in Havana, Postgres picks the second one. The end of the day before is the first.
	return fmt.Sprintf("least(%[1]s::timestamp AT TIME ZONE %[2]s, (%[1]s::timestamp - interval '1 us') AT TIME ZONE %[2]s + interval '1 us')",
		day, c.zone())
}

func (c *compiler) compareInstant(tested subject, operator, value string) (string, error) {
	match := instantText.FindStringSubmatch(value)
	if match == nil {
		return "", fmt.Errorf("'%.60s' is not a valid time: write it like 2025, 2025-03, 2025-03-31 or 2025-03-31T14:30:00", value)
	}
	if tested.grain != "" && tested.grain != "hour" {
		return "", fmt.Errorf("grain %s takes a date without a time of day, not '%.60s'", tested.grain, value)
	}
	var instant string
	switch offset := match[1]; {
	case tested.sqlType == timestamptz && offset != "":
		instant = c.bind(value) + "::timestamptz"
	case tested.sqlType == timestamptz:
		instant = fmt.Sprintf("(%s::timestamp AT TIME ZONE %s)", c.bind(value), c.zone())
	case strings.ContainsAny(offset, "123456789"):
		return "", fmt.Errorf("it has no time zone, so leave the offset out of '%.60s'", value)
	default:
		instant = c.bind(value) + "::timestamp"
	}
	return fmt.Sprintf("%s %s %s", c.truncated(tested.sql, tested.sqlType, tested.grainToCut()), operator, c.truncated(instant, tested.sqlType, tested.grain)), nil
}

// period is a run of whole days.
type period struct{ first, last time.Time }

func parsePeriod(text string) (period, bool) {
	for layout, grain := range map[string]string{"2006": "year", "2006-01": "month", time.DateOnly: "day"} {
		if day, err := time.Parse(layout, text); err == nil {
			return period{day, day}.widened(grain), true
		}
	}
	return period{}, false
}

// daysAround has the days that a filter's value can mean in any zone. What is no time at all is refused when it is compared.
func daysAround(value, grain string) period {
	days, isPeriod := parsePeriod(value)
	if isPeriod {
		return days.widened(grain)
	}
	days, _ = parsePeriod(value[:min(len(value), len(time.DateOnly))])
	return period{days.first.AddDate(0, 0, -2), days.last.AddDate(0, 0, 2)}
}

// edge is the day at whose start a comparison with the period changes its result.
func (p period) edge(operator string) time.Time {
	if operator == ">" || operator == "<=" {
		return p.last.AddDate(0, 0, 1)
	}
	return p.first
}

func beginsPeriod(day time.Time, grain string) bool {
	return period{day, day}.widened(grain).first.Equal(day)
}

// widened takes in the rest of the grains at both ends.
func (p period) widened(grain string) period {
	if grain == "week" {
		sinceMonday := func(day time.Time) int { return (int(day.Weekday()) + 6) % 7 }
		return period{p.first.AddDate(0, 0, -sinceMonday(p.first)), p.last.AddDate(0, 0, 6-sinceMonday(p.last))}
	}
	months := time.Month(grains[grain].months)
	if months == 0 {
		return p
	}
	start := func(day time.Time) time.Time {
		return time.Date(day.Year(), day.Month()-(day.Month()-1)%months, 1, 0, 0, 0, 0, time.UTC)
	}
	return period{start(p.first), start(p.last).AddDate(0, int(months), -1)}
}
