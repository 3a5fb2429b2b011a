package pgjson

import "encoding/base64"

func appendBytea(dst, src []byte, limit int) ([]byte, error) {
	if len(dst)+base64.StdEncoding.EncodedLen(len(src)) > limit {
		return nil, ErrTooLarge
	}
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), src), '"'), nil
}

func appendBits(dst, src []byte, limit int) ([]byte, error) {
	r := reader{rest: src}
	length := int(r.int32())
	if r.failed || length < 0 || len(r.rest) != (length+7)/8 {
		return nil, errMalformed
	}
	if len(dst)+length > limit {
		return nil, ErrTooLarge
	}
	dst = append(dst, '"')
	for i := range length {
		dst = append(dst, '0'+r.rest[i/8]>>(7-i%8)&1)
	}
	return append(dst, '"'), nil
}
