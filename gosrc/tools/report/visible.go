package report

import (
	"cmp"
	_ "embed"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/nearest"
	"mcp_endpoint/gosrc/tools"
)

const suggestionCount = 3

//go:embed visible.sql
var visibleSQL string

// OverVisible lets a query read the relations that visible.sql defines. PinSettings must come first.
func OverVisible(query string) string {
	return "WITH " + visibleSQL + "SELECT * FROM (" + query + ") AS query"
}

// NearestNames is a sentence with the names nearest to the one whose parts are wanted, or "" if there are none.
// Each row of candidatesSQL, a query over visible.sql, is a bare name and its full form.
func NearestNames(call *tools.Call, wanted []string, candidatesSQL string) (string, error) {
	type candidate struct {
		name       string
		bare, full int
	}
	var best []candidate
	_, err := call.Conn.Each(func(row [][]byte) error {
		next := candidate{name: string(row[1]), bare: nearest.Distance(wanted[len(wanted)-1], string(row[0]))}
		if len(best) == suggestionCount && next.bare > best[suggestionCount-1].bare {
			return nil
		}
		next.full = nearest.Distance(strings.Join(wanted, "."), next.name)
		best = append(best, next)
		slices.SortFunc(best, func(a, b candidate) int {
			return cmp.Or(a.bare-b.bare, a.full-b.full, len(a.name)-len(b.name), cmp.Compare(a.name, b.name))
		})
		best = best[:min(len(best), suggestionCount)]
		return nil
	}, OverVisible(candidatesSQL))
	if err != nil || len(best) == 0 {
		return "", err
	}
	names := lists.Map(best, func(found candidate) string { return found.name })
	return "The nearest names are " + strings.Join(names, ", ") + ".", nil
}
