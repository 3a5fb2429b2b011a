package pgjson

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCellsReadAsGoValuesAndAsText(t *testing.T) {
	for _, c := range []struct {
		oid   uint32
		cell  []byte
		kind  Kind
		value any
		text  string
	}{
		{pgtype.BoolOID, wire(true), Bool, true, "true"},
		{pgtype.Int2OID, wire(int16(-2)), Int, int64(-2), "-2"},
		{pgtype.Int4OID, wire(-4), Int, int64(-4), "-4"},
		{pgtype.Int8OID, wire(int64(math.MinInt64)), Int, int64(math.MinInt64), "-9223372036854775808"},
		{pgtype.Float4OID, wire(float32(0.1)), Float4, float32(0.1), "0.1"},
		{pgtype.Float8OID, wire(math.Inf(-1)), Float8, math.Inf(-1), "-Infinity"},
		{pgtype.ByteaOID, wire("hi"), Bytes, []byte("hi"), "aGk="},
		{pgtype.NumericOID, wire([]int16{2, 0, 0, 2, 19, 9000}), Decimal, nil, "19.90"},
		{pgtype.DateOID, wire(-1), Date, time.Date(1999, 12, 31, 0, 0, 0, 0, time.UTC), "1999-12-31"},
		{pgtype.DateOID, wire(math.MaxInt32), Date, nil, "infinity"},
		{pgtype.TimestampOID, wire(int64(-1)), Timestamp, time.Date(1999, 12, 31, 23, 59, 59, 999999000, time.UTC), "1999-12-31T23:59:59.999999"},
		{pgtype.TimestamptzOID, wire(int64(9223371331199999999)), Timestamptz,
			time.Date(294276, 12, 31, 23, 59, 59, 999999000, time.UTC), "294276-12-31T23:59:59.999999Z"},
		{pgtype.TimestamptzOID, wire(int64(math.MinInt64)), Timestamptz, nil, "-infinity"},
		{pgtype.TextOID, wire("a\"\\\n\x01é"), Text, nil, "a\"\\\n\x01é"},
		{pgtype.JSONOID, wire(`"a\n"`), Text, nil, `"a\n"`},
		{moodOID, wire("sad"), Text, nil, "sad"},
	} {
		codec := codecFor(t, c.oid)
		assert.Equal(t, c.kind, codec.Kind, c.text)
		assert.Equal(t, c.value, codec.Value(c.cell), c.text)
		assert.Nil(t, codec.Value(nil), c.text)
		text, err := codec.AppendText([]byte("x,"), c.cell, 100)
		require.NoError(t, err)
		assert.Equal(t, "x,"+c.text, string(text))
	}
}

func TestListsYieldTheirCells(t *testing.T) {
	list := codecFor(t, pgtype.Int4ArrayOID)
	assert.Equal(t, Int, list.Element.Kind)
	assert.Equal(t, [][]byte{wire(7), nil}, slices.Collect(list.Elements(wire(1, 1, pgtype.Int4OID, 2, 1, 4, 7, -1))))
	assert.Empty(t, slices.Collect(list.Elements(wire(0, 0, pgtype.Int4OID))))
	assert.Nil(t, list.Elements(wire(2, 0, pgtype.Int4OID, 1, 1, 1, 1, 4, 7)), "two dimensions")
	assert.Nil(t, list.Elements(nil))
	assert.Equal(t, Text, codecFor(t, labelArrayOID).Kind, "it is sent as text")
}
