package pgjson

import "github.com/jackc/pgx/v5/pgtype"

const (
	recordOID      = pgtype.RecordOID
	recordArrayOID = pgtype.RecordArrayOID
	moneyName      = "money"
)

// builtins holds the types that need no look-up. Their OIDs are the same in
// every Postgres release. The rarer built-in types are looked up like any other.
var builtins = builtinCodecs()

// A nil renderer rules that format out. An array OID of 0 means there is none.
var builtinScalars = []struct {
	name                 string
	oid, arrayOID        uint32
	fromBinary, fromText renderer
}{
	{"bool", 16, 1000, appendBool, appendBoolText},
	{"int2", 21, 1005, appendInt2, appendIntegerText},
	{"int4", 23, 1007, appendInt4, appendIntegerText},
	{"int8", 20, 1016, appendInt8, appendIntegerText},
	{"oid", 26, 1028, appendUint4, appendIntegerText},
	{"xid", 28, 1011, appendUint4, appendIntegerText},
	{"cid", 29, 1012, appendUint4, appendIntegerText},
	{"xid8", 5069, 271, appendUint8, appendIntegerText},
	{"float4", 700, 1021, appendFloat4, nil},
	{"float8", 701, 1022, appendFloat8, nil},
	{"numeric", 1700, 1231, appendNumeric, appendText},
	{moneyName, 790, 791, nil, nil},

	{"text", 25, 1009, appendText, appendText},
	{"varchar", 1043, 1015, appendText, appendText},
	{"bpchar", 1042, 1014, appendText, appendText},
	{"name", 19, 1003, appendText, appendText},
	{"xml", 142, 143, appendText, appendText},
	{"refcursor", 1790, 2201, appendText, appendText},
	{"cstring", 2275, 1263, appendText, appendText},
	{"unknown", 705, 0, appendText, appendText},
	{"pg_node_tree", 194, 0, appendText, appendText},
	{`"char"`, 18, 1002, appendChar, appendText},
	{"json", pgtype.JSONOID, 199, appendJSON, appendJSON},
	{"jsonb", pgtype.JSONBOID, 3807, appendJSONB, appendJSON},
	{"jsonpath", 4072, 4073, appendJSONPath, appendText},
	{"tsvector", 3614, 3643, appendTSVector, appendText},
	{"tsquery", 3615, 3645, appendTSQuery, appendText},

	{"date", 1082, 1182, appendDate, nil},
	{"time", 1083, 1183, appendTime, appendText},
	{"timetz", 1266, 1270, appendTimetz, appendTimetzText},
	{"timestamp", 1114, 1115, appendTimestamp, nil},
	{"timestamptz", 1184, 1185, appendTimestamptz, nil},
	{"interval", 1186, 1187, appendInterval, nil},

	{"bytea", 17, 1001, appendBytea, nil},
	// A cast to bit without the quotes keeps only one bit.
	{`"bit"`, 1560, 1561, appendBits, appendText},
	{"varbit", 1562, 1563, appendBits, appendText},
	{"uuid", 2950, 2951, appendUUID, appendText},
	{"pg_lsn", 3220, 3221, appendLSN, appendText},
	{"tid", 27, 1010, appendTID, appendText},
	{"inet", 869, 1041, appendInet, appendText},
	{"cidr", 650, 651, appendInet, appendText},
	{"macaddr", 829, 1040, appendMAC, appendText},
	{"macaddr8", 774, 775, appendMAC, appendText},

	{"point", 600, 1017, shape("(#,#)"), nil},
	{"line", 628, 629, shape("{#,#,#}"), nil},
	{"lseg", 601, 1018, shape("[(#,#),(#,#)]"), nil},
	{"box", 603, 1020, shape("(#,#),(#,#)"), nil},
	{"circle", 718, 719, shape("<(#,#),#>"), nil},
	{"path", 602, 1019, appendPath, nil},
	{"polygon", 604, 1027, appendPolygon, nil},

	{"void", 2278, 0, appendVoid, appendVoid},

	{"regclass", 2205, 2210, nil, appendText},
	{"regcollation", 4191, 4192, nil, appendText},
	{"regconfig", 3734, 3735, nil, appendText},
	{"regdictionary", 3769, 3770, nil, appendText},
	{"regnamespace", 4089, 4090, nil, appendText},
	{"regoper", 2203, 2208, nil, appendText},
	{"regoperator", 2204, 2209, nil, appendText},
	{"regproc", 24, 1008, nil, appendText},
	{"regprocedure", 2202, 2207, nil, appendText},
	{"regrole", 4096, 4097, nil, appendText},
	{"regtype", 2206, 2211, nil, appendText},
	{"aclitem", 1033, 1034, nil, appendText},
	{"anyarray", 2277, 0, nil, appendText},
}

var builtinRanges = []struct {
	prefix                            string
	subtypeOID                        uint32
	oid, arrayOID                     uint32
	multirangeOID, multirangeArrayOID uint32
}{
	{"int4", pgtype.Int4OID, 3904, 3905, 4451, 6150},
	{"int8", pgtype.Int8OID, 3926, 3927, 4536, 6157},
	{"num", pgtype.NumericOID, 3906, 3907, 4532, 6151},
	{"date", pgtype.DateOID, 3912, 3913, 4535, 6155},
	{"ts", pgtype.TimestampOID, 3908, 3909, 4533, 6152},
	{"tstz", pgtype.TimestamptzOID, 3910, 3911, 4534, 6153},
}

func builtinCodecs() map[uint32]*Codec {
	codecs := make(map[uint32]*Codec)
	add := func(oid, arrayOID uint32, c *Codec) {
		codecs[oid] = c
		if arrayOID != 0 {
			codecs[arrayOID] = newArray(oid, c)
		}
	}
	for _, s := range builtinScalars {
		c := newScalar(s.name, s.fromBinary, s.fromText)
		c.Kind = builtinKinds[s.name]
		c.structured = s.oid == pgtype.JSONOID || s.oid == pgtype.JSONBOID
		add(s.oid, s.arrayOID, c)
	}
	for _, r := range builtinRanges {
		add(r.oid, r.arrayOID, newRange(r.prefix+"range", codecs[r.subtypeOID]))
		add(r.multirangeOID, r.multirangeArrayOID, newMultirange(r.prefix+"multirange", codecs[r.subtypeOID]))
	}
	add(22, 1006, newVector("int2vector", pgtype.Int2OID, codecs[pgtype.Int2OID]))
	add(30, 1013, newVector("oidvector", pgtype.OIDOID, codecs[pgtype.OIDOID]))
	return codecs
}
