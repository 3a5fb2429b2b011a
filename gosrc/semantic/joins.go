package semantic

import "fmt"

// route is the planned way from a model with measures to one with a dimension or filter.
func (c *compiler) route(root, target *Model) route { return c.routes[[2]*Model{root, target}] }

// reach joins a dimension to a source, and returns it as that source writes it.
func (c *compiler) reach(root *source, m member) (subject, error) {
	m, err := m.in(root.fact)
	if err != nil {
		return subject{}, err
	}
	return c.subjectIn(root, c.follow(root, c.route(root.model, m.model), false), m)
}

func (c *compiler) subjectIn(ancestor, at *source, m member) (subject, error) {
	if c.rollup != nil {
		return c.rollup.subject(m)
	}
	sql, err := c.dimensionIn(ancestor, at, m.dimension)
	return subject{sql: sql, sqlType: m.dimension.SQLType, grain: m.grain, operators: m.dimension.Operators}, err
}

// applyFilters must come after the dimensions have been joined, so that a model which only a filter needs can be a semi-join.
func (c *compiler) applyFilters(root *source, required []alternatives) error {
	var plain []filter
	for _, either := range required {
		if len(either) == 1 && either[0][0].Related == "" {
			plain = append(plain, either[0][0])
			continue
		}
		sql, err := either.sql(func(f filter) (string, error) { return c.testFrom(root, f) })
		if err != nil {
			return err
		}
		root.where = append(root.where, sql)
	}
	for _, f := range plain {
		if !f.keepsNull() {
			c.follow(root, c.route(root.model, f.model), true)
		}
	}
	for _, f := range plain {
		at := c.follow(root, c.route(root.model, f.model), false)
		// A filter that keeps nulls must also see the rows that a left join finds no match for.
		matched := at
		for matched.join == leftJoin {
			matched = matched.parent
		}
		sql, err := c.testIn(matched, at, f)
		if err != nil {
			return err
		}
		matched.where = append(matched.where, sql)
	}
	for _, f := range filtersIn(required...) {
		c.noteUnmatched(root, f)
	}
	return nil
}

// testFrom returns a filter's condition as the root writes it.
func (c *compiler) testFrom(root *source, f filter) (string, error) {
	way := c.route(root.model, f.model)
	if f.Related == "" || len(way) == 0 {
		sql, err := c.testIn(root, c.follow(root, way, false), f)
		if f.Related == "none" {
			sql = "(" + sql + ") IS NOT TRUE"
		}
		return sql, err
	}
	first := c.beyond(root, way[0])
	end := c.follow(first, way[1:], true)
	sql, err := c.testIn(end, end, f)
	end.where = append(end.where, sql)
	if f.Related == "none" {
		return "NOT " + first.exists(), err
	}
	return first.exists(), err
}

func (c *compiler) testIn(ancestor, at *source, f filter) (string, error) {
	m, err := f.in(at.fact)
	if err != nil {
		return "", err
	}
	tested, err := c.subjectIn(ancestor, at, m)
	if err != nil {
		return "", err
	}
	return c.test(f, tested)
}

// noteUnmatched warns of a filter that lets in rows for having no related row at all.
func (c *compiler) noteUnmatched(at *source, f filter) {
	if f.Related != "" || !f.keepsNull() {
		return
	}
	root := at.model
	for _, next := range c.route(root, f.model) {
		at = at.child(next.link)
		if at.join == leftJoin && next.fansOut() {
			notice := fmt.Sprintf("the filter on '%s' also keeps rows of '%s' that have no row in '%s'. "+
				`Give it "related": "some" to need a matching row, or "none" to rule one out`, f.Member, root.Name, at.model.Name)
			c.notices = including(c.notices, notice)
			return
		}
	}
}
