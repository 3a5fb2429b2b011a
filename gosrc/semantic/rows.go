package semantic

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/lists"
)

// branchRows is what a branch aggregates: its root source, or a subquery of that. The subquery shows a custom
// aggregate its table's columns under their own names, and has each row once for each group that it belongs to.
type branchRows struct {
	root     *source
	subquery *selectList
	distinct string
	// only is a condition that has a window function, and so needs the subquery too.
	only string
}

func (r *branchRows) prepare(b *branch, dimensions []string) error {
	var key []string
	if i := slices.IndexFunc(b.aggregates, aggregate.mindsRepeats); i >= 0 && r.root.repeatedBy() != nil {
		if len(b.model.PrimaryKey) == 0 {
			joined := r.root.repeatedBy().Name
			return fault.New("the join to '%s' repeats rows of '%[2]s', which has no primary key to count each once in '%[2]s.%s'",
				joined, b.model.Name, b.aggregates[i].measure.Name).
				WithHint("Leave out the members of '%s', or have a member of aidb_admins give the model a primary_key.", joined)
		}
		key, r.distinct = lists.Map(b.model.PrimaryKey, r.root.column), "DISTINCT "
	}
	if key == nil && r.only == "" && !slices.ContainsFunc(b.aggregates, func(a aggregate) bool { return a.agg == "custom" }) {
		return nil
	}
	r.subquery = newSelectList()
	for _, a := range b.aggregates {
		for _, column := range a.measure.Columns {
			r.subquery.addAs(r.root.column(column), column)
		}
		if key != nil && a.agg == "custom" {
			// DISTINCT can hash and DISTINCT ON cannot, but these columns may have no equality.
			r.distinct = "DISTINCT ON (" + strings.Join(slices.Concat(key, dimensions), ", ") + ") "
		}
	}
	for _, column := range key {
		r.read(column)
	}
	return nil
}

// read returns how the aggregates write a value of the root source.
func (r *branchRows) read(value string) string {
	if r.subquery == nil {
		return value
	}
	return r.root.model.Alias + "." + r.subquery.add(value, "value "+strconv.Itoa(len(r.subquery.items)+1))
}

func (r *branchRows) String() string {
	if r.subquery == nil {
		return r.root.name
	}
	where := ""
	if r.only != "" {
		where = " WHERE " + r.read(r.only)
	}
	return fmt.Sprintf("(SELECT %s%s FROM %s) AS %s%s", r.distinct, r.subquery, r.root.name, r.root.model.Alias, where)
}

// rowsIn joins and filters what a branch aggregates. It also returns the dimensions, as the root source's reader writes them.
func (c *compiler) rowsIn(b *branch) (rows *branchRows, dimensions []string, err error) {
	root := c.newSource(b.model)
	root.fact = b.fact
	var periods []string
	for _, i := range c.groupedBy(b.grouping) {
		m, isAxis := c.dimensions[i], c.axis != nil && i == c.axis.position
		if isAxis {
			m = c.axis.member
		}
		value, err := c.reach(root, m)
		if err != nil {
			return nil, nil, err
		}
		if !value.canGroup() {
			return nil, nil, errNotStored
		}
		if isAxis && b.allTime {
			root.where = append(root.where, "isfinite("+value.sql+")")
		}
		group := c.truncated(root.export(value.sql, m.name), value.sqlType, value.grainToCut())
		dimensions = append(dimensions, group)
		if m.isTime() {
			periods = append(periods, group)
		}
	}
	if err := c.applyFilters(root, c.filtersOf(b)); err != nil {
		return nil, nil, err
	}
	for _, condition := range b.only {
		sql, err := c.resolved(root, condition)
		if err != nil {
			return nil, nil, err
		}
		root.where = append(root.where, bracketed(sql))
	}
	rows = &branchRows{root: root}
	if b.aggregates != nil {
		c.aggregated = append(c.aggregated, rows)
	}
	if b.snapshot != nil {
		rows.only, err = c.inSnapshot(root, b.snapshot, periods)
	}
	return rows, dimensions, cmp.Or(err, rows.prepare(b, dimensions))
}

// inSnapshot is the condition that a row is at the time which the snapshot picks for its period and key.
func (c *compiler) inSnapshot(root *source, snapshot *Snapshot, periods []string) (string, error) {
	if c.rollup != nil {
		return "", errNotStored
	}
	values, err := lists.TryMap(append([]string{snapshot.Time}, snapshot.Per...), func(name string) (string, error) {
		sql, err := c.resolved(root, root.model.dimension(name).SQL)
		return root.export(sql, root.hint(name)), err
	})
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s = %s(%[1]s) OVER (%[3]s)", values[0], pickers[cmp.Or(snapshot.Pick, "last")],
		clause("PARTITION BY ", append(periods, values[1:]...), ", ")), nil
}
