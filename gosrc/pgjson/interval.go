package pgjson

import (
	"math"
	"strconv"
)

// appendInterval writes what IntervalStyle iso_8601 would. Months, days and
// time are independent in Postgres, so each component carries its own sign.
func appendInterval(dst, src []byte, _ int) ([]byte, error) {
	r := reader{rest: src}
	micros, days, months := r.int64(), int64(r.int32()), int64(r.int32())
	switch {
	case micros == math.MaxInt64 && days == math.MaxInt32 && months == math.MaxInt32:
		return append(dst, positiveInfinity...), r.finish()
	case micros == math.MinInt64 && days == math.MinInt32 && months == math.MinInt32:
		return append(dst, negativeInfinity...), r.finish()
	case micros == 0 && days == 0 && months == 0:
		return append(dst, `"PT0S"`...), r.finish()
	}
	dst = append(dst, '"', 'P')
	dst = appendComponent(dst, months/12, 'Y')
	dst = appendComponent(dst, months%12, 'M')
	dst = appendComponent(dst, days, 'D')
	if micros != 0 {
		dst = append(dst, 'T')
		dst = appendComponent(dst, micros/microsPerHour, 'H')
		dst = appendComponent(dst, micros/microsPerMinute%60, 'M')
		dst = appendSeconds(dst, micros%microsPerMinute)
	}
	return append(dst, '"'), r.finish()
}

func appendComponent(dst []byte, n int64, unit byte) []byte {
	if n == 0 {
		return dst
	}
	return append(strconv.AppendInt(dst, n, 10), unit)
}

func appendSeconds(dst []byte, micros int64) []byte {
	if micros == 0 {
		return dst
	}
	if micros < 0 {
		dst, micros = append(dst, '-'), -micros
	}
	dst = strconv.AppendInt(dst, micros/microsPerSecond, 10)
	return append(appendFraction(dst, uint64(micros%microsPerSecond)), 'S')
}
