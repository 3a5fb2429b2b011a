package export

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"math/big"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"

	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/pgjson"
)

const (
	// maxPrecision is the most that readers of Parquet take, and what decimalSize bytes hold.
	maxPrecision, decimalSize = 38, 16
	// lastYear is the last whose microseconds since 1970 fit in 64 bits.
	lastYear = 294246
)

var (
	decimalModulus = new(big.Int).Lsh(big.NewInt(1), 8*decimalSize)
	nodesByKind    = map[pgjson.Kind]parquet.Node{
		pgjson.Bool: parquet.Leaf(parquet.BooleanType), pgjson.Int: parquet.Int(64), pgjson.Bytes: parquet.Leaf(parquet.ByteArrayType),
		pgjson.Float4: parquet.Leaf(parquet.FloatType), pgjson.Float8: parquet.Leaf(parquet.DoubleType), pgjson.Date: parquet.Date(),
		pgjson.Timestamp: parquet.TimestampAdjusted(parquet.Microsecond, false), pgjson.Timestamptz: parquet.Timestamp(parquet.Microsecond),
	}
	nodesByName = map[string]parquet.Node{
		"int2": parquet.Int(16), "int4": parquet.Int(32), "uuid": parquet.UUID(), "json": parquet.JSON(), "jsonb": parquet.JSON(),
		"time": parquet.TimeAdjusted(parquet.Microsecond, false),
	}
)

// parquetColumn finds the type that holds all of a column's values, and then converts them to it.
type parquetColumn struct {
	pg.Column
	// leaf is the codec of the values: the column's own, or that of a list's elements.
	leaf *pgjson.Codec
	// asText is set once a value is met that the leaf's own type cannot hold.
	asText bool
	// whole and scale are the most digits before and after a decimal's point.
	whole, scale int
	// longest is the size of the longest cell in the row group.
	longest int
	// cell and texts hold the bytes of the row in hand.
	cell, texts []byte
}

func newParquetColumn(column pg.Column) *parquetColumn {
	return &parquetColumn{Column: column, leaf: cmp.Or(column.Codec.Element, column.Codec)}
}

func (c *parquetColumn) isList() bool { return c.leaf != c.Codec }

func (c *parquetColumn) survey(cell []byte) {
	c.texts = c.texts[:0]
	elements := c.Codec.Elements(cell)
	switch {
	case !c.isList():
		c.surveyValue(cell)
	case elements == nil: // It has several dimensions.
		c.leaf, c.asText = c.Codec, true
	default:
		for element := range elements {
			c.surveyValue(element)
		}
	}
}

func (c *parquetColumn) surveyValue(cell []byte) {
	switch kind := c.leaf.Kind; {
	case cell == nil || c.asText:
	case kind == pgjson.Decimal:
		whole, fraction, _ := bytes.Cut(bytes.TrimLeft(c.text(cell), "-0"), []byte("."))
		c.whole, c.scale = max(c.whole, len(whole)), max(c.scale, len(fraction))
		c.asText = c.whole+c.scale > maxPrecision || bytes.ContainsAny(whole, "NI") // NaN or Infinity.
	case kind == pgjson.Date || kind == pgjson.Timestamp || kind == pgjson.Timestamptz:
		moment, finite := c.leaf.Value(cell).(time.Time)
		c.asText = !finite || moment.Year() > lastYear
	case c.leaf.Name == "time":
		c.asText = bytes.HasPrefix(c.text(cell), []byte("24"))
	}
}

// text cannot fail, as the whole row has been rendered once already.
func (c *parquetColumn) text(cell []byte) []byte {
	start := len(c.texts)
	c.texts, _ = c.leaf.AppendText(c.texts, cell, math.MaxInt)
	return c.texts[start:]
}

func (c *parquetColumn) node() parquet.Node {
	node := cmp.Or(nodesByName[c.leaf.Name], nodesByKind[c.leaf.Kind], parquet.String())
	if c.asText {
		node = parquet.String()
	} else if c.leaf.Kind == pgjson.Decimal {
		precision, scale, declared := c.Digits()
		if !declared || precision > maxPrecision || scale < 0 || scale > precision {
			precision, scale = maxPrecision, c.scale
		}
		c.scale, node = scale, parquet.Decimal(scale, precision, parquet.FixedLenByteArrayType(decimalSize))
	}
	if c.isList() {
		node = parquet.List(parquet.Optional(node))
	}
	return parquet.Optional(node)
}

// appendValues adds a cell to a row. The definition level counts what is there of a list, its element and that one's value.
func (c *parquetColumn) appendValues(row parquet.Row, cell []byte, index int) parquet.Row {
	c.texts = c.texts[:0]
	if cell == nil {
		return append(row, parquet.NullValue().Level(0, 0, index))
	}
	if !c.isList() {
		return append(row, c.value(cell).Level(0, 1, index))
	}
	repeated := 0
	for element := range c.Codec.Elements(cell) {
		if element == nil {
			row = append(row, parquet.NullValue().Level(repeated, 2, index))
		} else {
			row = append(row, c.value(element).Level(repeated, 3, index))
		}
		repeated = 1
	}
	if repeated == 0 {
		row = append(row, parquet.NullValue().Level(0, 1, index))
	}
	return row
}

func (c *parquetColumn) value(cell []byte) parquet.Value {
	value := c.leaf.Value(cell)
	switch kind := c.leaf.Kind; {
	case c.asText:
	case c.leaf.Name == "uuid":
		return parquet.FixedLenByteArrayValue(cell)
	case c.leaf.Name == "time":
		return parquet.Int64Value(int64(binary.BigEndian.Uint64(cell)))
	case kind == pgjson.Decimal:
		whole, fraction, _ := strings.Cut(string(c.text(cell)), ".")
		unscaled, _ := new(big.Int).SetString(whole+fraction+strings.Repeat("0", c.scale-len(fraction)), 10)
		return parquet.FixedLenByteArrayValue(unscaled.Mod(unscaled, decimalModulus).FillBytes(make([]byte, decimalSize)))
	case kind == pgjson.Date:
		return parquet.Int32Value(int32(value.(time.Time).Unix() / secondsPerDay))
	case kind == pgjson.Timestamp || kind == pgjson.Timestamptz:
		return parquet.Int64Value(value.(time.Time).UnixMicro())
	case value != nil:
		return parquet.ValueOf(value)
	}
	return parquet.ByteArrayValue(c.text(cell))
}
