package materialize

import (
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/sqltext"
	"mcp_endpoint/gosrc/tools"
)

//go:embed losses.sql
var lossesSQL string

var (
	widerType    = map[string]string{"smallint": "integer", "integer": "bigint", "bigint": "numeric", "real": "double precision", "date": "timestamp without time zone"}
	typeModifier = regexp.MustCompile(`\([\d,]+\)`)
)

// holds reports whether every value of the narrow type has an equal in the wide one.
func holds(wide, narrow string) bool {
	return wide == "text" || wide == narrow || wide == typeModifier.ReplaceAllString(narrow, "") || widerType[narrow] != "" && holds(wide, widerType[narrow])
}

// reshape readies the old table for staged rows of another shape. If it cannot, and nothing would be lost, it drops the table.
func reshape(call *tools.Call, staged, old *table) (dropped bool, err error) {
	var losses, widenings, tooWide []string
	err = ownQuery(call, &losses, lossesSQL, old.Qualified, staged.Qualified)
	if err != nil {
		return false, err
	}
	fits, fromOrigins := slices.Equal(old.columnNames(), staged.columnNames()), slices.Concat(staged.columnNames(), old.Origin.Columns)
	for i, kept := range old.Columns {
		switch name := sqltext.QuoteIdent(kept.Name); {
		case !slices.Contains(fromOrigins, kept.Name):
			losses = append(losses, "column "+name)
		case !fits, kept == staged.Columns[i]:
		case holds(staged.Columns[i].Type, kept.Type):
			widenings = append(widenings, "ALTER "+name+" TYPE "+staged.Columns[i].Type)
		case holds(kept.Type, staged.Columns[i].Type):
			tooWide = append(tooWide, name+" "+kept.Type)
		default:
			fits = false
		}
	}

	switch {
	case losses == nil && (!fits || widenings == nil || tooWide != nil):
		call.Conn.Notice("NOTE: The columns changed, so the table was made anew.")
		_, err = call.Conn.Exec("DROP TABLE " + old.Qualified)
		return true, err
	case !fits:
		columns := lists.Map(staged.Columns, func(c column) string { return sqltext.QuoteIdent(c.Name) + " " + c.Type })
		return false, fault.New("the columns of %s would change to (%.500s), so it would be made anew and lose: %.500s",
			old.Qualified, strings.Join(columns, ", "), strings.Join(losses, "; ")).
			WithHint("Use another name, or ALTER TABLE to match. To give all that up, call drop_materialized first.")
	case tooWide != nil:
		call.Conn.Notice(fmt.Sprintf("NOTE: These columns keep a wider type than the new rows need: %.500s.", strings.Join(tooWide, ", ")))
	}
	if widenings != nil {
		_, err = call.Conn.Exec("ALTER TABLE " + old.Qualified + " " + strings.Join(widenings, ", "))
	}
	return false, err
}
