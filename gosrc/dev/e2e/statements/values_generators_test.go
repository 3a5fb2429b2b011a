package statements

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"pgregory.net/rapid"
)

// An sqlGenerator yields pieces of SQL.
type sqlGenerator = *rapid.Generator[string]

type randomScalar struct {
	typeName    string
	expressions sqlGenerator
	// asPostgresPrints is set when the JSON must equal the type's text output.
	asPostgresPrints bool
}

func randomScalars() []randomScalar {
	var (
		float       = rapid.OneOf(randomFiniteFloats(), rapid.SampledFrom([]string{"NaN", "Infinity", "-Infinity", "-0"}))
		point       = fillSQL("(%s,%s)", float, float)
		finitePoint = fillSQL("(%s,%s)", randomFiniteFloats(), randomFiniteFloats())
		points      = joinSQL(point, 1, 4, ",")
		numeric     = rapid.StringMatching(`-?[0-9]{1,30}(\.[0-9]{1,30})?(e-?[0-9]{1,2})?`)
		date        = fillSQL("date '2000-01-01' + %s", rapid.OneOf(integersBetween(-800_000, 20_000), integersBetween(-2_451_545, 100_000_000)))
		clock       = rapid.StringMatching(`([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\.[0-9]{1,6})?`)
		timestamp   = fillSQL("%s + time '%s'", date, clock)
		ipv4        = joinSQL(integersBetween(0, 255), 4, 4, ".")
		ipv6        = joinSQL(rapid.StringMatching(`0|0|0|ffff|[0-9a-f]{1,4}`), 8, 8, ":")
		embedded    = fillSQL("::%s%s", rapid.SampledFrom([]string{"", "ffff:", "1:"}), ipv4)
		inet        = rapid.OneOf(ipv4, ipv6, embedded, fillSQL("%s/%s", ipv4, integersBetween(0, 32)), fillSQL("%s/%s", ipv6, integersBetween(0, 128)))
		positions   = joinSQL(fillSQL("%s%s", integersBetween(1, 16383), rapid.StringMatching(`[A-D]?`)), 1, 3, ",")
		entry       = rapid.OneOf(randomLexemes(), fillSQL("%s:%s", randomLexemes(), positions))
		text        = asSQLText(randomAwkwardText())
	)
	return []randomScalar{
		{"int2", integersBetween(math.MinInt16, math.MaxInt16), true},
		{"int4", integersBetween(math.MinInt32, math.MaxInt32), true},
		{"int8", integersBetween(math.MinInt64, math.MaxInt64), true},
		{"oid", integersBetween(0, math.MaxUint32), true},
		{"xid8", asSQLText(integersBetween(0, math.MaxInt64)), true},
		{"float4", asSQLText(rapid.Map(rapid.Float32(), func(f float32) string { return fmt.Sprint(f) })), false},
		{"float8", asSQLText(float), false},
		{"numeric", asSQLText(numeric), true},
		{"text", text, true},
		{`"char"`, integersBetween(-128, 127), true},
		{"bytea", asSQLText(rapid.StringMatching(`\\x([0-9a-f]{2}){0,20}`)), false},
		{"varbit", asSQLText(rapid.StringMatching(`[01]{0,40}`)), true},
		{"uuid", asSQLText(rapid.StringMatching(`[0-9a-f]{32}`)), true},
		{"pg_lsn", asSQLText(rapid.StringMatching(`[0-9A-F]{1,8}/[0-9A-F]{1,8}`)), true},
		{"tid", fillSQL("'(%s,%s)'", integersBetween(0, math.MaxUint32), integersBetween(0, math.MaxUint16)), true},
		{"jsonb", fillSQL("jsonb_build_object(%s, ARRAY[%s::numeric], 'more', ARRAY[%s])", text, asSQLText(numeric), text), false},

		{"date", date, true},
		{"time", asSQLText(clock), true},
		{"timetz", fillSQL("'%s%s'", clock, rapid.StringMatching(`[+-](0[0-9]|1[0-5])(:[0-5][0-9]){0,2}`)), false},
		{"timestamp", timestamp, false},
		{"timestamptz", timestamp, false},
		{"interval", fillSQL("'%s months %s days %s microseconds'", integersBetween(math.MinInt32, math.MaxInt32),
			integersBetween(math.MinInt32, math.MaxInt32), integersBetween(-1<<62, 1<<62)), true},

		{"inet", asSQLText(inet), true},
		{"cidr", fillSQL("inet '%s'", inet), true},
		{"macaddr", asSQLText(rapid.StringMatching(`[0-9a-f]{12}`)), true},
		{"macaddr8", asSQLText(rapid.StringMatching(`[0-9a-f]{16}`)), true},

		{"point", asSQLText(point), true},
		{"line", fillSQL("'{1,%s,%s}'", float, float), true},
		{"lseg", fillSQL("'[%s,%s]'", point, point), true},
		{"box", fillSQL("'%s,%s'", finitePoint, finitePoint), true},
		{"circle", fillSQL("'<%s,%s>'", point, integersBetween(0, math.MaxInt64)), true},
		{"path", rapid.OneOf(fillSQL("'[%s]'", points), fillSQL("'(%s)'", points)), true},
		{"polygon", fillSQL("'(%s)'", points), true},

		{"tsvector", asSQLText(joinSQL(entry, 0, 5, " ")), true},
		{"tsquery", asSQLText(randomTextQueries(5)), true},

		{"int8range", randomRanges("int8", "int8range", integersBetween(math.MinInt64, math.MaxInt64-1)), true},
		{"daterange", randomRanges("date", "daterange", date), true},
		{"tstzrange", randomRanges("timestamptz", "tstzrange", timestamp), false},
		{"textrange", randomRanges(`text COLLATE "C"`, "textrange", text), true},
		{"nummultirange", fillSQL("nummultirange(%s)", joinSQL(randomRanges("numeric", "numrange", numeric), 0, 3, ", ")), true},
	}
}

