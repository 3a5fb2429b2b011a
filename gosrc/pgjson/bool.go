package pgjson

import "strconv"

func appendBool(dst, src []byte, _ int) ([]byte, error) {
	r := reader{rest: src}
	return strconv.AppendBool(dst, r.uint8() != 0), r.finish()
}

func appendBoolText(dst, src []byte, _ int) ([]byte, error) {
	if string(src) != "t" && string(src) != "f" {
		return nil, errMalformed
	}
	return strconv.AppendBool(dst, src[0] == 't'), nil
}

func appendVoid(dst, _ []byte, _ int) ([]byte, error) {
	return append(dst, "null"...), nil
}
