package pgjson

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/rawjson"
)

func TestSamplesRender(t *testing.T) {
	for _, family := range samples {
		for _, s := range family {
			codec := codecFor(t, s.oid)
			got, err := codec.Append([]byte("x"), s.src, math.MaxInt)
			require.NoError(t, err, s.want)
			assert.Equal(t, "x"+s.want, string(got), codec.Name)
		}
	}
}

func TestRenderingDoesNotAllocate(t *testing.T) {
	dst := make([]byte, 0, 1024)
	for name, family := range samples {
		if name == "escaped literals" {
			continue // Unescaping needs a copy.
		}
		for _, s := range family {
			codec := codecFor(t, s.oid)
			assert.Zero(t, testing.AllocsPerRun(10, func() { _, _ = codec.Append(dst, s.src, cap(dst)) }), codec.Name)
		}
	}
}

func TestHugeOutputStopsNearTheLimit(t *testing.T) {
	const limit, many = 1000, 50_000
	hugeNumeric := sized([]uint16{1, math.MaxInt16, 0, 0, 1000})
	for name, s := range map[string]sample{
		"text":               {oid: pgtype.TextOID, src: wire(strings.Repeat("a", many))},
		"control characters": {oid: pgtype.TextOID, src: wire(strings.Repeat("\x01", limit-10))},
		"bytea":              {oid: pgtype.ByteaOID, src: make([]byte, many)},
		"bits":               {oid: pgtype.VarbitOID, src: wire(8*many, make([]byte, many))},
		"json string":        {oid: pgtype.JSONOID, src: wire(`"`, strings.Repeat("a", many), `"`)},
		"json nesting":       {oid: pgtype.JSONOID, src: wire(strings.Repeat("[", many), strings.Repeat("]", many))},
		"numerics":           {oid: pgtype.NumericArrayOID, src: wire(1, 0, 1700, many, 1, repeated(hugeNumeric, many))},
		"nulls":              {oid: pgtype.Int4ArrayOID, src: wire(1, 1, 23, many, 1, repeated(wire(-1), many))},
		"polygon":            {oid: pgtype.PolygonOID, src: wire(many, make([]byte, pointSize*many))},
		"tsvector":           {oid: 3614, src: wire(1, "a\x00", uint16(many), make([]byte, 2*many))},
		"tsquery":            {oid: 3615, src: wire(many+1, strings.Repeat("\x02\x01", many), "\x01\x00\x00a\x00")},
		"multirange":         {oid: pgtype.Int4multirangeOID, src: wire(many, repeated(sized("\x18"), many))},
		"literal":            {oid: pgtype.ACLItemArrayOID, src: wire("{", strings.Repeat("a,", many), "a}")},
	} {
		t.Run(name, func(t *testing.T) {
			room := make([]byte, 20*many)
			got, err := codecFor(t, s.oid).Append(room[:0], s.src, limit)
			require.ErrorIs(t, err, ErrTooLarge)
			assert.Empty(t, got)
			assert.Less(t, len(strings.TrimRight(string(room), "\x00")), limit+100, "bytes written")
		})
	}
}

func TestDeepJSONIsCompacted(t *testing.T) {
	const depth = 1_000_000
	src := strings.Repeat("[ ", depth) + strings.Repeat("] ", depth)
	got, err := codecFor(t, pgtype.JSONOID).Append(nil, []byte(src), 2*depth)
	require.NoError(t, err)
	assert.Len(t, got, 2*depth)
}

func TestBadValuesAreErrors(t *testing.T) {
	for name, c := range map[string]struct {
		oid  uint32
		src  []byte
		want error
	}{
		"Latin-1 text":        {pgtype.TextOID, wire("caf\xe9"), errInvalidUTF8},
		"Latin-1 json":        {pgtype.JSONOID, wire("\"\xe9\""), errInvalidUTF8},
		"Latin-1 lexeme":      {3614, wire(1, "\xe9\x00", int16(0)), errInvalidUTF8},
		"short integer":       {pgtype.Int4OID, wire(int16(1)), errMalformed},
		"two documents":       {pgtype.JSONOID, wire(`1,"a":2`), errMalformed},
		"future jsonb":        {pgtype.JSONBOID, wire("\x021"), errMalformed},
		"missing elements":    {pgtype.Int4ArrayOID, wire(1, 0, 23, math.MaxInt32, 1), errMalformed},
		"other element type":  {pgtype.Int4ArrayOID, wire(1, 0, 700, 1, 1, sized(float32(1))), errTypeChanged},
		"other field type":    {itemOID, wire(2, 700, sized(float32(1)), moodOID, -1), errTypeChanged},
		"fewer fields":        {itemOID, wire(1, 23, -1), errTypeChanged},
		"unterminated quotes": {pgtype.ACLItemArrayOID, wire(`{"a\"}`), errMalformed},
	} {
		_, err := codecFor(t, c.oid).Append(nil, c.src, math.MaxInt)
		assert.ErrorIs(t, err, c.want, name)
	}
}

func TestAppendString(t *testing.T) {
	got := rawjson.AppendString([]byte("x"), "<a&b>\x7f\x1f\\\xff")
	assert.Equal(t, "x\"<a&b>\x7f\\u001f\\\\\ufffd\"", string(got))
	assert.True(t, json.Valid(got[1:]))
}

// BenchmarkRow renders one row of the commonest types.
func BenchmarkRow(b *testing.B) {
	row := []sample{
		{oid: pgtype.Int4OID, src: wire(48213)},
		{oid: pgtype.Int8OID, src: wire(int64(9_000_048_213))},
		{oid: pgtype.NumericOID, src: wire([]uint16{3, 1, 0, 2, 4, 8213, 9900})},
		{oid: pgtype.TextOID, src: wire("a line of text about as long as a title")},
		{oid: pgtype.TimestamptzOID, src: wire(int64(800_000_000_123_456))},
		{oid: pgtype.BoolOID, src: wire(true)},
		{oid: pgtype.UUIDOID, src: wire("0123456789abcdef")},
		{oid: pgtype.JSONBOID, src: wire("\x01", `{"id": 48213, "tags": ["red", "large"], "ok": true}`)},
	}
	codecs := make([]*Codec, len(row))
	for i, column := range row {
		codecs[i] = codecFor(b, column.oid)
	}
	dst := make([]byte, 0, 1024)
	b.ReportAllocs()
	for b.Loop() {
		dst = dst[:0]
		for i, column := range row {
			var err error
			if dst, err = codecs[i].Append(dst, column.src, cap(dst)); err != nil {
				b.Fatal(err)
			}
		}
	}
	b.SetBytes(int64(len(dst)))
}
