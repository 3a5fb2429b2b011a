package pgjson

import (
	"encoding/binary"
	"strconv"
)

// The values of the sign field in numeric_send.
const (
	numericPositive         = 0x0000
	numericNegative         = 0x4000
	numericNaN              = 0xc000
	numericInfinity         = 0xd000
	numericNegativeInfinity = 0xf000
)

// appendNumeric reads groups of four decimal digits. The first group counts in
// units of 10000^weight. Postgres does not send groups of zeros at the end.
func appendNumeric(dst, src []byte, limit int) ([]byte, error) {
	r := reader{rest: src}
	count, weight, sign, scale := int(r.uint16()), int(int16(r.uint16())), r.uint16(), int(r.uint16())
	groups := r.rest
	if r.failed || len(groups) != 2*count {
		return nil, errMalformed
	}
	switch sign {
	case numericPositive:
		dst = append(dst, '"')
	case numericNegative:
		dst = append(dst, '"', '-')
	case numericNaN:
		return append(dst, `"NaN"`...), nil
	case numericInfinity:
		return append(dst, `"Infinity"`...), nil
	case numericNegativeInfinity:
		return append(dst, `"-Infinity"`...), nil
	default:
		return nil, errMalformed
	}
	if len(dst)+4*max(weight, 0)+scale > limit {
		return nil, ErrTooLarge
	}
	group := func(i int) uint16 {
		if i < 0 || i >= count {
			return 0
		}
		return binary.BigEndian.Uint16(groups[2*i:])
	}
	for i := range count {
		if group(i) > 9999 {
			return nil, errMalformed
		}
	}

	if weight < 0 {
		dst = append(dst, '0')
	} else {
		dst = strconv.AppendUint(dst, uint64(group(0)), 10)
	}
	for i := 1; i <= weight; i++ {
		dst = appendFourDigits(dst, group(i))
	}
	if scale > 0 {
		dst = append(dst, '.')
		end := len(dst) + scale
		for i := weight + 1; len(dst) < end; i++ {
			dst = appendFourDigits(dst, group(i))
		}
		dst = dst[:end]
	}
	return append(dst, '"'), nil
}

func appendFourDigits(dst []byte, n uint16) []byte {
	return append(dst, '0'+byte(n/1000), '0'+byte(n/100%10), '0'+byte(n/10%10), '0'+byte(n%10))
}
