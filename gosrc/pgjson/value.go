package pgjson

import (
	"iter"
	"math"
	"time"

	"mcp_endpoint/gosrc/rawjson"
)

// Kind is what a sink that writes no JSON can make of a type.
type Kind int

// Each kind's comment names the Go type that Codec.Value gives.
const (
	Text        Kind = iota // None: use AppendText.
	Decimal                 // None: AppendText gives its digits, or NaN or an infinity.
	List                    // None: use Elements.
	Bool                    // bool
	Int                     // int64
	Float4                  // float32
	Float8                  // float64
	Bytes                   // []byte, which is the cell itself
	Date                    // time.Time, at midnight in UTC
	Timestamp               // time.Time, whose clock in UTC is the value's
	Timestamptz             // time.Time, in UTC
)

var builtinKinds = map[string]Kind{
	"numeric": Decimal, "bool": Bool, "int2": Int, "int4": Int, "int8": Int, "float4": Float4, "float8": Float8,
	"bytea": Bytes, "date": Date, "timestamp": Timestamp, "timestamptz": Timestamptz,
}

// Value returns a cell as the Go type of the codec's Kind. It is nil for NULL, and where only AppendText is exact:
// for a kind without a Go type, and for an infinite date or time.
func (c *Codec) Value(cell []byte) (value any) {
	r := reader{rest: cell}
	switch c.Kind {
	case Bool:
		value = r.uint8() != 0
	case Int:
		value = r.integer()
	case Float4:
		value = math.Float32frombits(r.uint32())
	case Float8:
		value = r.float64()
	case Bytes:
		value, r.rest = cell, nil
	case Date:
		if day := r.int32(); day != math.MaxInt32 && day != math.MinInt32 {
			value = time.Unix((int64(day)+epochDay)*secondsPerDay, 0).UTC()
		}
	case Timestamp, Timestamptz:
		if micros := r.int64(); micros != math.MaxInt64 && micros != math.MinInt64 {
			value = time.Unix(micros/microsPerSecond+epochDay*secondsPerDay, micros%microsPerSecond*int64(time.Microsecond)).UTC()
		}
	}
	if cell == nil || r.finish() != nil {
		return nil
	}
	return value
}

// AppendText is Append without the quotes and escapes of a JSON string. Arrays, records and json stay JSON.
// It is for a cell that is not NULL. The limit counts the JSON.
func (c *Codec) AppendText(dst, cell []byte, limit int) ([]byte, error) {
	out, err := c.Append(dst, cell, limit)
	if rendered := rawjson.Value(out[len(dst):]); err == nil && rendered.IsString() && !c.structured {
		return rendered.AppendText(out[:len(dst)]), nil
	}
	return out, err
}

// Elements yields the cells of a List, for the codec's Element to read. It returns nil for NULL, and for an array of
// several dimensions, which only AppendText gives whole.
func (c *Codec) Elements(cell []byte) iter.Seq[[]byte] {
	const dimensionSize = 8 // A length and a lower bound.
	r := reader{rest: cell}
	dimensions := int(r.uint32())
	r.uint64() // Whether there is a NULL, and the type of the elements.
	if c.Kind != List || dimensions > 1 {
		return nil
	}
	r.fixed(dimensions * dimensionSize)
	if r.failed {
		return nil
	}
	return func(yield func([]byte) bool) {
		for elements := r; len(elements.rest) > 0 && yield(elements.value()); {
		}
	}
}
