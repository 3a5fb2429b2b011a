package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"
)

// runSlack is how far past a page's last value its runs may go, since writers pad the last one.
const runSlack = 1024

var errMiscounted = damaged("a page does not hold the number of values that it claims")

// values are the values of a page, in the plain encoding.
type values struct {
	data []byte
	// Values have one width, or else lie between offsets, or else are indexes into a dictionary.
	width      int
	offsets    []uint32
	indexes    []int32
	dictionary *values
}

func (v *values) at(i int) []byte {
	start, end := i*v.width, (i+1)*v.width
	switch {
	case v.dictionary != nil:
		return v.dictionary.at(int(v.indexes[i]))
	case v.width == 0:
		start, end = int(v.offsets[i]), int(v.offsets[i+1])
	}
	return v.data[:len(v.data):len(v.data)][start:end]
}

func (l *leaf) decodePage(entries int, repetitions, definitions []byte, encoding format.Encoding, data []byte) (err error) {
	if err := l.source.hold(&l.pageSize, 2*int64(entries)); err != nil {
		return err
	}
	if l.repetitions, err = decodeLevels(repetitions, l.field.repetition, entries); err != nil {
		return err
	}
	if l.definitions, err = decodeLevels(definitions, l.field.definition, entries); err != nil {
		return err
	}
	count := entries
	if l.field.definition > 0 {
		count = bytes.Count(l.definitions, []byte{l.field.definition})
	}
	l.entries, l.entry, l.value, l.unread = entries, 0, 0, l.unread-int64(entries)
	l.values, err = l.decode(encoding, data, count)
	return err
}

func decodeLevels(data []byte, highest byte, count int) ([]byte, error) {
	if highest == 0 {
		return nil, nil
	}
	width := bits.Len8(highest)
	data, err := cutRuns(data, width, count)
	if err != nil {
		return nil, err
	}
	levels, err := (&rle.Encoding{BitWidth: width}).DecodeLevels(make([]byte, 0, count+runSlack), data)
	if err != nil || len(levels) < count {
		return nil, errMiscounted
	}
	return levels[:count], nil
}

// decode accounts for the memory that the values will take, and only then passes the data to the library.
func (l *leaf) decode(encoding format.Encoding, data []byte, count int) (decoded values, err error) {
	decoded.width = l.width
	if count == 0 {
		return decoded, nil
	}
	if err := l.source.hold(&l.pageSize, l.decodedSize(encoding, len(data), count)); err != nil {
		return decoded, err
	}
	switch {
	case encoding == format.Plain && l.kind == format.Boolean:
		decoded.data = make([]byte, count)
		for i := range decoded.data {
			decoded.data[i] = data[i/8] >> (i % 8) & 1
		}
	case encoding == format.Plain && l.kind == format.ByteArray:
		decoded.data, decoded.offsets, err = parquet.Plain.DecodeByteArray(data[:0], cutStrings(data, count), make([]uint32, 0, count+1))
	case encoding == format.Plain:
		decoded.data = data
	case encoding == format.RLE && l.kind == format.Boolean:
		runs, _ := cutSized(data)
		decoded.data, err = decodeLevels(runs, 1, count)
	case encoding == format.PlainDictionary || encoding == format.RLEDictionary: //nolint:staticcheck // Older files use the first.
		decoded.dictionary = &l.dictionary
		var runs []byte
		runs, err = cutRuns(data[1:], int(data[0]), count)
		if err == nil {
			decoded.indexes, err = parquet.RLEDictionary.DecodeInt32(make([]int32, 0, count+runSlack), data[:1+len(runs)])
		}
	case encoding == format.ByteStreamSplit:
		decoded.data, err = parquet.ByteStreamSplit.DecodeFixedLenByteArray(nil, data, l.width)
	case encoding == format.DeltaBinaryPacked:
		decoded.data, err = l.decodeDeltaIntegers(data, count)
	case encoding == format.DeltaLengthByteArray || encoding == format.DeltaByteArray:
		decoded, err = l.decodeDeltaBytes(encoding, data, count)
	default:
		return decoded, unsupported("the encoding " + encoding.String())
	}
	if err != nil && !errors.Is(err, errDamaged) && !errors.Is(err, ErrPagesTooLarge) {
		err = damaged(err.Error())
	}
	return decoded, err
}

// decodedSize is the memory that decoding takes beside the page itself.
func (l *leaf) decodedSize(encoding format.Encoding, dataSize, count int) int64 {
	switch {
	case encoding == format.ByteStreamSplit:
		return int64(dataSize)
	case encoding == format.Plain && l.kind != format.Boolean && l.kind != format.ByteArray:
		return 0
	case encoding == format.DeltaBinaryPacked || encoding == format.DeltaLengthByteArray || encoding == format.DeltaByteArray:
		return int64(count) * 16
	}
	return int64(count) * 4
}

// cutStrings returns just count strings, however many follow.
func cutStrings(data []byte, count int) []byte {
	rest := data
	for range count {
		_, rest = cutSized(rest)
	}
	return data[:len(data)-len(rest)]
}

// cutRuns returns the runs that hold count values, and refuses runs that hold far more.
func cutRuns(data []byte, width, count int) ([]byte, error) {
	end := 0
	for total := uint64(0); total < uint64(count); {
		header, size := binary.Uvarint(data[end:])
		if size <= 0 || header>>1 > uint64(count+runSlack) {
			return nil, errMiscounted
		}
		switch length := header >> 1; {
		case header&1 == 1:
			total, size = total+8*length, size+int(length)*width
		case length > 0:
			total, size = total+length, size+(width+7)/8
		}
		if end += size; end > len(data) || total > uint64(count+runSlack) {
			return nil, errMiscounted
		}
	}
	return data[:end], nil
}
