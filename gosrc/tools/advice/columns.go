package advice

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/nearest"
	"mcp_endpoint/gosrc/sqltext"
)

const (
	nearestCount = 3
	// maxAliases bounds the work for a table that a statement joins over and over.
	maxAliases = 20
	// maxAliasSize bounds an alias as typed, since a hint repeats it for each column.
	maxAliasSize = 2 * sqltext.MaxNameSize
)

var (
	//go:embed columns.sql
	columnsSQL string
	//go:embed hidden.sql
	hiddenSQL string
)

var (
	// Tables and their aliases stand between a word of beforeTables and one of afterTables.
	beforeTables = strings.Fields("from join update into using")
	afterTables  = strings.Fields(`( ) cross default except fetch for full group having inner intersect left limit natural offset
		on order overriding returning right select set table tablesample union values when where window with`)
)

// table is one that the statement names, with the columns that the caller sees.
type table struct {
	Name, Bare      string
	Columns, Quoted []string
	// aliases are what the statement calls it, as typed.
	aliases []string
}

func (f failure) tables() (tables []table) {
	f.lookUp(&tables, columnsSQL)
	last, amongTables := "", false
	for _, token := range sqltext.Scan(f.Statement) {
		switch word := sqltext.LowerASCII(token); {
		case word == "as":
			continue
		case slices.Contains(beforeTables, word), slices.Contains(afterTables, word):
			amongTables = slices.Contains(beforeTables, word)
		case amongTables && sqltext.IsName(token) && len(token) <= maxAliasSize:
			for i := range tables {
				if tables[i].Bare == last && len(tables[i].aliases) < maxAliases {
					tables[i].aliases = append(tables[i].aliases, token)
				}
			}
		}
		last = sqltext.FoldName(token)
	}
	return tables
}

// isMeantBy reports whether a qualifier, as typed, means the table.
func (t table) isMeantBy(qualifier string) bool {
	name := sqltext.FoldName(qualifier)
	return slices.Contains(folded(t.aliases), name) || t.aliases == nil && t.Bare == name
}

// qualifier is one name that the statement can qualify its columns with.
func (t table) qualifier() string {
	if t.aliases != nil {
		return t.aliases[0]
	}
	return t.Name
}

// references are the ways to write a column in the statement. A table that has an alias cannot go by its name.
func (t table) references(column int) (references []string) {
	for _, alias := range t.aliases {
		references = append(references, alias+"."+t.Quoted[column])
	}
	if references == nil {
		return []string{t.Name + "." + t.Quoted[column]}
	}
	return slices.Compact(references)
}

// hintsAtHiddenColumn is needed because Postgres suggests the nearest column before it checks any privilege.
func (f failure) hintsAtHiddenColumn() (hidden bool) {
	if f.Code == undefinedColumn && f.Hint != "" {
		f.lookUp(&hidden, hiddenSQL, f.Hint)
	}
	return hidden
}

func (f failure) columnHint() string {
	wanted := f.culprit()
	if wanted == nil {
		return ""
	}
	if len(wanted) > 1 && f.Routine == "transformUpdateTargetList" && f.Hint == "" {
		return "In SET, write the column without its table."
	}
	typed := wanted[len(wanted)-1]
	name := sqltext.FoldName(typed)
	tables := f.tables()
	if len(wanted) > 1 {
		if i := slices.IndexFunc(tables, func(t table) bool { return t.isMeantBy(wanted[len(wanted)-2]) }); i >= 0 {
			tables = tables[i : i+1]
			if tables[0].aliases != nil {
				tables[0].aliases = wanted[len(wanted)-2 : len(wanted)-1]
			}
		}
	}

	var similar, holdings []string
	references := map[string][]string{}
	for _, table := range tables {
		for i, column := range table.Columns {
			if column != name && strings.EqualFold(column, name) {
				// Postgres's own hint, if it has one, does not show the quotes.
				return "Letter case counts in this name. Write it as " + table.Quoted[i] + "."
			}
			if nearest.Close(name, column) {
				similar, references[column] = append(similar, column), append(references[column], table.references(i)...)
			}
		}
		holdings = append(holdings, table.Name+" has "+lists.JoinSome(table.Quoted, maxListBytes/min(len(tables), 3))+".")
	}
	var hint string
	switch {
	case len(wanted) == 1 && f.namesOutput(name):
		hint = "A name given with AS cannot be used here. Repeat its expression, or select from a subquery."
	case len(wanted) == 1 && typed[0] == '"' && similar == nil:
		hint = fmt.Sprintf("If it is text, put it in single quotes: '%.70s'.", strings.ReplaceAll(name, "'", "''"))
	case similar != nil && f.Hint == "":
		var names []string
		for _, column := range nearest.Names(name, similar, nearestCount) {
			names = append(names, references[column]...)
		}
		hint = "The nearest columns are " + strings.Join(names[:min(len(names), nearestCount)], ", ") + "."
	}
	if f.Hint != "" {
		return hint
	}
	return sentences(append([]string{hint}, holdings...)...)
}

// namesOutput reports whether the statement has given the name with AS before the place of the error.
func (f failure) namesOutput(name string) bool {
	var keyword, given string
	for _, token := range sqltext.Scan(f.Statement[:max(0, f.offset())]) {
		// What a bracket follows is a type, as in CAST(x AS date).
		if strings.EqualFold(keyword, "as") && sqltext.FoldName(given) == name && token != ")" && token != "(" {
			return true
		}
		keyword, given = given, token
	}
	return false
}

func (f failure) ambiguityHint() string {
	wanted := f.culprit()
	if len(wanted) != 1 {
		return ""
	}
	var references []string
	for _, table := range f.tables() {
		if i := slices.Index(table.Columns, sqltext.FoldName(wanted[0])); i >= 0 {
			references = append(references, table.references(i)...)
		}
	}
	if references == nil {
		return ""
	}
	return "Write one of " + lists.JoinSome(references, maxListBytes) + "."
}
