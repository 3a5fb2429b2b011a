package pg

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"mcp_endpoint/gosrc/sqltext"
)

// internalStatement names the endpoint's own statements, so that they leave the caller's unnamed one in place.
const internalStatement = "mcp_endpoint"

// OwnMark ends each of them, so that they can be told from a user's in pg_stat_statements.
const OwnMark = "/* mcp_endpoint */"

// Queue sends a statement of the endpoint's own along with the next one, which also reports its error.
//
// Here and in the other methods, an argument is nil, a string, a []string, or anything whose default format
// Postgres reads. Arguments are bound as text and never spliced.
func (c *Conn) Queue(sql string, args ...any) {
	c.abandonUnlessOpen()
	c.queueOwn(sql, args)
	c.expected = append(c.expected, acknowledgement)
}

// Exec runs one statement and returns how many rows it affected.
func (c *Conn) Exec(sql string, args ...any) (int64, error) {
	return c.Each(func([][]byte) error { return nil }, sql, args...)
}

// QueryJSON runs a query that returns one json value and unmarshals it into dest. No row, or NULL, leaves dest alone.
func (c *Conn) QueryJSON(dest any, sql string, args ...any) error {
	_, err := c.Each(func(row [][]byte) error {
		if row[0] == nil {
			return nil
		}
		return json.Unmarshal(row[0], dest)
	}, sql, args...)
	return err
}

// Each runs one statement and passes each row to visit, in Postgres's text form with nil for NULL.
// A row is valid only during its visit. An error from visit abandons the connection.
func (c *Conn) Each(visit func(row [][]byte) error, sql string, args ...any) (affected int64, err error) {
	c.queueOwn(sql, args)
	if err := c.ask(); err != nil {
		return 0, err
	}
	var row [][]byte
	return c.readRows(func() error {
		body, err := c.readBody()
		if err != nil {
			return err
		}
		row = splitRow(row[:0], body)
		return visit(row)
	})
}

// queueOwn takes a statement from a tool, which may not end its transaction.
func (c *Conn) queueOwn(sql string, args []any) {
	if sqltext.IsTransactionControl(sql) {
		c.encodeErr = ErrTransactionControl
	}
	sql, c.callerSQL = sql+"\n"+OwnMark, ""
	parsed, found := c.recall(sql)
	if parsed.name == "" {
		c.queueInternal(sql, args)
		return
	}
	if !found {
		c.queueParse(parsed.name, sql)
		c.remember(parsed)
	}
	c.queueExecute(parsed.name, args, nil)
}

func (c *Conn) queueInternal(sql string, args []any) {
	c.queueParse(internalStatement, sql)
	c.queueExecute(internalStatement, args, nil)
}

func (c *Conn) queueParse(name, sql string) {
	if strings.IndexByte(sql, 0) >= 0 {
		c.encodeErr = errNUL
	}
	if name != "" {
		c.queue(&pgproto3.Close{ObjectType: 'S', Name: name})
	}
	c.queue(&pgproto3.Parse{Name: name, Query: sql})
}

// queueExecute asks for every row: any limit would turn off parallel query.
func (c *Conn) queueExecute(name string, args []any, formats []int16) {
	bind := pgproto3.Bind{PreparedStatement: name, ResultFormatCodes: formats}
	for _, arg := range args {
		bind.Parameters = append(bind.Parameters, argumentText(arg))
	}
	c.queue(&bind)
	c.queue(&pgproto3.Execute{})
}

func argumentText(arg any) []byte {
	switch arg := arg.(type) {
	case nil:
		return nil
	case string:
		return append([]byte{}, arg...)
	case []string:
		return []byte(sqltext.ArrayLiteral(arg, ","))
	}
	return fmt.Append([]byte{}, arg)
}

// readRows reads a statement's answer to its end, calling onRow at the header of each row.
func (c *Conn) readRows(onRow func() error) (affected int64, err error) {
	for {
		kind, tag, err := c.await(dataRow, commandComplete, emptyQuery, copyIn, copyOut)
		if err != nil {
			return 0, err
		}
		switch kind {
		case dataRow:
			if err := onRow(); err != nil {
				return 0, err
			}
		case commandComplete:
			c.answered()
			command := string(tag[:len(tag)-1])
			return pgconn.NewCommandTag(command).RowsAffected(), c.checkCommand(command)
		case emptyQuery:
			c.answered()
			return 0, errors.New("the statement is empty: send exactly one SQL statement")
		case copyIn, copyOut:
			return 0, errors.New("COPY to or from the client is not supported: use SELECT or INSERT instead")
		}
	}
}

// splitRow appends the values in the body of a DataRow message to row.
func splitRow(row [][]byte, body []byte) [][]byte {
	for body = body[2:]; len(body) > 0; {
		size := int32(binary.BigEndian.Uint32(body))
		body = body[4:]
		if size < 0 {
			row = append(row, nil)
			continue
		}
		row, body = append(row, body[:size:size]), body[size:]
	}
	return row
}

// ReserveArgs charges the call, until it ends, for binding arguments of a size that its request does not account for.
func (c *Conn) ReserveArgs(size int) error {
	const copies = 3 // One in the message, and two while the send buffer grows.
	return c.lease.Reserve(copies * size)
}
