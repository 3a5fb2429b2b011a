package changes

import (
	"fmt"
	"strings"
)

// maxNamed is how many tables a sentence names. It gives totals for the others.
const maxNamed = 10

// String completes "the call would", as in "delete 300 rows of shop.lines and 100 of shop.orders".
func (s *Summary) String() string {
	named := s.Tables[:min(len(s.Tables), maxNamed)]
	var clauses []string
	add := func(verb string, object func(table Table, first bool) string) {
		var objects []string
		for _, table := range named {
			if text := object(table, objects == nil); text != "" {
				objects = append(objects, text)
			}
		}
		if objects != nil {
			clauses = append(clauses, verb+" "+joinWithAnd(objects))
		}
	}
	add("drop", uncountedFor(Dropped))
	add("truncate or rewrite", uncountedFor(Replaced))
	add("change any number of rows of foreign table", uncountedFor(Foreign))
	add("change any number of rows of distributed table", uncountedFor(Distributed))
	add("delete", countOf(func(table Table) int64 { return table.Deleted }, "of"))
	add("update", countOf(func(table Table) int64 { return table.Updated }, "of"))
	add("insert", countOf(func(table Table) int64 { return table.Inserted }, "into"))

	switch others := (Summary{Tables: s.Tables[len(named):]}); {
	case others.HasUncounted():
		clauses = append(clauses, "change any number of rows in "+plural(int64(len(others.Tables)), "more table"))
	case len(others.Tables) > 0:
		clauses = append(clauses, "change "+plural(others.Rows(), "row")+" in "+plural(int64(len(others.Tables)), "more table"))
	}
	if s.SchemaChanged {
		clauses = append(clauses, "change the system catalogs (definitions, grants or roles)")
	}
	if clauses == nil {
		return "change nothing"
	}
	return strings.Join(clauses, ", and ")
}

func uncountedFor(reason Reason) func(Table, bool) string {
	return func(table Table, _ bool) string {
		if table.Uncounted != reason {
			return ""
		}
		return table.Name
	}
}

func countOf(rows func(Table) int64, preposition string) func(Table, bool) string {
	return func(table Table, first bool) string {
		switch {
		case rows(table) == 0:
			return ""
		case first:
			return fmt.Sprintf("%s %s %s", plural(rows(table), "row"), preposition, table.Name)
		}
		return fmt.Sprintf("%d %s %s", rows(table), preposition, table.Name)
	}
}

func plural(count int64, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}

func joinWithAnd(items []string) string {
	last := len(items) - 1
	if last == 0 {
		return items[0]
	}
	return strings.Join(items[:last], ", ") + " and " + items[last]
}
