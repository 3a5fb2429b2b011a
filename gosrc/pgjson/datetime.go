package pgjson

import (
	"bytes"
	"math"
	"time"
)

const (
	microsPerSecond = 1_000_000
	microsPerMinute = 60 * microsPerSecond
	microsPerHour   = 60 * microsPerMinute
	microsPerDay    = 24 * microsPerHour
	secondsPerDay   = microsPerDay / microsPerSecond

	// epochDay is 2000-01-01, from which Postgres counts, in days since 1970.
	epochDay = 10957

	positiveInfinity = `"infinity"`
	negativeInfinity = `"-infinity"`
)

func appendDate(dst, src []byte, _ int) ([]byte, error) {
	r := reader{rest: src}
	switch day := r.int32(); day {
	case math.MaxInt32:
		return append(dst, positiveInfinity...), r.finish()
	case math.MinInt32:
		return append(dst, negativeInfinity...), r.finish()
	default:
		dst, era := appendCalendarDay(append(dst, '"'), int64(day))
		return append(append(dst, era...), '"'), r.finish()
	}
}

func appendTimestamp(dst, src []byte, _ int) ([]byte, error) {
	r := reader{rest: src}
	return appendInstant(dst, r.int64(), ""), r.finish()
}

func appendTimestamptz(dst, src []byte, _ int) ([]byte, error) {
	r := reader{rest: src}
	return appendInstant(dst, r.int64(), "Z"), r.finish()
}

func appendTime(dst, src []byte, _ int) ([]byte, error) {
	r := reader{rest: src}
	micros := r.uint64()
	if micros > microsPerDay {
		return nil, errMalformed
	}
	return append(appendClock(append(dst, '"'), micros), '"'), r.finish()
}

func appendTimetz(dst, src []byte, _ int) ([]byte, error) {
	r := reader{rest: src}
	micros, secondsWest := r.uint64(), int64(r.int32())
	sign, offset := byte('+'), uint64(-secondsWest)
	if secondsWest > 0 {
		sign, offset = '-', uint64(secondsWest)
	}
	if micros > microsPerDay || offset >= secondsPerDay {
		return nil, errMalformed
	}
	dst = append(appendClock(append(dst, '"'), micros), sign)
	dst = appendClock(dst, offset*microsPerSecond)
	return append(bytes.TrimSuffix(dst, []byte(":00")), '"'), r.finish()
}

// appendTimetzText adds the minutes that Postgres leaves off an offset of whole hours.
func appendTimetzText(dst, src []byte, limit int) ([]byte, error) {
	dst, err := appendText(dst, src, limit)
	if err == nil && bytes.LastIndexAny(src, "+-") == len(src)-len("+00") {
		dst = append(dst[:len(dst)-1], `:00"`...)
	}
	return dst, err
}

func appendInstant(dst []byte, micros int64, zone string) []byte {
	switch micros {
	case math.MaxInt64:
		return append(dst, positiveInfinity...)
	case math.MinInt64:
		return append(dst, negativeInfinity...)
	}
	day, clock := micros/microsPerDay, micros%microsPerDay
	if clock < 0 {
		day, clock = day-1, clock+microsPerDay
	}
	dst, era := appendCalendarDay(append(dst, '"'), day)
	dst = appendClock(append(dst, 'T'), uint64(clock))
	return append(append(append(dst, zone...), era...), '"')
}

// appendCalendarDay also returns the era, which goes at the very end of a value.
func appendCalendarDay(dst []byte, day int64) (_ []byte, era string) {
	year, month, dayOfMonth := time.Unix((day+epochDay)*secondsPerDay, 0).UTC().Date()
	if year <= 0 {
		year, era = 1-year, " BC"
	}
	dst = appendPadded(dst, uint64(year), 4)
	dst = appendTwoDigits(append(dst, '-'), uint64(month))
	return appendTwoDigits(append(dst, '-'), uint64(dayOfMonth)), era
}

func appendClock(dst []byte, micros uint64) []byte {
	dst = appendTwoDigits(dst, micros/microsPerHour)
	dst = appendTwoDigits(append(dst, ':'), micros/microsPerMinute%60)
	dst = appendTwoDigits(append(dst, ':'), micros/microsPerSecond%60)
	return appendFraction(dst, micros%microsPerSecond)
}

// appendFraction appends the part after a whole second, without trailing zeros.
func appendFraction(dst []byte, micros uint64) []byte {
	if micros == 0 {
		return dst
	}
	return bytes.TrimRight(appendPadded(append(dst, '.'), micros, 6), "0")
}

func appendTwoDigits(dst []byte, n uint64) []byte {
	return append(dst, '0'+byte(n/10), '0'+byte(n%10))
}
