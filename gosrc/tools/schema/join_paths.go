package schema

import (
	"cmp"
	_ "embed"
	"fmt"
	"maps"
	"slices"

	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

const maxNamedTables = 50

//go:embed links.sql
var linksSQL string

// graph has the tables by OID, and joins those that a foreign key links in either direction.
type graph struct {
	neighbours map[string][]string
	tables     map[string]placed
}

// placed is a table with the OID of its schema.
type placed struct{ name, source string }

// joinedTables chooses the named tables, then those on the shortest paths between any two. It also returns their schemas.
func joinedTables(call *tools.Call, names, sources []string) (choice, []string, error) {
	if len(names) > maxNamedTables {
		return choice{}, nil, fmt.Errorf("argument 'tables' takes at most %d tables", maxNamedTables)
	}
	var named []string
	for _, name := range names {
		oid, err := findTable(call, name, sources)
		if err != nil {
			return choice{}, nil, err
		}
		named = lists.AppendNew(named, oid)
	}
	links, err := readGraph(call, named)
	if err != nil {
		return choice{}, nil, err
	}

	chosen := choice{narrow: "Name fewer tables, or those that you need of other_tables."}
	between, apart := links.between(named)
	if apart != nil {
		chosen.note = fmt.Sprintf("No foreign keys lead from %.60s to %.60s.", links.tables[apart[0]].name, links.tables[apart[1]].name)
	}
	used := map[string]bool{}
	for _, oid := range append(named, between...) {
		chosen.total++
		chosen.tables = append(chosen.tables, table{oid: oid, name: links.tables[oid].name})
		used[cmp.Or(links.tables[oid].source, "0")] = true
	}
	return chosen, slices.Collect(maps.Keys(used)), nil
}

func readGraph(call *tools.Call, named []string) (graph, error) {
	links := graph{neighbours: map[string][]string{}, tables: map[string]placed{}}
	_, err := call.Conn.Each(func(row [][]byte) error {
		here, there := string(row[0]), string(row[1])
		if there == "" {
			links.tables[here] = placed{string(row[2]), string(row[3])}
		} else {
			links.neighbours[here], links.neighbours[there] = append(links.neighbours[here], there), append(links.neighbours[there], here)
		}
		return nil
	}, report.OverVisible(linksSQL), named)
	return links, err
}

// distances counts the joins from one table to each that it can reach.
func (g graph) distances(from string) map[string]int {
	distance := map[string]int{from: 0}
	for queue := []string{from}; len(queue) > 0; queue = queue[1:] {
		for _, next := range g.neighbours[queue[0]] {
			_, shown := g.tables[next]
			if _, reached := distance[next]; shown && !reached {
				distance[next], queue = distance[queue[0]]+1, append(queue, next)
			}
		}
	}
	return distance
}

// between returns the other tables on the shortest paths between named ones, those on the shortest of all first,
// and a pair that no path joins, if there is one.
func (g graph) between(named []string) (tables, apart []string) {
	shortest := map[string]int{}
	distances := make([]map[string]int, len(named))
	for i, to := range named {
		distances[i] = g.distances(to)
		for j, from := range named[:i] {
			length, joined := distances[j][to]
			if !joined {
				apart = []string{from, to}
				continue
			}
			for oid, there := range distances[j] {
				if 0 < there && there < length && there+distances[i][oid] == length {
					shortest[oid] = min(length, cmp.Or(shortest[oid], length))
				}
			}
		}
	}
	maps.DeleteFunc(shortest, func(oid string, _ int) bool { return slices.Contains(named, oid) })
	return slices.SortedFunc(maps.Keys(shortest), func(a, b string) int {
		return cmp.Or(shortest[a]-shortest[b], distances[0][a]-distances[0][b], cmp.Compare(g.tables[a].name, g.tables[b].name))
	}), apart
}
