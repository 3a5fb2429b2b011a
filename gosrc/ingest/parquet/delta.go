package parquet

import (
	"encoding/binary"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

const maxDeltaBlock = 1 << 16

func (l *leaf) decodeDeltaIntegers(data []byte, count int) ([]byte, error) {
	data, _, err := cutDeltas(data, count)
	if err != nil {
		return nil, err
	}
	var integers any
	if l.kind == format.Int32 {
		integers, err = parquet.DeltaBinaryPacked.DecodeInt32(nil, data)
	} else {
		integers, err = parquet.DeltaBinaryPacked.DecodeInt64(nil, data)
	}
	if err != nil {
		return nil, err
	}
	return binary.Append(nil, binary.LittleEndian, integers)
}

// decodeDeltaBytes adds up the lengths first: values that share long prefixes can be far larger than their page.
func (l *leaf) decodeDeltaBytes(encoding format.Encoding, data []byte, count int) (decoded values, err error) {
	lists := 1
	if encoding == format.DeltaByteArray {
		lists = 2
	}
	var size int64
	for rest := data; lists > 0; lists-- {
		var packed []byte
		if packed, rest, err = cutDeltas(rest, count); err != nil {
			return decoded, err
		}
		lengths, err := parquet.DeltaBinaryPacked.DecodeInt32(nil, packed)
		if err != nil {
			return decoded, err
		}
		for _, length := range lengths {
			size += int64(uint32(length))
		}
	}
	if err := l.source.hold(&l.pageSize, size); err != nil {
		return decoded, err
	}
	decoded.data, decoded.offsets, err = parquet.LookupEncoding(encoding).DecodeByteArray(make([]byte, 0, size), data, nil)
	return decoded, err
}

// cutDeltas finds the end of a list of delta-packed integers, and refuses one that does not hold count of them.
func cutDeltas(data []byte, count int) (packed, rest []byte, err error) {
	rest = data
	next := func() uint64 {
		value, size := binary.Uvarint(rest)
		rest = rest[max(size, 0):]
		return value
	}
	blockSize, miniblocks, total, _ := next(), next(), next(), next()
	if total != uint64(count) || blockSize > maxDeltaBlock || miniblocks == 0 || miniblocks > blockSize {
		return nil, nil, errMiscounted
	}
	perMiniblock := int(blockSize / miniblocks)
	// The first value is in the header.
	for left := count - 1; left > 0; {
		next()
		widths := rest[:miniblocks]
		rest = rest[miniblocks:]
		for i := 0; i < len(widths) && left > 0; i, left = i+1, left-perMiniblock {
			rest = rest[min(len(rest), perMiniblock*int(widths[i])/8):]
		}
	}
	return data[:len(data)-len(rest)], rest, nil
}
