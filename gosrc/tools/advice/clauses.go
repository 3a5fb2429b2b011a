package advice

import (
	"cmp"
	_ "embed"
	"fmt"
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
)

// grantHint is for a role that may select only some columns. Postgres names just the table.
func (f failure) grantHint() string {
	if f.Statement == "" { // The error is that of the EXPLAIN around it.
		f.Statement = f.call.Args.SQL()
	}
	word, _ := sqltext.Keyword(f.Statement)
	if word != "SELECT" && word != "WITH" && word != "TABLE" && !strings.Contains(f.Statement, "*") {
		return ""
	}
	var columns []string
	f.lookUp(&columns, selectableSQL, f.Message)
	if columns == nil {
		return ""
	}
	return "Your role may select only some of its columns. In place of * or any other, name these: " + lists.JoinSome(columns, 4*maxListBytes) + "."
}

// groupingHint names only a column that was typed. One that a * stands for may be hidden from the caller.
func (f failure) groupingHint() string {
	if !strings.Contains(f.Routine, "grouped_columns") {
		return ""
	}
	if typed := f.culprit(); typed != nil && strings.Contains(f.Message, "."+folded(typed)[len(typed)-1]+`"`) {
		return fmt.Sprintf("Add %[1]s to GROUP BY, or aggregate it, as in max(%[1]s). Do so for every column that is not in an aggregate.", strings.Join(typed, "."))
	}
	return "In place of *, name the columns that you need. Add each to GROUP BY, or aggregate it."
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
	}
	condition := strings.Join(equalities, " AND ")
	word, _ := sqltext.Keyword(f.Statement)
	switch clause := map[string]string{"UPDATE": "FROM", "DELETE": "USING"}[word]; {
	case lacking.Name != "" && clause != "":
		return "Before WHERE, add " + clause + " " + lacking.Name + ". In WHERE, also require " + cmp.Or(condition, "what joins it to the other rows") + "."
	case condition != "":
		return "Add to FROM: JOIN " + lacking.Name + " ON " + condition + "."
	case lacking.Name != "":
		return "Add " + lacking.Name + " to FROM, with a JOIN and its condition if there are other tables."
	case tables != nil:
		return "The tables in this statement go by " + strings.Join(lists.Map(tables, table.qualifier), ", ") + "."
	}
	return ""
}
