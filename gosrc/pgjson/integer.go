package pgjson

import "strconv"

// maxSafeInteger is the last integer that a client which reads JSON numbers as
// doubles can tell from its neighbours.
const maxSafeInteger = 1<<53 - 1

func appendInt2(dst, src []byte, _ int) ([]byte, error) {
	r := reader{rest: src}
	return strconv.AppendInt(dst, int64(int16(r.uint16())), 10), r.finish()
}

func appendInt4(dst, src []byte, _ int) ([]byte, error) {
	r := reader{rest: src}
	return strconv.AppendInt(dst, int64(r.int32()), 10), r.finish()
}

func appendUint4(dst, src []byte, _ int) ([]byte, error) {
	r := reader{rest: src}
	return strconv.AppendUint(dst, uint64(r.uint32()), 10), r.finish()
}

func appendInt8(dst, src []byte, _ int) ([]byte, error) {
	r := reader{rest: src}
	n := r.int64()
	if -maxSafeInteger <= n && n <= maxSafeInteger {
		return strconv.AppendInt(dst, n, 10), r.finish()
	}
	return append(strconv.AppendInt(append(dst, '"'), n, 10), '"'), r.finish()
}

func appendUint8(dst, src []byte, _ int) ([]byte, error) {
	r := reader{rest: src}
	n := r.uint64()
	if n <= maxSafeInteger {
		return strconv.AppendUint(dst, n, 10), r.finish()
	}
	return append(strconv.AppendUint(append(dst, '"'), n, 10), '"'), r.finish()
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
