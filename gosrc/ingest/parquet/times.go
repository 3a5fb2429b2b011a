package parquet

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"time"
	"unicode"

	"mcp_endpoint/gosrc/fault"
)

const (
	secondsPerDay = 24 * 60 * 60
	// unixJulianDay is the Julian day of 1970-01-01.
	unixJulianDay = 2440588
	clockLayout   = "15:04:05.999999999"
)

// appendInstant writes the year itself, since Postgres has no year 0 and marks earlier ones with BC.
func appendInstant(out []byte, at time.Time, layout, zone string) []byte {
	at = at.UTC()
	year, era := at.Year(), ""
	if year < 1 {
		year, era = 1-year, " BC"
	}
	return append(append(at.AppendFormat(fmt.Appendf(out, "%04d", year), layout), zone...), era...)
}

// orInfinity reads the greatest number of its width, and the negative of that, as DuckDB writes them.
func orInfinity(appendFinite appender) appender {
	return func(out, value []byte) ([]byte, error) {
		switch greatest := int64(math.MaxInt64) >> (64 - 8*len(value)); signed(value) {
		case greatest:
			return append(out, "infinity"...), nil
		case -greatest:
			return append(out, "-infinity"...), nil
		}
		return appendFinite(out, value)
	}
}

func appendDays(out, value []byte) ([]byte, error) {
	return appendInstant(out, time.Unix(signed(value)*secondsPerDay, 0), "-01-02", ""), nil
}

func sinceEpoch(value []byte, unit time.Duration) time.Time {
	count, perSecond := signed(value), int64(time.Second/unit)
	return time.Unix(count/perSecond, count%perSecond*int64(unit)).UTC()
}

func timestampAppender(unit time.Duration, zone string) appender {
	return orInfinity(func(out, value []byte) ([]byte, error) {
		return appendInstant(out, sinceEpoch(value, unit), "-01-02T"+clockLayout, zone), nil
	})
}

func timeAppender(unit time.Duration) appender {
	return func(out, value []byte) ([]byte, error) {
		switch at := sinceEpoch(value, unit); {
		case at.Equal(time.Unix(secondsPerDay, 0)):
			return append(out, "24:00:00"...), nil
		case at.Unix() < 0 || at.Unix() >= secondsPerDay:
			return nil, damaged("a time of day is out of range")
		default:
			return at.AppendFormat(out, clockLayout), nil
		}
	}
}

// appendInt96 reads the timestamps of Impala and Spark: nanoseconds into the day, then the Julian day.
// Spark lets its microseconds overflow for distant years, and the same overflow here undoes that.
func appendInt96(out, value []byte) ([]byte, error) {
	days, nanos := signed(value[8:])-unixJulianDay, signed(value[:8])
	at := time.UnixMicro(days*secondsPerDay*1e6 + nanos/1000).Add(time.Duration(nanos % 1000))
	return appendInstant(out, at, "-01-02T"+clockLayout, ""), nil
}

func appendInterval(out, value []byte) ([]byte, error) {
	months, days, millis := binary.LittleEndian.Uint32(value), binary.LittleEndian.Uint32(value[4:]), binary.LittleEndian.Uint32(value[8:])
	return fmt.Appendf(out, "P%dM%dDT%d.%03dS", months, days, millis/1000, millis%1000), nil
}

// refuseNanoseconds fails on a time that Postgres would round.
func refuseNanoseconds(appendTime appender) appender {
	return func(out, value []byte) ([]byte, error) {
		start := len(out)
		out, err := appendTime(out, value)
		if err != nil {
			return nil, err
		}
		if _, fraction, _ := bytes.Cut(out[start:], []byte(".")); len(fraction) > 6 && unicode.IsDigit(rune(fraction[6])) {
			return nil, fault.New("%s has nanoseconds, and Postgres keeps only microseconds", string(out[start:])).
				WithHint("In options.types, give the column as text to keep them, or as a time type to round them.")
		}
		return out, nil
	}
}
