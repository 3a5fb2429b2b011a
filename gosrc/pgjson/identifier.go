package pgjson

import (
	"encoding/hex"
	"strconv"
)

func appendUUID(dst, src []byte, _ int) ([]byte, error) {
	if len(src) != 16 {
		return nil, errMalformed
	}
	dst = hex.AppendEncode(append(dst, '"'), src[:4])
	dst = hex.AppendEncode(append(dst, '-'), src[4:6])
	dst = hex.AppendEncode(append(dst, '-'), src[6:8])
	dst = hex.AppendEncode(append(dst, '-'), src[8:10])
	dst = hex.AppendEncode(append(dst, '-'), src[10:])
	return append(dst, '"'), nil
}

func appendTID(dst, src []byte, _ int) ([]byte, error) {
	r := reader{rest: src}
	dst = strconv.AppendUint(append(dst, '"', '('), uint64(r.uint32()), 10)
	dst = strconv.AppendUint(append(dst, ','), uint64(r.uint16()), 10)
	return append(dst, ')', '"'), r.finish()
}

func appendLSN(dst, src []byte, _ int) ([]byte, error) {
	r := reader{rest: src}
	dst = appendUpperHex(append(dst, '"'), r.uint32())
	dst = appendUpperHex(append(dst, '/'), r.uint32())
	return append(dst, '"'), r.finish()
}

func appendUpperHex(dst []byte, n uint32) []byte {
	if n > 0xf {
		dst = appendUpperHex(dst, n>>4)
	}
	return append(dst, "0123456789ABCDEF"[n&0xf])
}
