package pgjson

import (
	"bytes"
	"math"
	"math/bits"
	"strconv"

	"mcp_endpoint/gosrc/rawjson"
)

func appendFloat4(dst, src []byte, _ int) ([]byte, error) {
	r := reader{rest: src}
	return appendJSONFloat(dst, float64(math.Float32frombits(r.uint32())), 32), r.finish()
}

func appendFloat8(dst, src []byte, _ int) ([]byte, error) {
	r := reader{rest: src}
	return appendJSONFloat(dst, r.float64(), 64), r.finish()
}

func appendJSONFloat(dst []byte, f float64, bitSize int) []byte {
	if name := nonFiniteName(f); name != "" {
		return rawjson.AppendString(dst, name)
	}
	if !needsExponent(f) {
		return strconv.AppendFloat(dst, f, 'f', -1, bitSize)
	}
	dst = strconv.AppendFloat(dst, f, 'e', -1, bitSize)
	// strconv writes e+20 and e-07 where e20 and e-7 will do.
	sign := bytes.LastIndexByte(dst, 'e') + 1
	exponent := bytes.TrimLeft(dst[sign:], "+-0")
	if dst[sign] == '-' {
		sign++
	}
	return append(dst[:sign], exponent...)
}

// appendPostgresFloat writes f as float8out does by default.
func appendPostgresFloat(dst []byte, f float64) []byte {
	if name := nonFiniteName(f); name != "" {
		return append(dst, name...)
	}
	if !needsExponent(f) {
		return strconv.AppendFloat(dst, f, 'f', -1, 64)
	}
	// Postgres never prints a decimal that only reads back right thanks to
	// round-half-even: 1e23 comes out as 9.999999999999999e+22.
	start := len(dst)
	dst = strconv.AppendFloat(dst, f, 'e', -1, 64)
	for {
		digits, halfway := halfwayBetweenDoubles(dst[start:])
		if !halfway {
			return dst
		}
		dst = strconv.AppendFloat(dst[:start], f, 'e', digits, 64)
	}
}

// halfwayBetweenDoubles takes a number in strconv's 'e' format, and also
// returns how many digits it has. A number is halfway when, with its factors
// of two removed, it needs exactly one bit more than a double's 53.
func halfwayBetweenDoubles(number []byte) (digits int, halfway bool) {
	mantissa, exponentText, _ := bytes.Cut(number, []byte("e"))
	var odd uint64
	for _, b := range mantissa {
		if isDigit(b) {
			odd = odd*10 + uint64(b-'0')
			digits++
		}
	}
	exponent, _ := strconv.Atoi(string(exponentText))
	fives := exponent - (digits - 1)
	odd >>= bits.TrailingZeros64(odd)
	for ; fives > 0 && bits.Len64(odd) <= 54; fives-- {
		odd *= 5
	}
	return digits, fives == 0 && bits.Len64(odd) == 54
}

// needsExponent switches notation where float8out does.
func needsExponent(f float64) bool {
	size := math.Abs(f)
	return size >= 1e15 || (size < 1e-4 && size != 0)
}

func nonFiniteName(f float64) string {
	switch {
	case math.IsNaN(f):
		return "NaN"
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	default:
		return ""
	}
}
