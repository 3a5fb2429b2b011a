package dbt

import (
	"cmp"
	"fmt"
	"slices"

	"mcp_endpoint/gosrc/fault"
)

// model is a semantic model on its way to a spec.
type model struct {
	semanticModel
	table *table
	spec  object
	// elements are the entities and dimensions that were translated, each with its final SQL in Expr.
	elements map[string]element
	// members are the names that dimensions and measures have taken.
	members map[string]bool
	// joins lead to one row of another model.
	joins []join
}

func (t *translator) addModels(sources []semanticModel) {
	taken := map[string]bool{}
	for _, source := range sources {
		err := claimModelName(source.Name, taken)
		t.leaveOut("model", source.Name, err)
		if err == nil {
			t.models = append(t.models, t.newModel(source))
		}
	}
	t.addRelationships()
	for _, m := range t.models {
		for _, source := range m.Measures {
			added, err := m.addMeasure(source)
			t.leaveOut("measure", m.Name+"."+source.Name, err)
			t.measures[source.Name] = added
		}
	}
}

func (t *translator) newModel(source semanticModel) *model {
	m := &model{semanticModel: source, table: t.tableOf(source.Relation), elements: map[string]element{}, members: map[string]bool{}}
	m.spec = definition("name", m.Name).with("source", m.Relation.sql()).with("description", cmp.Or(m.Description, m.table.description))
	// Each model has its own column for an entity. Through the entity's table, keys without a match would merge into null.
	for _, e := range slices.Concat(m.Entities, m.Dimensions) {
		t.leaveOut("dimension", m.Name+"."+e.Name, m.addDimension(e))
	}
	if m.elements[m.Defaults.Time].Type == "time" {
		m.spec["default_time"] = m.Defaults.Time
	}
	if key := m.primaryKey(); !slices.Contains(key, "") {
		m.spec["primary_key"] = key
	}
	return m
}

func (m *model) addDimension(e element) error {
	if err := cmp.Or(checkName(e.Name), checkSQL(e.Expr)); err != nil {
		return err
	} else if m.members[e.Name] {
		return fault.New("its name is taken")
	}
	e.Expr = memberSQL(e.Name, e.Expr)
	spec := object{"name": e.Name}.with("description", cmp.Or(e.Description, m.table.columns[columnOf(e.Expr)].Description))
	if e.Type == "time" {
		if err := checkGrain(e.Params.Grain, dbtGrains); err != nil {
			return err
		}
		e.Expr = truncated(e.Expr, e.Params.Grain)
		if at := slices.Index(grains, e.Params.Grain); at > slices.Index(grains, "day") {
			spec["grains"] = grains[at:]
		}
	}
	m.spec.add("dimensions", spec.with("expr", e.Expr))
	m.elements[e.Name], m.members[e.Name] = e, true
	return nil
}

// primaryKey has "" for a part that is no column. A primary entity is unique only within a partition.
func (m *model) primaryKey() []string {
	key := []string{m.table.key()}
	for _, e := range slices.Concat(m.Entities, m.Dimensions) {
		if name := columnOf(memberSQL(e.Name, e.Expr)); e.Type == "primary" {
			key[0] = cmp.Or(name, key[0])
		} else if e.IsPartition {
			key = append(key, name)
		}
	}
	return key
}

func (m *model) addMeasure(source measure) (*operand, error) {
	time := cmp.Or(source.Time, m.Defaults.Time)
	spec, err := aggregate(source)
	switch err = cmp.Or(checkName(source.Name), checkSQL(source.Expr), err); {
	case err != nil:
		return nil, err
	case m.elements[time].Type != "time":
		return nil, fault.New("it has no time dimension %q", time)
	case time != m.Defaults.Time && slices.ContainsFunc(m.joins, func(j join) bool { return j.to.validity() != nil }):
		return nil, fault.New("its model joins rows that are valid for a period, and can do so only by its default time")
	case time != m.Defaults.Time:
		spec["time"] = time
	}
	if by := source.NonAdditive; by != nil {
		snapshot := object{"time": by.Name, "pick": "first"}
		if by.Choice == "max" {
			snapshot["pick"] = "last"
		}
		for _, name := range append([]string{by.Name}, by.Per...) {
			if m.elements[name].Name == "" {
				return nil, fault.New("it has no dimension %q", name)
			}
		}
		for _, name := range by.Per {
			snapshot.add("per", name)
			// dbt joins on these, which drops the nulls.
			spec.add("filters", bracketed(m.elements[name].Expr)+" IS NOT NULL")
		}
		spec["snapshot"] = snapshot
	}
	name := freeName(source.Name, m.members)
	m.spec.add("measures", spec.with("name", name).with("description", source.Description))
	_, isCustom := spec["agg"].(object)
	return &operand{
		member: m.Name + "." + name, facts: []fact{{m, time}},
		lacksWindows: isCustom || source.NonAdditive != nil,
		emptyIsZero:  slices.Contains([]any{"sum", "count", "count_distinct"}, spec["agg"]),
	}, nil
}

func aggregate(source measure) (object, error) {
	sql, params := memberSQL(source.Name, source.Expr), source.Params
	switch source.Agg {
	case "sum", "count", "count_distinct", "min", "max":
		return object{"agg": source.Agg, "expr": sql}, nil
	case "average":
		return object{"agg": "avg", "expr": sql}, nil
	case "sum_boolean":
		return object{"agg": "sum", "expr": "CASE WHEN " + sql + " THEN 1 ELSE 0 END"}, nil
	case "median":
		params.Percentile = 0.5
	case "percentile":
	default:
		return nil, fault.New("the aggregation %q is not supported", source.Agg)
	}
	function := "percentile_cont"
	if params.Approximate {
		return nil, fault.New("Postgres has no approximate percentile")
	} else if params.Discrete {
		function = "percentile_disc"
	}
	return object{"agg": object{"custom": object{"sql": fmt.Sprintf("%s(%v) WITHIN GROUP (ORDER BY %s)", function, params.Percentile, sql)}}}, nil
}
