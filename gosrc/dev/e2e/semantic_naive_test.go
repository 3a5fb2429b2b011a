package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata"
)

// This file answers semantic requests the slow and obvious way, and shares nothing with the compiler:
// try every route, join row by row, filter, and look for the rows of each value anew.

// world is some linked tables. Each has the model of the same name.
type world struct {
	keys    []foreignKey
	rows    map[string][]*worldRow
	metrics map[string]*naiveMetric
}

// foreignKey is also a relationship and a column, both of its name.
type foreignKey struct{ name, child, parent string }

type worldRow struct {
	id    int
	refs  map[string]*int
	label *string
	n     *int
	at    *time.Time
}

type question struct {
	Measures   []string         `json:"measures"`
	Dimensions []string         `json:"dimensions"`
	Filters    []questionFilter `json:"filters"`
	Via        []string         `json:"via"`
	OrderBy    []questionOrder  `json:"order_by"`
	Limit      int              `json:"limit"`
	TimeZone   string           `json:"time_zone"`
	Params     args             `json:"params"`
}

type questionFilter struct {
	Member  string   `json:"member"`
	Op      string   `json:"op"`
	Values  []string `json:"values"`
	OrGroup *int     `json:"or_group,omitempty"`
	Related string   `json:"related,omitempty"`
}

type questionOrder struct {
	Member    string `json:"member"`
	Direction string `json:"direction"`
}

// cell is nil, a string or a *big.Rat.
type cell any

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

// evaluator answers one question.
type evaluator struct {
	world
	question
	zone   *time.Location
	routes map[[2]string]naivePath
	// guarded says that t2, which has the one required predicate, is in the query.
	guarded bool
	// axis is the position of the time dimension of windows and offsets, or -1.
	axis    int
	periods []string
	placed  map[naiveSource][]placedRow
	known   map[string]cell
	// refusals has a part of each message with which the question must be refused.
	refusals []string
}

// naiveSource is a table's rows, with or without the filters on the axis.
type naiveSource struct {
	table   string
	allTime bool
}

// placedRow is a row in one of its groups.
type placedRow struct {
	*worldRow
	key []cell
}

func own(member, root string) string { return strings.Replace(member, "metric_time", root+".at", 1) }

func tableOf(member string) string { return strings.Split(member, ".")[0] }

func (e *evaluator) rowFilters() []questionFilter {
	return slices.DeleteFunc(slices.Clone(e.Filters), e.isOnMeasure)
}

