package pgjson

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/require"
)

// The OIDs of userTypes.
const (
	moodOID = 20001 + iota
	ltreeOID
	itemOID
	itemArrayOID
	labelOID
	labelArrayOID
	wordRangeOID
)

const userTypes = `[
	{"oid": 20001, "name": "shop.mood", "kind": "text", "delimiter": 44},
	{"oid": 20002, "name": "public.ltree", "kind": "other", "delimiter": 44},
	{"oid": 20003, "name": "shop.item", "kind": "composite", "delimiter": 44, "parts": [23, 20001], "fields": ["id", "mood"]},
	{"oid": 20004, "name": "shop._item", "kind": "array", "delimiter": 44, "parts": [20003]},
	{"oid": 20005, "name": "shop.label", "kind": "composite", "delimiter": 44,
	 "parts": [20002, 16, 20, 3802, 22, 1266], "fields": ["path", "on", "n", "doc", "keys", "at"]},
	{"oid": 20006, "name": "shop._label", "kind": "array", "delimiter": 44, "parts": [20005]},
	{"oid": 20007, "name": "shop.words", "kind": "range", "delimiter": 44, "parts": [25]}
]`

func codecFor(tb testing.TB, oid uint32) *Codec {
	tb.Helper()
	var types Types
	require.NoError(tb, types.Add([]byte(userTypes)))
	codec, err := types.Codec(oid)
	require.NoError(tb, err)
	return codec
}

// wire joins strings, bytes and big-endian numbers. An int takes four bytes.
func wire(fields ...any) []byte {
	value := []byte{}
	for _, field := range fields {
		switch f := field.(type) {
		case string:
			field = []byte(f)
		case int:
			field = int32(f)
		}
		var err error
		if value, err = binary.Append(value, binary.BigEndian, field); err != nil {
			panic(fmt.Sprintf("wire field %#v: %v", field, err))
		}
	}
	return value
}

// sized is a value as a container holds it.
func sized(fields ...any) []byte {
	value := wire(fields...)
	return wire(len(value), value)
}

type sample struct {
	oid  uint32
	src  []byte
	want string
}

