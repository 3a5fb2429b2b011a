package dbt

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/specfile"
	"mcp_endpoint/gosrc/sqltext"
)

// table is what dbt's descriptions and tests say about a relation. Its columns are named as Postgres stores them.
type table struct {
	relation
	name, description string
	columns           map[string]column
	unique, notNull   []string
	references        []reference
	examples          []string
}

// reference is a relationships test. Its target is nil if dbt does not build that.
type reference struct {
	column, field string
	target        *table
}

// tableOf returns the table at a relation, which is empty at first.
func (t *translator) tableOf(at relation) *table {
	if t.tableAt[at] == nil {
		t.tableAt[at] = &table{relation: at, columns: map[string]column{}}
		t.tables = append(t.tables, t.tableAt[at])
	}
	return t.tableAt[at]
}

func (t *translator) addTables(nodes map[string]*node) {
	ids, byID := slices.Sorted(maps.Keys(nodes)), map[string]*table{}
	for _, id := range ids {
		n := nodes[id]
		if !slices.Contains([]string{"model", "seed", "snapshot"}, n.ResourceType) || n.Config.Materialized == "ephemeral" || n.Config.Enabled == false {
			continue
		}
		added := t.tableOf(relation{n.Schema, cmp.Or(n.Alias, n.Name)})
		byID[id], added.name, added.description = added, n.Name, strings.TrimSpace(n.Description)
		if n.Version != nil {
			added.name += memberName(fmt.Sprint("_v", n.Version))
		}
		for name, c := range n.Columns {
			if !c.Quote {
				name = cmp.Or(columnOf(name), name)
			}
			c.Description = strings.TrimSpace(c.Description)
			added.columns[name] = c
		}
	}
	for _, id := range ids {
		n := nodes[id]
		// A test of the whole model has its column among the arguments. One with a condition says nothing about the other rows.
		argument, _ := n.Test.Kwargs.Column.(string)
		name := columnOf(cmp.Or(n.ColumnName, argument))
		if byID[n.AttachedNode] != nil && name != "" && n.Test.Namespace == "" && n.Config.Where == nil && n.Config.Enabled != false {
			byID[n.AttachedNode].addTest(name, n, byID)
		}
	}
}

func (b *table) addTest(name string, test *node, byID map[string]*table) {
	tested := b.columns[name]
	switch test.Test.Name {
	case "unique":
		b.unique = append(b.unique, name)
	case "not_null":
		b.notNull = append(b.notNull, name)
	case "accepted_values":
		var values []json.RawMessage
		err := json.Unmarshal(test.Test.Kwargs.Values, &values)
		if err == nil { // They may also be a template.
			tested.Description = strings.TrimSpace(tested.Description + "\nOne of: " + strings.Join(lists.Map(values, plainText), ", ") + ".")
		}
	case "relationships":
		target := b
		for _, id := range test.DependsOn.Nodes {
			if id != test.AttachedNode {
				target = byID[id]
			}
		}
		b.references = append(b.references, reference{name, columnOf(plainText(test.Test.Kwargs.Field)), target})
	}
	b.columns[name] = tested
}

// plainText is a JSON value without the quotes of a string.
func plainText(value json.RawMessage) string {
	text := string(value)
	_ = json.Unmarshal(value, &text)
	return text
}

// key is a column that is tested to be unique, and if possible never null.
func (b *table) key() string {
	for _, name := range b.unique {
		if slices.Contains(b.notNull, name) {
			return name
		}
	}
	return cmp.Or(b.unique...)
}

func (t *translator) emitNotes() {
	for _, b := range t.tables {
		note, columns := definition("relation", b.sql()).with("wiki", b.description), object{}
		for name, c := range b.columns {
			columns.with(name, c.Description)
		}
		if len(columns) > 0 {
			note["columns"] = columns
		}
		if b.examples != nil {
			note["examples"] = b.examples
		}
		if b.description != "" || len(columns) > 0 || b.examples != nil {
			t.emit(specfile.Note, note)
		}
	}
}

var notInName = regexp.MustCompile(`[^\pL\pN_]+`)

func memberName(column string) string {
	name := notInName.ReplaceAllString(column, "_")
	if checkName(name) != nil {
		return "_" + name
	}
	return name
}

// emitPlainModels gives a project without a semantic layer a model for each table that it describes, tests or refers to.
func (t *translator) emitPlainModels() {
	isTarget, isModel, taken := map[*table]bool{}, map[*table]bool{}, map[string]bool{}
	for _, b := range t.tables {
		for _, r := range b.references {
			isTarget[r.target] = true
		}
	}
	for _, b := range t.tables {
		if b.description != "" || len(b.columns) > 0 || isTarget[b] {
			err := claimModelName(b.name, taken)
			t.leaveOut("model", b.name, err)
			isModel[b] = err == nil
		}
	}
	for _, b := range t.tables {
		if isModel[b] {
			t.emit(specfile.Model, t.plainModel(b, isModel))
		}
	}
}

func (t *translator) plainModel(b *table, isModel map[*table]bool) object {
	spec, members, links := definition("name", b.name).with("source", b.sql()).with("description", b.description), map[string]bool{}, map[string]bool{}
	if b.key() != "" {
		spec.add("primary_key", b.key())
	}
	for _, name := range slices.Sorted(maps.Keys(b.columns)) {
		dimension := object{"name": freeName(memberName(name), members), "expr": sqltext.QuoteIdent(name)}
		spec.add("dimensions", dimension.with("description", b.columns[name].Description))
	}
	spec.add("measures", object{"name": freeName("count", members), "agg": "count"})
	for _, r := range b.references {
		if !isModel[r.target] || r.target == b || r.field == "" {
			t.leaveOut("relationship", b.name+"."+r.column, fault.New("it must lead to a column of another model"))
			continue
		}
		spec.add("relationships", object{
			"name": freeName(memberName(r.column), links), "kind": "many_to_one", "target": r.target.name,
			"on": fmt.Sprintf("this.%s = %s.%s", sqltext.QuoteIdent(r.column), quoteName(r.target.name), sqltext.QuoteIdent(r.field)),
		})
	}
	return spec
}

// freeName takes a name, with underscores added until it is new.
func freeName(name string, taken map[string]bool) string {
	for taken[name] {
		name += "_"
	}
	taken[name] = true
	return name
}

func claimModelName(name string, taken map[string]bool) error {
	if taken[name] || strings.EqualFold(name, "this") || name == metricTime {
		return fault.New("its name is taken")
	}
	taken[name] = true
	return checkName(name)
}
