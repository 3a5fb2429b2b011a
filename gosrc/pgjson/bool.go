package pgjson

import "strconv"

func appendBool(dst, src []byte, _ int) ([]byte, error) {
	if len(src) != 1 {
		return nil, errMalformed
	}
	return strconv.AppendBool(dst, src[0] != 0), nil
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