// samples has well-formed values for each family of decoders. They seed the
// fuzz targets. The tests in e2e hold the output against Postgres itself.
var samples = map[string][]sample{
	"numbers": {
		{pgtype.BoolOID, wire(true), `true`},
		{pgtype.Int2OID, wire(int16(-7)), `-7`},
		{pgtype.Int4OID, wire(123456), `123456`},
		{pgtype.OIDOID, wire(-1), `4294967295`},
		{pgtype.Int8OID, wire(int64(-1 << 53)), `"-9007199254740992"`},
		{pgtype.XID8OID, wire(int64(-1)), `"18446744073709551615"`},
		{pgtype.Float4OID, wire(float32(2.5e-9)), `2.5e-9`},
		{pgtype.Float8OID, wire(-1e100), `-1e100`},
		{pgtype.NumericOID, wire([]uint16{3, 1, numericNegative, 3, 12, 34, 5600}), `"-120034.560"`},
		{pgtype.NumericOID, wire([]int16{1, -2, 0, 9, 7}), `"0.000000070"`},
	},
	"text": {
		{pgtype.TextOID, wire("ü\x01\t\"<&>"), `"ü\u0001\t\"<&>"`},
		{pgtype.QCharOID, wire("\xe9"), `"\\351"`},
		{pgtype.ByteaOID, wire("ab"), `"YWI="`},
		{pgtype.VarbitOID, wire(9, "\xa0\x80"), `"101000001"`},
		{pgtype.JSONPathOID, wire("\x01$.\"a\""), `"$.\"a\""`},
	},
	"json": {
		{pgtype.JSONOID, wire(" { \"a b\" : [ -0.10E+2 , true, false, null, {} ],\n\"\\u00e9\\/\": [] } "), `{"a b":[-0.10E+2,true,false,null,{}],"\u00e9\/":[]}`},
		{pgtype.JSONBOID, wire("\x01", `{"k": "v", "n": 1}`), `{"k":"v","n":1}`},
	},
	"time": {
		{pgtype.DateOID, wire(-730120), `"0001-12-31 BC"`},
		{pgtype.TimeOID, wire(int64(61_010_000)), `"00:01:01.01"`},
		{pgtype.TimetzOID, wire(int64(0), 3600), `"00:00:00-01:00"`},
		{pgtype.TimestampOID, wire(int64(-1)), `"1999-12-31T23:59:59.999999"`},
		{pgtype.TimestamptzOID, wire(int64(microsPerDay)), `"2000-01-02T00:00:00Z"`},
		{pgtype.IntervalOID, wire(int64(-500_000), 2, -13), `"P-1Y-1M2DT-0.5S"`},
	},
	"addresses": {
		{pgtype.UUIDOID, wire("0123456789abcdef"), `"30313233-3435-3637-3839-616263646566"`},
		{pgtype.TIDOID, wire(5, int16(6)), `"(5,6)"`},
		{3220, wire(0, 0xa0b), `"0/A0B"`},
		{pgtype.InetOID, wire("\x03\x80\x00\x10", 0, 0, 0, 0x01020304), `"::1.2.3.4"`},
		{pgtype.CIDROID, wire("\x02\x20\x01\x04", 0x0a000001), `"10.0.0.1/32"`},
		{pgtype.MacaddrOID, wire("abcdef"), `"61:62:63:64:65:66"`},
	},
	"geometry": {
		{pgtype.PointOID, wire(1e23, 1e-5), `"(9.999999999999999e+22,1e-05)"`},
		{pgtype.CircleOID, wire(1.0, 2.0, 0.5), `"<(1,2),0.5>"`},
		{pgtype.PathOID, wire(false, 2, 1.0, 2.0, 3.0, 4.0), `"[(1,2),(3,4)]"`},
		{pgtype.PolygonOID, wire(1, 1.0, 2.0), `"((1,2))"`},
	},
	"search": {
		{3614, wire(2, "it's\x00", []uint16{2, 0xc001, 9}, "\\\x00", int16(0)), `"'it''s':1A,9 '\\\\'"`},
		{3615, wire(6, "\x02\x04", int16(2), "\x02\x03", "\x01\x00\x00c\x00", "\x01\x09\x01é\x00", "\x02\x01", "\x01\x00\x00a\x00"),
			`"!'a' <2> ( 'é':*AD | 'c' )"`},
	},
	"containers": {
		{pgtype.Int4ArrayOID, wire(2, 1, 23, 2, 1, 1, 1, sized(7), -1), `[[7],[null]]`},
		{itemArrayOID, wire(1, 0, itemOID, 1, 1, sized(2, 23, sized(1), moodOID, sized("ok"))), `[{"id":1,"mood":"ok"}]`},
		{pgtype.RecordOID, wire(2, moodOID, -1, recordOID, sized(1, 25, sized(""))), `{"f1":null,"f2":{"f1":""}}`},
	},
	"ranges": {
		{pgtype.Int8rangeOID, wire("\x02", sized(int64(1)), sized(int64(1<<53))), `"[1,9007199254740992)"`},
		{pgtype.Int4multirangeOID, wire(2, sized("\x08", sized(0)), sized("\x12", sized(5))), `"{(,0),[5,)}"`},
		{wordRangeOID, wire("\x06", sized(""), sized("a\"\\\n")), `"[\"\",\"a\"\"\\\\\n\"]"`},
	},
	"literals": {
		{pgtype.ACLItemArrayOID, wire(`[0:1][1:2]={{a,NULL},{"NULL",""}}`), `[["a",null],["NULL",""]]`},
		{labelOID, wire(`(a.b,t,-9007199254740992,"[1, 2]","1 2",01:02:03+04)`),
			`{"path":"a.b","on":true,"n":"-9007199254740992","doc":[1,2],"keys":[1,2],"at":"01:02:03+04:00"}`},
	},
	"escaped literals": {
		{labelArrayOID, wire(`{"(\"\",,7,\"{\"\"a\"\": 1}\",\"\",)"}`), `[{"path":"","on":null,"n":7,"doc":{"a":1},"keys":[],"at":null}]`},
	},
}

func repeated(field []byte, times int) string { return strings.Repeat(string(field), times) }
