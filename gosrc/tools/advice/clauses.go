package advice

import (
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/sqltext"
)

var (
	//go:embed selectable.sql
	selectableSQL string
	//go:embed joins.sql
	joinsSQL string

	quotedColumn = regexp.MustCompile(`"([^"]+\.([^"]+))"`)
)

// grantHint is for a role that may select only some columns. Postgres names just the table.
func (f failure) grantHint() string {
	if f.Statement == "" { // The error is that of the EXPLAIN around it.
		f.Statement = f.call.Args.SQL()
	}
	word, _ := sqltext.Keyword(f.Statement)
	if word != "SELECT" && word != "TABLE" && !strings.Contains(f.Statement, "*") {
		return ""
	}
	var columns []string
	f.lookUp(&columns, selectableSQL, f.Message)
	if columns == nil {
		return ""
	}
	return "Your role may select only some of its columns. In place of * or any other, name these: " + lists.JoinSome(columns, 4*maxListBytes) + "."
}

func (f failure) groupingHint() string {
	quoted := quotedColumn.FindStringSubmatch(f.Message)
	if quoted == nil {
		return ""
	}
	column := quoted[1] // One that a * stands for is not in the statement.
	if typed := f.culprit(); typed != nil && folded(typed)[len(typed)-1] == quoted[2] {
		column = strings.Join(typed, ".")
	}
	return fmt.Sprintf("Add %[1]s to GROUP BY, or aggregate it, as in max(%[1]s). Do so for every column that is not in an aggregate.", column)
}

// joinHint is for a qualifier that nothing in FROM goes by.
func (f failure) joinHint() string {
	wanted := f.culprit()
	if len(wanted) < 2 {
		return ""
	}
	qualifier, tables := wanted[len(wanted)-2], f.tables()
	var lacking struct {
		Name, Other string
		Own, Others []string
	}
	f.lookUp(&lacking, joinsSQL, sqltext.FoldName(qualifier))
	var equalities []string
	if i := slices.IndexFunc(tables, func(t table) bool { return t.Name == lacking.Other }); i >= 0 {
		for k, column := range lacking.Own {
			equalities = append(equalities, qualifier+"."+column+" = "+tables[i].qualifier()+"."+lacking.Others[k])
		}
		return "Add to FROM: JOIN " + lacking.Name + " ON " + strings.Join(equalities, " AND ") + "."
	}
	switch {
	case lacking.Name != "":
		return "Add " + lacking.Name + " to FROM, with a JOIN and its condition if there are other tables."
	case tables != nil:
		return "The tables in this statement go by " + strings.Join(lists.Map(tables, table.qualifier), ", ") + "."
	}
	return ""
}
