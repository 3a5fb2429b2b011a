package semantic

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mcp_endpoint/gosrc/sqltext"
)

// maxSources bounds the joins of a query. Expressions that name each other would add them without end.
const maxSources = 1000

// source is a model's rows, joined to the sources beyond it, as a WITH query. There its expressions see their own
// table and nothing else, even if a column has been dropped: every name that a source gives has a dot or a space in it.
// Postgres merges it into the one place that reads it, so it costs nothing.
type source struct {
	fact
	name    string
	columns *selectList
	where   []string

	// link leads here from another source, and on is its condition as that source writes it.
	link *link
	on   string
	// parent has this source among its children, and joins it as join says.
	parent   *source
	children []*source
	join     joinKind
	// unrestricted says that no required predicate applies here or beyond.
	unrestricted bool
}

type joinKind string

const (
	leftJoin  joinKind = "LEFT JOIN"
	innerJoin joinKind = "JOIN"
	// semiJoin only asks whether a row exists, and so repeats nothing.
	semiJoin joinKind = "EXISTS"
)

func (c *compiler) newSource(model *Model) *source {
	made := &source{fact: fact{model: model}, columns: newSelectList(), join: innerJoin}
	made.name = quoteName(stem(model.Name) + " " + strconv.Itoa(len(c.sources)+1))
	c.sources = append(c.sources, made)
	return made
}

// beyond returns a new source one step further, for a subquery.
func (c *compiler) beyond(from *source, next step) *source {
	made := c.newSource(next.to)
	made.link, made.unrestricted = next.link, from.unrestricted
	made.on = next.condition(func(model *Model, column string) string {
		if model == from.model {
			return model.Alias + "." + column
		}
		return made.column(column)
	})
	return made
}

// follow returns the source at the end of a route, and joins what is missing on the way.
// With mustMatch, rows that do not get there are left out.
func (c *compiler) follow(at *source, way route, mustMatch bool) *source {
	for _, next := range way {
		child := at.child(next.link)
		if child == nil {
			child = c.beyond(at, next)
			child.parent, child.join, at.children = at, leftJoin, append(at.children, child)
			if mustMatch && next.fansOut() {
				child.join = semiJoin
			}
		}
		if mustMatch && child.join == leftJoin {
			child.join = innerJoin
		}
		at = child
	}
	return at
}

func (s *source) child(by *link) *source {
	if i := slices.IndexFunc(s.children, func(child *source) bool { return by.is(child.link) }); i >= 0 {
		return s.children[i]
	}
	return nil
}

// exists is the condition, for the source before this one, that a row here matches.
func (s *source) exists() string {
	return fmt.Sprintf("EXISTS (SELECT FROM %s WHERE %s)", s.name, s.on)
}

// export makes an expression of this source a column, and returns how the source's reader writes that.
func (s *source) export(expression, hint string) string {
	return s.name + "." + s.columns.add(expression, hint)
}

// column is export for a column of the table, quoted for SQL.
func (s *source) column(name string) string {
	return s.export(s.model.Alias+"."+name, s.hint(sqltext.FoldName(name)))
}

func (s *source) hint(name string) string { return s.model.Name + "." + name }

// dimensionIn returns a dimension of the source's model as an ancestor writes it, or the source itself.
func (c *compiler) dimensionIn(ancestor, at *source, dimension *Dimension) (string, error) {
	value, err := c.resolved(at, dimension.SQL)
	for hint := at.hint(dimension.Name); at != ancestor; at = at.parent {
		value = at.export(value, hint)
	}
	return value, err
}

// resolved returns an expression of the source's model with a value for each {model.dimension}.
func (c *compiler) resolved(s *source, expression string) (string, error) {
	s.pinNamesake(expression)
	return replaceBraced(expression, func(name string) (string, error) { return c.referenced(s, name) })
}

func (c *compiler) referenced(s *source, name string) (string, error) {
	if slices.Contains(c.resolving, name) {
		return "", fmt.Errorf("dimension '%s' is made of itself", name)
	}
	if c.references++; c.references > maxOperands || len(c.sources) > maxSources {
		return "", fmt.Errorf("the models' expressions unfold into more than %d dimensions or %d joins", maxOperands, maxSources)
	}
	c.resolving = append(c.resolving, name)
	defer func() { c.resolving = c.resolving[:len(c.resolving)-1] }()

	m, err := c.catalog.member(name)
	var way route
	if err == nil && m.dimension == nil {
		err = fmt.Errorf("'%s' is not a dimension", name)
	} else if err == nil {
		way, err = c.router.reference(s.model, m.model)
	}
	if err != nil {
		return "", fmt.Errorf("{%s} in semantic model '%s': %w", name, s.model.Name, err)
	}
	return c.dimensionIn(s, c.follow(s, way, false), m.dimension)
}

// pinNamesake is for an expression that reads a column with the model's own name. It makes the query fail if that
// column has been dropped. Otherwise Postgres would take the bare name for the whole row.
func (s *source) pinNamesake(expression string) {
	if !s.model.AliasIsColumn {
		return
	}
	name, tokens := sqltext.FoldName(s.model.Alias), tokenize(expression)
	for i, token := range tokens {
		if next := nextToken(tokens, i); sqltext.FoldName(token) == name && (next == len(tokens) || tokens[next] != ".") {
			s.column(s.model.Alias)
		}
	}
}

// repeatedBy returns a model whose rows may repeat those of this source.
func (s *source) repeatedBy() *Model {
	for _, child := range s.children {
		if child.join == semiJoin {
			continue
		}
		if child.link.fansOutTo(child.model) {
			return child.model
		}
		if model := child.repeatedBy(); model != nil {
			return model
		}
	}
	return nil
}

// definition is the source's entry in WITH.
func (s *source) definition(table string) string {
	from, where := table+" AS "+s.model.Alias, slices.Clone(s.where)
	for _, child := range s.children {
		if child.join == semiJoin {
			where = append(where, child.exists())
		} else {
			from += fmt.Sprintf(" %s %s ON %s", child.join, child.name, child.on)
		}
	}
	return fmt.Sprintf("%s AS NOT MATERIALIZED (%s FROM %s%s)",
		s.name, strings.TrimSpace("SELECT "+s.columns.String()), from, clause(" WHERE ", where, " AND "))
}
