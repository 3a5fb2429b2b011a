package semantic

import (
	"fmt"
	"maps"
	"slices"
)

// This file is the naive evaluator's routes and joins. It lists every path, and matches rows one by one.

// naivePath is the keys along a route.
type naivePath []foreignKey

func (k foreignKey) beyond(table string) string {
	return map[string]string{k.child: k.parent, k.parent: k.child}[table]
}

func (p naivePath) tables(start string) []string {
	tables := []string{start}
	for _, key := range p {
		tables = append(tables, key.beyond(tables[len(tables)-1]))
	}
	return tables
}

func (p naivePath) isToOne(start string) bool {
	return slices.EqualFunc(p, p.tables(start)[:len(p)], func(key foreignKey, from string) bool { return key.child == from })
}

// paths returns every path between two tables that visits none twice.
func (w world) paths(from, to string, visited ...string) (paths []naivePath) {
	if from == to {
		return []naivePath{nil}
	}
	for _, key := range w.keys {
		if next := key.beyond(from); next != "" && !slices.Contains(visited, next) {
			for _, rest := range w.paths(next, to, append(slices.Clip(visited), from)...) {
				paths = append(paths, append(naivePath{key}, rest...))
			}
		}
	}
	return paths
}

func shortestPaths(paths []naivePath) []naivePath {
	return slices.DeleteFunc(slices.Clone(paths), func(p naivePath) bool {
		return slices.ContainsFunc(paths, func(other naivePath) bool { return len(other) < len(p) })
	})
}

// chooseRoutes follows the manual's rule for a via of one entry, and reports whether a route can pass through that.
func (e *evaluator) chooseRoutes(root string) (passable bool) {
	usual, diverted, least := map[string][]naivePath{}, map[string][]naivePath{}, 99
	for _, member := range e.rowMembers(root) {
		target := tableOf(member)
		all := e.paths(root, target)
		usual[target] = shortestPaths(all)
		diverted[target] = shortestPaths(slices.DeleteFunc(all, func(p naivePath) bool {
			return e.Via == nil || !slices.Contains(p.tables(root), e.Via[0]) &&
				!slices.ContainsFunc(p, func(key foreignKey) bool { return key.child+"."+key.name == e.Via[0] })
		}))
		if paths := diverted[target]; len(paths) > 0 && fmt.Sprint(paths) != fmt.Sprint(usual[target]) {
			least = min(least, len(paths[0])-len(usual[target][0]))
		}
	}
	for target, paths := range usual {
		if other := diverted[target]; len(other) > 0 && (len(paths) > 1 || len(other[0])-len(paths[0]) <= least) {
			paths, passable = other, true
		}
		if len(paths) > 1 {
			e.refusals = append(e.refusals, "is ambiguous")
		}
		e.routes[[2]string{root, target}] = paths[0]
		e.guarded = e.guarded || slices.Contains(paths[0].tables(root), "t2")
	}
	return passable || slices.Contains(e.Via, root)
}

// reached returns the rows at the end of a path. If restricted, it passes only through visible rows.
func (e *evaluator) reached(table string, row *worldRow, path naivePath, restricted bool) (rows []*worldRow) {
	if len(path) == 0 {
		return []*worldRow{row}
	}
	key, next := path[0], path[0].beyond(table)
	for _, candidate := range e.rows[next] {
		pair := map[string]*worldRow{table: row, next: candidate}
		if ref := pair[key.child].refs[key.name]; ref != nil && *ref == pair[key.parent].id && (!restricted || e.isVisible(next, candidate)) {
			rows = append(rows, e.reached(next, candidate, path[1:], restricted)...)
		}
	}
	return rows
}

func (e *evaluator) isVisible(table string, row *worldRow) bool {
	return !e.guarded || !slices.ContainsFunc(e.paths(table, "t2"), func(p naivePath) bool {
		return p.isToOne(table) && slices.ContainsFunc(e.reached(table, row, p, false), func(r *worldRow) bool { return r.n != nil && *r.n == 2 })
	})
}

// above is the row that the references of t0 read, or an empty one.
func (e *evaluator) above(row *worldRow) *worldRow {
	return append(e.reached("t0", row, e.keys[:1], true), &worldRow{})[0]
}

// joinedRow has the row at the end of each path, if one matched.
type joinedRow map[string]*worldRow

// join left-joins to one row all that its dimensions and filters are read from.
func (e *evaluator) join(root string, row *worldRow) []joinedRow {
	joined, done := []joinedRow{{"[]": row}}, map[string]bool{}
	for _, member := range e.rowMembers(root) {
		path := e.routes[[2]string{root, tableOf(member)}]
		for i := range path {
			before, after := fmt.Sprint(path[:i]), fmt.Sprint(path[:i+1])
			if done[after] {
				continue
			}
			var product []joinedRow
			for _, left := range joined {
				var matches []*worldRow
				if left[before] != nil {
					matches = e.reached(path.tables(root)[i], left[before], path[i:i+1], true)
				}
				if matches == nil {
					product = append(product, left)
				}
				for _, match := range matches {
					both := maps.Clone(left)
					both[after], product = match, append(product, both)
				}
			}
			joined, done[after] = product, true
		}
	}
	return joined
}
