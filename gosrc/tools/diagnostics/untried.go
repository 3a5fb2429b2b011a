package diagnostics

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/tools/report"
)

//go:embed untried.sql
var untriedSQL string

var (
	patternOperators = []string{"~~", "~~*", "~", "~*"}
	// searchOperators are those that no B-tree serves, but for a pattern with a fixed start.
	searchOperators = slices.Concat(patternOperators, []string{"@>", "<@", "&&", "?", "?|", "?&", "@?", "@@"})
)

// search is a key that a statement filters on with one of searchOperators.
type search struct {
	key       string
	isPattern bool
}

// nameUntried notes the GIN or GiST index for each search in a table. hypopg can make up neither kind.
func (s *indexSearch) nameUntried(table *indexable, searches []search) error {
	for _, next := range searches {
		id := fmt.Sprint(table.Name, next)
		if s.looked[id] || len(s.untried) == maxSuggestions || slices.Contains(table.Searchable, next.key) {
			continue
		}
		s.looked[id] = true
		var keyType, definition string
		err := s.call.Conn.Aside(func() error {
			typeSQL := "SELECT pg_catalog.to_json(pg_catalog.pg_typeof((SELECT " + next.key + " FROM ONLY " + table.Name + " LIMIT 0))::pg_catalog.oid)"
			if err := s.call.Conn.QueryJSON(&keyType, typeSQL); err != nil {
				return err
			}
			report.PinSettings(s.call)
			return s.call.Conn.QueryJSON(&definition, untriedSQL, keyType, next.isPattern, table.creation(), next.key)
		})
		if err != nil && pg.Code(err) == "" { // Postgres refuses a key that depends on the rest of the plan.
			return err
		}
		if definition != "" {
			s.untried = append(s.untried, definition)
		}
	}
	return nil
}

// noteSearch keeps the keys of a filter that only such an index can serve.
func (u uses) noteSearch(left, operator, right string) {
	isPattern := slices.Contains(patternOperators, operator)
	if !slices.Contains(searchOperators, operator) || operator == "~~" && strings.HasPrefix(right, "'") && strings.IndexAny(right, "%_") != 1 {
		return
	}
	for _, operand := range []string{left, right} {
		if use, key := u.keyOf(operand); use != nil && (operand == left || !isPattern) {
			use.searches = append(use.searches, search{key, isPattern})
		}
	}
}