func (e *evaluator) rowMembers(root string) (members []string) {
	for _, f := range e.rowFilters() {
		members = append(members, own(f.Member, root))
	}
	for _, member := range e.Dimensions {
		members = append(members, own(member, root))
	}
	return members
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

func number(n int) *big.Rat { return big.NewRat(int64(n), 1) }

func (e *evaluator) dimension(row *worldRow, member string) cell {
	switch parts := strings.Split(member, "."); {
	case row == nil:
	case parts[1] == "label" && row.label != nil:
		return *row.label
	case parts[1] == "filled":
		return *cmp.Or(row.label, new("none"))
	case parts[1] == "above":
		return *cmp.Or(e.above(row).label, new("none"))
	case parts[1] == "n" && row.n != nil:
		return number(*row.n)
	case parts[1] == "at" && row.at != nil:
		year, month, date := row.at.In(e.zone).Date()
		return startOf(time.Date(year, month, date, 0, 0, 0, 0, time.UTC), parts[len(parts)-1])
	}
	return nil
}

func startOf(day time.Time, grain string) string {
	for !startsGrain(day, grain) {
		day = day.AddDate(0, 0, -1)
	}
	return day.Format(time.DateOnly)
}

func startsGrain(day time.Time, grain string) bool {
	switch grain {
	case "week":
		return day.Weekday() == time.Monday
	case "month":
		return day.Day() == 1
	case "quarter":
		return day.Day() == 1 && day.Month()%3 == 1
	case "year":
		return day.YearDay() == 1
	}
	return true
}

func compareCells(a, b cell) int {
	if text, isText := a.(string); isText {
		return strings.Compare(text, b.(string))
	}
	return a.(*big.Rat).Cmp(b.(*big.Rat))
}

func (f questionFilter) admits(value cell) bool {
	if value == nil {
		return f.Op == "is_null" || strings.HasPrefix(f.Op, "not_")
	}
	against := func(text string) int {
		if _, isText := value.(string); isText {
			return compareCells(value, text)
		}
		parsed, _ := new(big.Rat).SetString(text)
		return compareCells(value, parsed)
	}
	some := func(holds func(text string) bool) bool { return slices.ContainsFunc(f.Values, holds) }
	switch f.Op {
	case "equals", "in":
		return some(func(text string) bool { return against(text) == 0 })
	case "not_equals", "not_in":
		return !some(func(text string) bool { return against(text) == 0 })
	case "gt":
		return against(f.Values[0]) > 0
	case "gte":
		return against(f.Values[0]) >= 0
	case "lt":
		return against(f.Values[0]) < 0
	case "lte":
		return against(f.Values[0]) <= 0
	case "in_range":
		return against(f.Values[0]) >= 0 && against(f.Values[1]) <= 0
	case "contains":
		return some(func(text string) bool { return strings.Contains(value.(string), text) })
	case "starts_with":
		return some(func(text string) bool { return strings.HasPrefix(value.(string), text) })
	case "ends_with":
		return some(func(text string) bool { return strings.HasSuffix(value.(string), text) })
	}
	return f.Op == "is_not_null"
}

func (q question) isOnMeasure(f questionFilter) bool { return slices.Contains(q.Measures, f.Member) }

// holds applies or_group to filters that are all on rows or all on groups.
func holds(filters []questionFilter, passes func(questionFilter) bool) bool {
	groups := map[int]bool{}
	for _, f := range filters {
		if f.OrGroup == nil && !passes(f) {
			return false
		} else if f.OrGroup != nil {
			soFar, seen := groups[*f.OrGroup]
			groups[*f.OrGroup] = (soFar || !seen) && passes(f)
		}
	}
	return len(groups) == 0 || slices.Contains(slices.Collect(maps.Values(groups)), true)
}

func (e *evaluator) isOnAxis(f questionFilter, root string) bool {
	return e.axis >= 0 && f.Related == "" && strings.HasPrefix(own(e.Dimensions[e.axis], root), own(f.Member, root)+".")
}

// place returns each row of a source once for each group that it is in.
func (e *evaluator) place(source naiveSource) []placedRow {
	if placed, found := e.placed[source]; found {
		return placed
	}
	root, seen := source.table, map[string]bool{}
	e.placed[source] = nil
	for _, row := range e.rows[root] {
		for _, joined := range e.join(root, row) {
			read := func(member string) cell {
				return e.dimension(joined[fmt.Sprint(e.routes[[2]string{root, tableOf(own(member, root))}])], own(member, root))
			}
			passes := func(f questionFilter) bool {
				if f.Related == "" {
					return source.allTime && e.isOnAxis(f, root) || f.admits(read(f.Member))
				}
				related := e.reached(root, row, e.routes[[2]string{root, tableOf(f.Member)}], true)
				return slices.ContainsFunc(related, func(r *worldRow) bool { return f.admits(e.dimension(r, f.Member)) }) == (f.Related == "some")
			}
			var key []cell
			for _, member := range e.Dimensions {
				key = append(key, read(member))
			}
			if id := fmt.Sprint(row.id, key); !seen[id] && e.isVisible(root, row) && holds(e.rowFilters(), passes) {
				seen[id], e.placed[source] = true, append(e.placed[source], placedRow{row, key})
			}
		}
	}
	return e.placed[source]
}

// sources also notes what they mean for the question as a whole.
func (e *evaluator) sources() (sources []naiveSource) {
	members := e.rowMembers("")
	for _, name := range e.Measures {
		e.metric(name).walk(false, func(m *naiveMetric, allTime bool) {
			if m.kind == "measure" {
				sources = append(sources, naiveSource{tableOf(m.name), allTime})
			}
			members = append(members, m.name, m.filter)
			members = append(members, m.filters...)
		})
	}
	if e.Measures == nil {
		for _, member := range e.Dimensions {
			sources = append(sources, naiveSource{table: tableOf(member)})
		}
	}
	e.guarded = e.keys[0].parent == "t2" && slices.ContainsFunc(members, func(m string) bool { return strings.Contains(m, "above") })
	passable := e.Via == nil
	for _, source := range sources {
		passable = e.chooseRoutes(source.table) || passable
		if e.guarded = e.guarded || source.table == "t2"; source.allTime {
			e.axis = slices.IndexFunc(e.Dimensions, func(d string) bool { return strings.Contains(own(d, "t"), ".at.") })
		}
	}
	if !passable {
		e.refusals = append(e.refusals, "no route of this request passes")
	}
	return sources
}

// checkFilters notes the filters that must be refused, and returns those that pick the periods shown.
func (e *evaluator) checkFilters(sources []naiveSource) (onAxis []questionFilter) {
	for _, f := range e.rowFilters() {
		if f.Related != "" && !slices.ContainsFunc(sources, func(s naiveSource) bool {
			return !e.routes[[2]string{s.table, tableOf(f.Member)}].isToOne(s.table)
		}) {
			e.refusals = append(e.refusals, "related needs a to-many join")
		}
		switch {
		case !slices.ContainsFunc(sources, func(s naiveSource) bool { return s.allTime && e.isOnAxis(f, s.table) }):
		case slices.ContainsFunc(sources, func(s naiveSource) bool { return s.allTime && !e.isOnAxis(f, s.table) }):
			e.refusals = append(e.refusals, "the time of only some")
		case f.OrGroup != nil:
			e.refusals = append(e.refusals, "cannot be in an or_group")
		default:
			onAxis = append(onAxis, f)
		}
	}
	return onAxis
}

// groups returns the key of each row of the answer.
func (e *evaluator) groups() map[string][]cell {
	sources, groups := e.sources(), map[string][]cell{}
	onAxis := e.checkFilters(sources)
	if len(e.Dimensions) == 0 {
		groups["[]"] = nil
	}
	for _, source := range sources {
		for _, row := range e.place(source) {
			if !source.allTime || row.key[e.axis] != nil {
				groups[fmt.Sprint(row.key)] = row.key
			}
		}
	}
	if e.axis < 0 {
		return groups
	}
	e.fillGaps(groups)
	maps.DeleteFunc(groups, func(_ string, key []cell) bool {
		return slices.ContainsFunc(onAxis, func(f questionFilter) bool { return !slices.ContainsFunc(e.daysOf(key[e.axis]), f.admits) })
	})
	return groups
}

func (w world) evaluator(q question) *evaluator {
	zone, _ := time.LoadLocation(q.TimeZone)
	return &evaluator{
		world: w, question: q, zone: zone, axis: -1,
		routes: map[[2]string]naivePath{}, placed: map[naiveSource][]placedRow{}, known: map[string]cell{},
	}
}

func (e *evaluator) answer() [][]string {
	q := e.question
	onMeasures := slices.DeleteFunc(slices.Clone(q.Filters), func(f questionFilter) bool { return !q.isOnMeasure(f) })
	var rows [][]cell
	for _, key := range e.groups() {
		if !holds(onMeasures, func(f questionFilter) bool { return f.admits(e.value(e.metric(f.Member), naiveScope{key: key})) }) {
			continue
		}
		row := slices.Clone(key)
		for _, member := range q.Measures {
			row = append(row, e.value(e.metric(member), naiveScope{key: key}))
		}
		rows = append(rows, row)
	}
	slices.SortFunc(rows, q.compareRows)

	answer := [][]string{}
	for _, row := range rows[:min(len(rows), q.Limit)] {
		texts := make([]string, len(row))
		for i, value := range row {
			texts[i] = comparableText(value)
		}
		answer = append(answer, texts)
	}
	return answer
}

func (q question) compareRows(a, b []cell) int {
	orders := slices.Clone(q.OrderBy)
	for _, member := range q.Dimensions {
		orders = append(orders, questionOrder{Member: member})
	}
	for _, order := range orders {
		switch i := slices.Index(slices.Concat(q.Dimensions, q.Measures), order.Member); {
		case a[i] == nil && b[i] == nil:
		case a[i] == nil:
			return 1
		case b[i] == nil:
			return -1
		case compareCells(a[i], b[i]) == 0:
		case order.Direction == "desc":
			return compareCells(b[i], a[i])
		default:
			return compareCells(a[i], b[i])
		}
	}
	return 0
}

// comparableText spells a number the same whether it is a fraction, a JSON number or a numeric's string.
func comparableText(value any) string {
	if value == nil {
		return "null"
	}
	if parsed, isNumber := new(big.Rat).SetString(fmt.Sprint(value)); isNumber {
		return parsed.FloatString(9)
	}
	return strconv.Quote(fmt.Sprint(value))
}
