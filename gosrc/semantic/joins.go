package semantic

import (
	"fmt"
	"slices"
)

// node is a model in the tree of joins that grows from the model being aggregated.
type node struct {
	model    *Model
	link     *link
	children []*node
	filters  []string
	// grouped says that a dimension comes from this model or one below it.
	// mustMatch says that a filter here or below fails for a row that has no match.
	grouped, mustMatch bool
}

// joinTree has only the models on the way to the request's dimensions and filters.
func (c *compiler) joinTree(ways routes) (*node, error) {
	root := &node{model: ways.root}
	for _, dimension := range c.dimensions {
		path, err := root.grow(ways, dimension.model)
		if err != nil {
			return nil, err
		}
		for _, n := range path {
			n.grouped = true
		}
	}
	for _, filter := range c.rowFilters {
		path, err := root.grow(ways, filter.model)
		if err != nil {
			return nil, err
		}
		for _, n := range path {
			n.mustMatch = n.mustMatch || !filter.keepsNull
		}
		end := path[len(path)-1]
		end.filters = append(end.filters, filter.sql)
	}
	return root, nil
}

// grow returns the nodes from the root n to the model, adding those that are missing.
func (n *node) grow(ways routes, model *Model) ([]*node, error) {
	if model == n.model {
		return []*node{n}, nil
	}
	link, err := ways.linkTo(model)
	if err != nil {
		return nil, err
	}
	path, err := n.grow(ways, link.other(model))
	if err != nil {
		return nil, err
	}
	parent := path[len(path)-1]
	i := slices.IndexFunc(parent.children, func(child *node) bool { return child.model == model })
	if i < 0 {
		i, parent.children = len(parent.children), append(parent.children, &node{model: model, link: link})
	}
	return append(path, parent.children[i]), nil
}

// joins is a FROM clause with its conditions.
type joins struct {
	from  string
	where []string
	// repeatedBy is a model whose rows may repeat those of the first.
	repeatedBy *Model
}

func (j joins) String() string { return "FROM " + j.from + clause(" WHERE ", j.where, " AND ") }

func (c *compiler) joinsFrom(root *node) joins {
	joined := joins{from: c.source(root.model).name}
	c.joinChildren(&joined, root)
	return joined
}

func (c *compiler) joinChildren(joined *joins, parent *node) {
	joined.where = append(joined.where, parent.filters...)
	for _, child := range parent.children {
		on := child.link.condition(func(model *Model, column string) string { return c.source(model).column(column) })
		fansOut := child.link.fansOutTo(child.model)
		if fansOut && child.mustMatch && !child.grouped {
			// Only a filter needs these rows, and a semi-join repeats nothing.
			inner := c.joinsFrom(child)
			inner.where = append([]string{on}, inner.where...)
			joined.where = append(joined.where, fmt.Sprintf("EXISTS (SELECT %s)", inner))
			continue
		}
		if fansOut {
			joined.repeatedBy = child.model
		}
		joined.from += fmt.Sprintf(" LEFT JOIN %s ON %s", c.source(child.model).name, on)
		c.joinChildren(joined, child)
	}
}