// randomFiniteFloats includes short decimals of great size, which can lie halfway between two doubles.
func randomFiniteFloats() sqlGenerator {
	return rapid.OneOf(
		rapid.Map(rapid.Float64(), func(f float64) string { return strconv.FormatFloat(f, 'g', -1, 64) }),
		rapid.StringMatching(`-?[1-9]\.[0-9]{1,15}e(-[0-9]|1[4-9]|2[0-4])`))
}

// randomAwkwardText favours the characters that some literal has to quote or escape.
func randomAwkwardText() sqlGenerator {
	return rapid.StringMatching(`NULL|[aé表😀"'\\,;(){}\[\] \t\n\v\f\r\x01\x08\x7f]{0,6}|[a\x01\x08\v]{1,2}`)
}

func randomLexemes() sqlGenerator {
	return rapid.Map(randomAwkwardText(), func(s string) string { return quoteSQLText("w" + strings.ReplaceAll(s, `\`, `\\`)) })
}

func randomTextQueries(depth int) sqlGenerator {
	operand := fillSQL("%s%s", randomLexemes(), rapid.StringMatching(`(:[*A-D]{1,3})?`))
	if depth == 0 {
		return operand
	}
	inner := randomTextQueries(depth - 1)
	operation := fillSQL("(%s %s %s)", inner, rapid.SampledFrom([]string{"&", "|", "<->", "<0>", "<12>"}), inner)
	return rapid.OneOf(operation, operation, fillSQL("!%s", inner), operand)
}

func randomRanges(subtype, constructor string, values sqlGenerator) sqlGenerator {
	value, brackets := fillSQL("(%s)::"+subtype, values), rapid.StringMatching(`'[\[(][\])]'`)
	return rapid.OneOf(
		fillSQL(constructor+"(least(%[1]s, %[2]s), greatest(%[1]s, %[2]s), %[3]s)", value, value, brackets),
		fillSQL(constructor+"(NULL, %s, %s)", value, brackets),
		fillSQL(constructor+"(%s, NULL, %s)", value, brackets))
}

// randomNotebooks nests arrays and composites, so that their text is escaped several times over.
func randomNotebooks() sqlGenerator {
	text := rapid.OneOf(asSQLText(randomAwkwardText()), rapid.Just("NULL"))
	pairs := joinSQL(fillSQL("[%s, %s]", text, text), 0, 2, ", ")
	note := fillSQL("ROW(%s, ARRAY[%s]::text[], to_jsonb(%s::text))::note", text, pairs, text)
	notebook := fillSQL("ROW('pg_class', %s, ARRAY[%s]::note[])", note, joinSQL(note, 0, 2, ", "))
	return fillSQL("ARRAY[%s]", joinSQL(notebook, 0, 2, ", "))
}

func integersBetween(low, high int64) sqlGenerator {
	return rapid.Map(rapid.Int64Range(low, high), func(n int64) string { return strconv.FormatInt(n, 10) })
}

func fillSQL(format string, parts ...sqlGenerator) sqlGenerator {
	return rapid.Custom(func(t *rapid.T) string {
		drawn := make([]any, len(parts))
		for i, part := range parts {
			drawn[i] = part.Draw(t, "part")
		}
		return fmt.Sprintf(format, drawn...)
	})
}

func joinSQL(items sqlGenerator, fewest, most int, separator string) sqlGenerator {
	return rapid.Map(rapid.SliceOfN(items, fewest, most), func(drawn []string) string { return strings.Join(drawn, separator) })
}

func asSQLText(texts sqlGenerator) sqlGenerator { return rapid.Map(texts, quoteSQLText) }

func quoteSQLText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
