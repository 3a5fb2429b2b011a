package tools

import (
	"fmt"

	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/pgjson"
)

const (
	defaultMaxRows = 1000
	// tableEndSize is room for what follows the rows, so that the whole reply stays within the cap.
	tableEndSize = 256
)

// The optional parameters of every tool that answers with a Table.
var (
	MaxRowsParam = Param{Name: "max_rows", Kind: Integer, Description: "Default 1000"}
	QueryIDParam = Param{Name: "query_id", Kind: String, Description: "Your name for this run, for cancel_query"}
)

// Table is a query whose result is {columns, types, rows, row_count, truncated}.
type Table struct {
	SQL  string
	Args []any
	// Columns replaces the statement's own column names, which Postgres cuts at 63 bytes.
	Columns []string
	// MaxRows, if set, is one more bound beside the max_rows argument and the cap.
	MaxRows int
	// Keys are more members of the reply, as JSON without the braces.
	Keys string
}

// AllowCancelQuery lets cancel_query reach this call by its query_id argument, until the returned function is called.
func (c *Call) AllowCancelQuery() (done func()) {
	if !c.Args.Has(QueryIDParam.Name) {
		return func() {}
	}
	return c.Queries.Add(c.QueryKey(c.Args.String(QueryIDParam.Name)), c.Cancel)
}

// WriteTable runs the query and makes its rows the result. At a cap it stops the statement and says so.
func (c *Call) WriteTable(table Table) error {
	maxRows, err := c.Args.Positive(MaxRowsParam.Name, defaultMaxRows)
	if err != nil {
		return err
	}
	maxRows = min(maxRows, c.Limits.MaxRows)
	if table.MaxRows > 0 {
		maxRows = min(maxRows, table.MaxRows)
	}
	statement, err := c.Conn.Describe(table.SQL)
	if err != nil {
		return err
	}
	if _, err := c.Out.Write(tableStart(statement.Columns, table.Columns, table.Keys)); err != nil {
		return err
	}
	layout := pg.Layout{MaxRows: maxRows, MaxBytes: c.Limits.MaxResultBytes - c.Out.Len() - tableEndSize, Last: true}
	outcome, err := statement.Run(c.Out, layout, table.Args...)
	if err != nil {
		return err
	}
	c.Rows = int64(outcome.Rows)

	end := fmt.Sprintf(`,"row_count":%d,"truncated":%t`, outcome.Rows, outcome.Exceeded != pg.NoCap)
	switch {
	case statement.Columns == nil:
		end = "[]" + end
	case outcome.Exceeded == pg.RowCap:
		end += `,"hint":"More rows exist and were not counted. Filter, aggregate, or count them first."`
	case outcome.Exceeded == pg.ByteCap:
		end += `,"hint":"The next row would pass the size cap. Select fewer or shorter columns."`
	}
	_, err = c.Out.Write([]byte(end + "}"))
	return err
}

func tableStart(columns []pg.Column, names []string, keys string) []byte {
	var nameList, typeList []byte
	for i, column := range columns {
		if i > 0 {
			nameList, typeList = append(nameList, ','), append(typeList, ',')
		}
		if names != nil {
			column.Name = names[i]
		}
		nameList, typeList = pgjson.AppendString(nameList, column.Name), pgjson.AppendString(typeList, column.Codec.Name)
	}
	if keys != "" {
		keys += ","
	}
	return fmt.Appendf(nil, `{"columns":[%s],"types":[%s],%s"rows":`, nameList, typeList, keys)
}
