package pgjson

import (
	"encoding/binary"
	"strconv"
)

// maxSafeInteger is the last integer that a client which reads JSON numbers as
// doubles can tell from its neighbours.
const maxSafeInteger = 1<<53 - 1

func appendInt2(dst, src []byte, _ int) ([]byte, error) {
	if len(src) != 2 {
		return nil, errMalformed
	}
	return strconv.AppendInt(dst, int64(int16(binary.BigEndian.Uint16(src))), 10), nil
}

func appendInt4(dst, src []byte, _ int) ([]byte, error) {
	if len(src) != 4 {
		return nil, errMalformed
	}
	return strconv.AppendInt(dst, int64(int32(binary.BigEndian.Uint32(src))), 10), nil
}

func appendUint4(dst, src []byte, _ int) ([]byte, error) {
	if len(src) != 4 {
		return nil, errMalformed
	}
	return strconv.AppendUint(dst, uint64(binary.BigEndian.Uint32(src)), 10), nil
}

func appendInt8(dst, src []byte, _ int) ([]byte, error) {
	if len(src) != 8 {
		return nil, errMalformed
	}
	n := int64(binary.BigEndian.Uint64(src))
	if -maxSafeInteger <= n && n <= maxSafeInteger {
		return strconv.AppendInt(dst, n, 10), nil
	}
	return append(strconv.AppendInt(append(dst, '"'), n, 10), '"'), nil
}

func appendUint8(dst, src []byte, _ int) ([]byte, error) {
	if len(src) != 8 {
		return nil, errMalformed
	}
	n := binary.BigEndian.Uint64(src)
	if n <= maxSafeInteger {
		return strconv.AppendUint(dst, n, 10), nil
	}
	return append(strconv.AppendUint(append(dst, '"'), n, 10), '"'), nil
}

// appendIntegerText renders the text form of any of the integer types.
func appendIntegerText(dst, src []byte, limit int) ([]byte, error) {
	digits := src
	if len(src) > 0 && src[0] == '-' {
		digits = src[1:]
	}
	magnitude, err := strconv.ParseUint(string(digits), 10, 64)
	switch {
	case err != nil, len(digits) > 1 && digits[0] == '0':
		return nil, errMalformed
	case magnitude > maxSafeInteger:
		return appendText(dst, src, limit)
	default:
		return append(dst, src...), nil
	}
}

// appendPadded appends n with leading zeros up to width digits.
func appendPadded(dst []byte, n uint64, width int) []byte {
	var digits [20]byte
	start := len(digits)
	for n > 0 || len(digits)-start < width {
		start--
		digits[start] = '0' + byte(n%10)
		n /= 10
	}
	return append(dst, digits[start:]...)
}
