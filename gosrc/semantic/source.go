package semantic

import (
	"fmt"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/sqltext"
)

// source is a model's rows, as a WITH query. There its expressions see their own table and nothing else,
// even if a column has been dropped. Postgres merges it into each place that reads it, so it costs nothing.
type source struct {
	model   *Model
	name    string
	columns *selectList
}

// source returns the model's, and so counts the model among those that the query touches.
func (c *compiler) source(model *Model) *source {
	if i := slices.IndexFunc(c.sources, func(s *source) bool { return s.model == model }); i >= 0 {
		return c.sources[i]
	}
	made := &source{model: model, name: model.Alias, columns: newSelectList()}
	if slices.ContainsFunc(c.sources, func(s *source) bool { return s.name == made.name }) {
		made.name = fmt.Sprintf(`"model %d"`, len(c.sources)+1)
	}
	c.sources = append(c.sources, made)
	return made
}

// value is how the rest of the query reads an expression of the model's.
func (s *source) value(expression, hint string) string {
	s.pinNamesake(expression)
	return s.name + "." + s.columns.add(expression, hint)
}

// pinNamesake makes the query fail if the expression reads a column called as the model is, and that column is gone.
// Postgres would take the bare name for the whole row.
func (s *source) pinNamesake(expression string) {
	if !s.model.AliasIsColumn {
		return
	}
	name, tokens := sqltext.FoldName(s.model.Alias), sqltext.Tokens(expression)
	for i, token := range tokens {
		if next := nextWord(tokens, i); sqltext.FoldName(token) == name && (next == len(tokens) || tokens[next] != ".") {
			s.columns.add(s.model.Alias+"."+s.model.Alias, name)
		}
	}
}

// column is value for a column of the table, quoted for SQL.
func (s *source) column(name string) string {
	return s.value(s.model.Alias+"."+name, sqltext.FoldName(name))
}

// definition is the source's entry in WITH. Its params have been checked.
func (c *compiler) definition(s *source) (string, error) {
	var predicates []string
	for _, predicate := range s.model.Predicates {
		s.pinNamesake(predicate)
		// Each predicate has its own parameters, since each may give one name another type.
		bound := map[string]string{}
		sql, err := sqltext.ReplaceParams(predicate, func(name string) (string, error) {
			if bound[name] == "" {
				bound[name] = c.bind(c.request.Params[name])
			}
			return bound[name], nil
		})
		if err != nil {
			return "", fmt.Errorf("a required predicate of semantic model '%s': %w", s.model.Name, err)
		}
		predicates = append(predicates, bracketed(sql))
	}
	return fmt.Sprintf("%s AS NOT MATERIALIZED (SELECT %s FROM %s AS %s%s)",
		s.name, s.columns, s.model.Source, s.model.Alias, clause(" WHERE ", predicates, " AND ")), nil
}

// bracketed keeps a comment at the end of an expression from hiding the bracket.
func bracketed(expression string) string {
	if strings.Contains(expression, "--") {
		expression += "\n"
	}
	return "(" + expression + ")"
}

// clause is nothing if there are no items.
func clause(keyword string, items []string, separator string) string {
	if len(items) == 0 {
		return ""
	}
	return keyword + strings.Join(items, separator)
}
