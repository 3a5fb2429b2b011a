package pg

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5/pgproto3"

	"mcp_endpoint/gosrc/pgjson"
	"mcp_endpoint/gosrc/sqltext"
)

var errTransactionControl = errors.New("transactions cannot span calls: each call is one statement and commits by itself.\n" +
	"HINT: To change several things at once, use one statement with CTEs, or a DO block.")

// Statement is a caller's statement that Postgres has parsed and not yet run.
type Statement struct {
	// Columns is nil for a statement that returns no rows, and empty for one whose rows have no columns.
	Columns []Column
	conn    *Conn
}

// Column is one column of a statement's result.
type Column struct {
	Name  string
	Codec *pgjson.Codec
}

// Describe parses a caller's statement and refuses, before anything runs, one whose result could not be rendered.
// The extended protocol takes one statement only, so nothing here splits SQL.
func (c *Conn) Describe(sql string) (*Statement, error) {
	description, err := c.parse(sql)
	if err != nil {
		return nil, err
	}
	statement := &Statement{conn: c}
	if description == nil {
		return statement, nil
	}

	oids := make([]uint32, len(description.Fields))
	statement.Columns = make([]Column, len(oids))
	for i, field := range description.Fields {
		oids[i], statement.Columns[i].Name = field.DataTypeOID, string(field.Name)
	}
	if err := c.loadTypes(oids); err != nil {
		return nil, err
	}
	for i := range statement.Columns {
		column := &statement.Columns[i]
		if column.Codec, err = c.types.Codec(oids[i]); err != nil {
			return nil, fmt.Errorf("column %q: %w", column.Name, err)
		}
	}
	return statement, nil
}

// Check refuses a caller's text unless it is exactly one valid statement, and not transaction control.
// It is for text that is about to be placed inside another statement. It reports whether the statement returns rows.
func (c *Conn) Check(sql string) (returnsRows bool, err error) {
	description, err := c.parse(sql)
	return description != nil, err
}

// parse makes sql the unnamed statement. The description is nil if it returns no rows, and valid until the next read.
func (c *Conn) parse(sql string) (*pgproto3.RowDescription, error) {
	c.queueParse("", sql)
	c.queue(&pgproto3.Describe{ObjectType: 'S'})
	if err := c.send(); err != nil {
		return nil, err
	}
	for {
		switch kind, err := c.next(); {
		case err != nil:
			return nil, err
		case kind == noData:
			c.running = false
			if sqltext.IsTransactionControl(sql) {
				return nil, errTransactionControl
			}
			return nil, nil
		case kind == rowDescription:
			body, err := c.body()
			if err != nil {
				return nil, c.lose(err)
			}
			c.running = false
			description := new(pgproto3.RowDescription)
			return description, description.Decode(body)
		}
	}
}

// loadTypes reads from the catalog what the encoder does not know. Nothing is cached beyond the call, as types change.
func (c *Conn) loadTypes(oids []uint32) error {
	unknown := c.types.Unknown(oids)
	if len(unknown) == 0 {
		return nil
	}
	list := make([]string, len(unknown))
	for i, oid := range unknown {
		list[i] = strconv.FormatUint(uint64(oid), 10)
	}
	_, err := c.Each(func(row [][]byte) error { return c.types.Add(row[0]) }, pgjson.LookupSQL, list)
	return err
}
