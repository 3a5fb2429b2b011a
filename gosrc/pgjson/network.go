package pgjson

import (
	"bytes"
	"net/netip"
	"strconv"
)

const hexDigits = "0123456789abcdef"

// appendInet renders inet and cidr, which share one binary form.
func appendInet(dst, src []byte, _ int) ([]byte, error) {
	r := reader{rest: src}
	r.uint8() // The family, which the size implies.
	prefix, isCIDR, size := int(r.uint8()), r.uint8() != 0, int(r.uint8())
	address, ok := netip.AddrFromSlice(r.rest)
	if !ok || size != len(r.rest) || prefix > address.BitLen() {
		return nil, errMalformed
	}
	dst = append(dst, '"')
	if isIPv4Compatible(r.rest) {
		dst = netip.AddrFrom4([4]byte(r.rest[12:])).AppendTo(append(dst, "::"...))
	} else {
		dst = address.AppendTo(dst)
	}
	if isCIDR || prefix != address.BitLen() {
		dst = strconv.AppendInt(append(dst, '/'), int64(prefix), 10)
	}
	return append(dst, '"'), nil
}

// isIPv4Compatible finds the one case where Postgres and netip differ: after
// exactly six zero groups, Postgres prints the rest as a dotted quad.
func isIPv4Compatible(address []byte) bool {
	var sixGroups [12]byte
	return bytes.HasPrefix(address, sixGroups[:]) && address[12]|address[13] != 0
}

func appendMAC(dst, src []byte, _ int) ([]byte, error) {
	if len(src) != 6 && len(src) != 8 {
		return nil, errMalformed
	}
	separator := byte('"')
	for _, b := range src {
		dst = append(dst, separator, hexDigits[b>>4], hexDigits[b&0xf])
		separator = ':'
	}
	return append(dst, '"'), nil
}
