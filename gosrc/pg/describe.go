package pg

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5/pgproto3"

	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/pgjson"
	"mcp_endpoint/gosrc/sqltext"
)

// ErrTransactionControl refuses BEGIN, COMMIT and the like.
var ErrTransactionControl = errors.New("transactions cannot span calls: each call commits or rolls back by itself")

// Statement is a caller's statement that Postgres has parsed and not yet run.
type Statement struct {
	// Columns is nil for a statement that returns no rows, and empty for one whose rows have no columns.
	Columns []Column
	conn    *Conn
	parsed  parsedQuery
	// repeated means that it was parsed for an earlier call.
	repeated bool
}

// Column is one column of a statement's result.
type Column struct {
	Name  string
	Codec *pgjson.Codec
	// modifier is what follows the type's name in brackets, packed, or -1.
	modifier int32
}

// Digits returns the precision and scale of a numeric column, or of an array's elements, if it declares them.
// The scale may be negative, or above the precision.
func (c Column) Digits() (precision, scale int, declared bool) {
	const header, scaleBits = 4, 11
	if cmp.Or(c.Codec.Element, c.Codec).Kind != pgjson.Decimal || c.modifier < header {
		return 0, 0, false
	}
	packed := c.modifier - header
	return int(packed >> 16), int(packed << (32 - scaleBits) >> (32 - scaleBits)), true
}

// shape is the names and types of a result's columns.
type shape struct {
	// columns lack their codecs, which last for one call.
	columns []Column
	oids    []uint32
}

func shapeOf(body []byte) (*shape, error) {
	var description pgproto3.RowDescription
	err := description.Decode(body)
	result := new(shape)
	for _, field := range description.Fields {
		result.columns = append(result.columns, Column{Name: string(field.Name), modifier: field.TypeModifier})
		result.oids = append(result.oids, field.DataTypeOID)
	}
	return result, err
}

// Describe parses a caller's statement and refuses, before anything runs, one whose result could not be rendered.
// The extended protocol takes one statement only, so nothing here splits SQL.
func (c *Conn) Describe(sql string) (*Statement, error) {
	if c.screen != nil {
		err := c.screen(sql)
		if err != nil {
			return nil, err
		}
	}
	parsed, repeated := c.recall(sql)
	if !repeated {
		var err error
		if parsed.shape, err = c.parse(parsed.name, sql); err != nil {
			return nil, err
		}
	}
	statement, result := &Statement{conn: c, parsed: parsed, repeated: repeated}, parsed.shape
	if result == nil {
		return statement, nil
	}
	if repeated && len(c.types.Unknown(result.oids)) > 0 {
		c.queue(&pgproto3.Describe{ObjectType: 'S', Name: parsed.name}) // It fails if those are no longer its types.
	}
	if err := c.loadTypes(result.oids); err != nil {
		if repeated {
			err = c.staleIfForgotten(err)
		}
		return nil, err
	}
	if c.transaction == implicit && sqltext.CanCommit(sql) {
		c.begin(Implicit) // It can commit only as the first statement of its transaction, so not after the look-up.
	}
	statement.Columns = append([]Column{}, result.columns...)
	for i, column := range result.columns {
		codec, err := c.types.Codec(result.oids[i])
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", column.Name, err)
		}
		statement.Columns[i].Codec = codec
	}
	return statement, nil
}

// Check refuses a caller's text unless it is exactly one valid statement, and not transaction control.
// It is for text that is about to be placed inside another statement. It reports whether the statement returns rows.
func (c *Conn) Check(sql string) (returnsRows bool, err error) {
	result, err := c.parse("", sql)
	return result != nil, err
}

// parse prepares a caller's statement. The shape is nil if it returns no rows.
func (c *Conn) parse(name, sql string) (*shape, error) {
	if name == "" {
		c.last = parsedQuery{}
	}
	c.callerSQL = sql
	c.queueParse(name, sql)
	c.queue(&pgproto3.Describe{ObjectType: 'S', Name: name})
	if err := c.ask(); err != nil {
		return nil, err
	}
	kind, body, err := c.await(noData, rowDescription)
	if err != nil {
		return nil, err
	}
	c.answered()
	if kind == rowDescription {
		return shapeOf(body)
	}
	if sqltext.IsTransactionControl(sql) {
		return nil, ErrTransactionControl
	}
	return nil, nil
}

// loadTypes reads from the catalog what the encoder does not know. Nothing is cached beyond the call, as types change.
func (c *Conn) loadTypes(oids []uint32) error {
	unknown := c.types.Unknown(oids)
	if len(unknown) == 0 {
		return nil
	}
	if c.transaction == reset {
		c.begin(ReadOnly)
	}
	list := lists.Map(unknown, func(oid uint32) string { return strconv.FormatUint(uint64(oid), 10) })
	_, err := c.Each(func(row [][]byte) error { return c.types.Add(row[0]) }, pgjson.LookupSQL, list)
	return err
}

// CheckedParams returns the type that Postgres found for each parameter of the statement that Check has just taken.
func (c *Conn) CheckedParams() ([]uint32, error) {
	c.queue(&pgproto3.Describe{ObjectType: 'S'})
	if err := c.ask(); err != nil {
		return nil, err
	}
	_, body, err := c.await(paramTypes)
	if err != nil {
		return nil, err
	}
	var description pgproto3.ParameterDescription
	if err := description.Decode(body); err != nil {
		return nil, c.lose(err)
	}
	if _, _, err := c.await(noData, rowDescription); err != nil {
		return nil, err
	}
	c.answered()
	return description.ParameterOIDs, nil
}
