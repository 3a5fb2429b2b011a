package semantic

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/sqltext"
)

// This file makes the query test the keys that it relies on, unless an index proves them. A test has two steps.
// Usually the first finds that the key repeats nowhere, which is cheap. Only otherwise does the second look at the request's rows.

const repeatsHint = "Remove the duplicates or filter them out, or have a member of aidb_admins correct the model."

// fasterHashed matches the types of a key that is text, or has several columns which can all be hashed.
var fasterHashed = regexp.MustCompile(`^(text,|character varying,|((text|character varying|smallint|integer|bigint|numeric|uuid|date|timestamp[a-z ]+),){2,})$`)

// keyChecks returns the conditions that fail the query if a repeated key would make a figure wrong.
func (c *compiler) keyChecks() (checks []string) {
	for _, rows := range c.aggregated {
		if model := rows.root.model; rows.distinct != "" && !model.proves(model.PrimaryKey, true) {
			checks = append(checks, c.primaryKeyCheck(rows.root))
		}
		checks = append(checks, c.joinChecks(rows.root, rows.root)...)
	}
	return checks
}

// proves reports whether an index keeps two rows from having the same values in these columns. withNulls counts nulls as the same.
func (m *Model) proves(columns []string, withNulls bool) bool {
	names := lists.Map(columns, sqltext.FoldName)
	return slices.ContainsFunc(m.UniqueKeys, func(key UniqueKey) bool {
		return (key.NotNull || !withNulls) && lists.All(key.Columns, func(name string) bool { return slices.Contains(names, name) })
	})
}

func (c *compiler) primaryKeyCheck(root *source) string {
	key, own, asked := root.model.PrimaryKey, c.ownRows(root), newSelectList()
	on := lists.Map(key, func(column string) string {
		return fmt.Sprintf("ARRAY[asked.%s] = ARRAY[%s]", asked.add(root.column(column), "key"), own.column(column))
	})
	return c.refuseIf(matchesSeveral(root, asked, own, key, strings.Join(on, " AND ")),
		fault.New("the primary_key (%s) of semantic model '%s' repeats, so the join to '%s' cannot count each row once",
			strings.Join(key, ", "), root.model.Name, root.repeatedBy().Name).WithHint(repeatsHint))
}

// joinChecks covers the to-one joins beyond a source. A semi-join repeats nothing, whatever it matches.
func (c *compiler) joinChecks(root, at *source) (checks []string) {
	for _, child := range at.children {
		if child.join == semiJoin {
			continue
		}
		if key := child.link.keyOf(child.model); !child.link.fansOutTo(child.model) && !child.model.proves(key, false) {
			checks = append(checks, c.joinCheck(root, child, key))
		}
		checks = append(checks, c.joinChecks(root, child)...)
	}
	return checks
}

func (c *compiler) joinCheck(root, child *source, key []string) string {
	own, asked := c.ownRows(child), newSelectList()
	for _, column := range key {
		own.where = append(own.where, child.model.Alias+"."+column+" IS NOT NULL")
	}
	on := child.link.condition(func(model *Model, column string) string {
		if model == child.model {
			return own.column(column)
		}
		value := child.parent.column(column)
		for at := child.parent; at != root; at = at.parent {
			value = at.parent.export(value, child.parent.hint(column))
		}
		return "asked." + asked.add(value, "key")
	})
	return c.refuseIf(matchesSeveral(root, asked, own, key, on),
		fault.New("the key of relationship '%s' repeats: a row of '%s' matches several of '%s', and would count more than once",
			child.link.names[0], child.parent.model.Name, child.model.Name).WithHint(repeatsHint))
}

// ownRows returns a new source with the rows of another, before its joins and the conditions that need those.
func (c *compiler) ownRows(s *source) *source {
	own := c.newSource(s.model)
	own.where = slices.DeleteFunc(slices.Clone(s.where), func(condition string) bool {
		return slices.ContainsFunc(c.sources, func(other *source) bool { return strings.Contains(condition, other.name) })
	})
	return own
}

// matchesSeveral is the condition that a row of the root, which has the asked columns, matches several of own.
// It counts what it finds, because for EXISTS Postgres would pick a plan that is fast only if there is something to find.
func matchesSeveral(root *source, asked *selectList, own *source, key []string, on string) string {
	asked.addAs("row_number() OVER ()", "number")
	exact := fmt.Sprintf("(SELECT count(*) > count(DISTINCT asked.number) FROM (SELECT %s FROM %s) AS asked JOIN %s ON %s)", asked, root.name, own.name, on)
	if key == nil {
		return exact
	}
	// Sorting is several times faster than a GROUP BY that spills, unless it has to collate. Equal hashes only lead to the exact test.
	value, types := "("+strings.Join(lists.Map(key, own.column), ", ")+")", ""
	for _, column := range key {
		types += own.model.Types[sqltext.FoldName(column)] + ","
	}
	if fasterHashed.MatchString(types) {
		value = "hash_record_extended(ROW" + value + ", 0)"
	}
	return fmt.Sprintf("(SELECT count(*) > count(DISTINCT %s) FROM %s)\n  AND %s", value, own.name, exact)
}
