package parquet

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

// maxDecimalDigits is the most that numeric can be declared with.
const maxDecimalDigits = 1000

// scalar maps one Parquet type to Postgres.
type scalar struct {
	sqlType string
	// append writes a value, given in the plain encoding, as Postgres reads it.
	append appender
	// isJSON is true where that text goes into a document without quotes.
	isJSON bool
}

type appender func(out, value []byte) ([]byte, error)

func scalarOf(element *format.SchemaElement) *scalar {
	switch logical := logicalType(element).(type) {
	case *format.StringType, *format.EnumType:
		return &scalar{"text", appendUTF8, false}
	case *format.JsonType:
		return &scalar{"jsonb", appendUTF8, true}
	case *format.UUIDType:
		return &scalar{"uuid", appendUUID, false}
	case *format.Float16Type:
		return &scalar{"real", appendFloat, true}
	case *format.DecimalType:
		return &scalar{"numeric", decimalAppender(element.Type.V, int(logical.Scale)), true}
	case *format.DateType:
		return &scalar{"date", orInfinity(appendDays), false}
	case *format.TimeType:
		return &scalar{"time", timeAppender(logical.Unit.Value.Duration()), false}
	case *format.TimestampType:
		if logical.IsAdjustedToUTC {
			return &scalar{"timestamptz", timestampAppender(logical.Unit.Value.Duration(), "Z"), false}
		}
		return &scalar{"timestamp", timestampAppender(logical.Unit.Value.Duration(), ""), false}
	case *format.IntType:
		if wider := map[int8]string{32: "bigint", 64: "numeric"}[logical.BitWidth]; wider != "" && !logical.IsSigned {
			return &scalar{wider, appendUnsigned, true}
		}
	}
	if element.ConvertedType.Valid && element.ConvertedType.V == deprecated.Interval {
		return &scalar{"interval", appendInterval, false}
	}
	switch element.Type.V {
	case format.Boolean:
		return &scalar{"boolean", appendBoolean, true}
	case format.Int32:
		return &scalar{"integer", appendSigned, true}
	case format.Int64:
		return &scalar{"bigint", appendSigned, true}
	case format.Int96:
		return &scalar{"timestamp", appendInt96, false}
	case format.Float:
		return &scalar{"real", appendFloat, true}
	case format.Double:
		return &scalar{"double precision", appendFloat, true}
	}
	return &scalar{"bytea", appendBytea, false}
}

// logicalType returns the element's annotation, translating that of older writers.
func logicalType(element *format.SchemaElement) format.LogicalTypeValue {
	if element.LogicalType.Value != nil || !element.ConvertedType.Valid {
		return element.LogicalType.Value
	}
	millis, micros := format.TimeUnit{Value: new(format.MilliSeconds)}, format.TimeUnit{Value: new(format.MicroSeconds)}
	return map[deprecated.ConvertedType]format.LogicalTypeValue{
		deprecated.UTF8:            new(format.StringType),
		deprecated.Enum:            new(format.EnumType),
		deprecated.Json:            new(format.JsonType),
		deprecated.Date:            new(format.DateType),
		deprecated.Decimal:         &format.DecimalType{Scale: element.Scale.V},
		deprecated.TimeMillis:      &format.TimeType{Unit: millis},
		deprecated.TimeMicros:      &format.TimeType{Unit: micros},
		deprecated.TimestampMillis: &format.TimestampType{Unit: millis, IsAdjustedToUTC: true},
		deprecated.TimestampMicros: &format.TimestampType{Unit: micros, IsAdjustedToUTC: true},
		deprecated.Uint32:          &format.IntType{BitWidth: 32},
		deprecated.Uint64:          &format.IntType{BitWidth: 64},
	}[element.ConvertedType.V]
}

// Prepare says, before the first row, whether binary values are wanted as text, and whether times may be rounded.
func (c Column) Prepare(asText, mayRound bool) {
	switch s := c.field.scalar; {
	case c.Type == "bytea" && asText:
		s.append = appendUTF8
	case strings.HasPrefix(c.Type, "time") && !mayRound:
		s.append = refuseNanoseconds(s.append)
	}
}

func appendUTF8(out, value []byte) ([]byte, error) {
	if !utf8.Valid(value) || bytes.IndexByte(value, 0) >= 0 {
		return nil, errors.New("the text is not valid UTF-8, or holds a NUL character")
	}
	return append(out, value...), nil
}

func appendBytea(out, value []byte) ([]byte, error) {
	return hex.AppendEncode(append(out, `\x`...), value), nil
}

func appendUUID(out, value []byte) ([]byte, error) {
	return fmt.Appendf(out, "%x-%x-%x-%x-%x", value[:4], value[4:6], value[6:8], value[8:10], value[10:]), nil
}

func appendBoolean(out, value []byte) ([]byte, error) {
	return strconv.AppendBool(out, value[0] != 0), nil
}

func signed(value []byte) int64 {
	if len(value) == 4 {
		return int64(int32(binary.LittleEndian.Uint32(value)))
	}
	return int64(binary.LittleEndian.Uint64(value))
}

func appendSigned(out, value []byte) ([]byte, error) {
	return strconv.AppendInt(out, signed(value), 10), nil
}

func appendUnsigned(out, value []byte) ([]byte, error) {
	return strconv.AppendUint(out, uint64(signed(value))&(math.MaxUint64>>(64-8*len(value))), 10), nil
}

func appendFloat(out, value []byte) ([]byte, error) {
	var number float64
	switch len(value) {
	case 2:
		number = halfFloat(binary.LittleEndian.Uint16(value))
	case 4:
		number = float64(math.Float32frombits(binary.LittleEndian.Uint32(value)))
	default:
		number = math.Float64frombits(binary.LittleEndian.Uint64(value))
	}
	switch {
	case math.IsInf(number, 1):
		return append(out, "Infinity"...), nil
	case math.IsInf(number, -1):
		return append(out, "-Infinity"...), nil
	}
	return strconv.AppendFloat(out, number, 'g', -1, max(32, 8*len(value))), nil
}

func halfFloat(half uint16) float64 {
	sign, exponent, fraction := 1-2*float64(half>>15), int(half>>10&31), float64(half&1023)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 31:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return math.Inf(int(sign))
	}
	return math.NaN()
}

func decimalAppender(kind format.Type, scale int) appender {
	var unscaled, modulus big.Int
	return func(out, value []byte) ([]byte, error) {
		switch {
		case scale < 0 || scale > maxDecimalDigits || len(value) > maxDecimalDigits/2:
			return nil, unsupported(fmt.Sprintf("a decimal with a negative scale or more than %d digits", maxDecimalDigits))
		case kind == format.Int32 || kind == format.Int64:
			unscaled.SetInt64(signed(value))
		case len(value) > 0 && value[0] >= 0x80:
			unscaled.Sub(unscaled.SetBytes(value), modulus.Lsh(big.NewInt(1), uint(8*len(value))))
		default:
			unscaled.SetBytes(value)
		}
		if unscaled.Sign() < 0 {
			out = append(out, '-')
		}
		digits := unscaled.Abs(&unscaled).String()
		digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
		if out = append(out, digits[:len(digits)-scale]...); scale > 0 {
			out = append(append(out, '.'), digits[len(digits)-scale:]...)
		}
		return out, nil
	}
}
