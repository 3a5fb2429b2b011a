package e2e

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata"
)

// This file answers semantic requests the slow and obvious way, and shares nothing with the compiler:
// join every table, filter, and note which rows turn up in which group.

// world is a tree of tables. Each has the model of the same name.
type world struct {
	tables []string
	keys   []foreignKey
	rows   map[string][]*worldRow
}

type foreignKey struct{ child, parent string }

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
	OrderBy    []questionOrder  `json:"order_by"`
	Limit      int              `json:"limit"`
	TimeZone   string           `json:"time_zone"`
	Params     args             `json:"params"`
}

type questionFilter struct {
	Member string   `json:"member"`
	Op     string   `json:"op"`
	Values []string `json:"values"`
}

type questionOrder struct {
	Member    string `json:"member"`
	Direction string `json:"direction"`
}

// cell is nil, a string or a *big.Rat.
type cell any

// joinedRow has a row of each table that matched.
type joinedRow map[string]*worldRow

type naiveGroup struct {
	key  []cell
	rows map[string]map[*worldRow]bool
}

// visible applies the one required predicate, which is on t2.
func (w world) visible(table string) []*worldRow {
	return slices.DeleteFunc(slices.Clone(w.rows[table]), func(r *worldRow) bool { return table == "t2" && r.n != nil && *r.n == 2 })
}

// expand left-joins to one row all the tables beyond it, as seen from the table it was reached by.
func (w world) expand(table string, row *worldRow, from string) []joinedRow {
	joined := []joinedRow{{table: row}}
	for _, key := range w.keys {
		other := map[string]string{key.child: key.parent, key.parent: key.child}[table]
		if other == "" || other == from {
			continue
		}
		var matches, product []joinedRow
		for _, candidate := range w.visible(other) {
			pair := joinedRow{table: row, other: candidate}
			if ref := pair[key.child].refs[key.parent]; ref != nil && *ref == pair[key.parent].id {
				matches = append(matches, w.expand(other, candidate, table)...)
			}
		}
		for _, left := range joined {
			for _, right := range matches {
				both := joinedRow{}
				for _, name := range w.tables {
					both[name] = cmp.Or(left[name], right[name])
				}
				product = append(product, both)
			}
		}
		if matches != nil {
			joined = product
		}
	}
	return joined
}

func number(n int) *big.Rat { return big.NewRat(int64(n), 1) }

func (q question) dimension(joined joinedRow, member string) cell {
	parts := strings.Split(member, ".")
	switch row := joined[parts[0]]; {
	case row == nil:
	case parts[1] == "label" && row.label != nil:
		return *row.label
	case parts[1] == "filled":
		return *cmp.Or(row.label, new("none"))
	case parts[1] == "n" && row.n != nil:
		return number(*row.n)
	case parts[1] == "at" && row.at != nil:
		zone, _ := time.LoadLocation(q.TimeZone)
		year, month, date := row.at.In(zone).Date()
		day := time.Date(year, month, date, 0, 0, 0, 0, time.UTC)
		for !startsGrain(day, parts[len(parts)-1]) {
			day = day.AddDate(0, 0, -1)
		}
		return day.Format(time.DateOnly)
	}
	return nil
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

// naiveMetrics are made of the first two tables of every world.
var naiveMetrics = map[string][2]string{"share": {"t0.total", "t1.rows"}, "gap": {"t0.rows", "t1.total"}}

func (g naiveGroup) measure(member string) cell {
	if operands, isMetric := naiveMetrics[member]; isMetric {
		a, _ := g.measure(operands[0]).(*big.Rat)
		b, _ := g.measure(operands[1]).(*big.Rat)
		switch {
		case a == nil || b == nil || member == "share" && b.Sign() == 0:
			return nil
		case member == "share":
			return new(big.Rat).Quo(a, b)
		}
		return new(big.Rat).Sub(a, b)
	}

	table, name, _ := strings.Cut(member, ".")
	var values []int
	sum := 0
	for row := range g.rows[table] {
		if row.n != nil && (name != "total_a" || row.label != nil && *row.label == "a") {
			values, sum = append(values, *row.n), sum+*row.n
		}
	}
	slices.Sort(values)
	switch {
	case name == "rows":
		return number(len(g.rows[table]))
	case name == "known":
		return number(len(values))
	case name == "kinds":
		return number(len(slices.Compact(values)))
	case values == nil:
		return nil
	}
	return map[string]*big.Rat{
		"total": number(sum), "total_a": number(sum), "mean": big.NewRat(int64(sum), int64(len(values))),
		"low": number(values[0]), "high": number(values[len(values)-1]), "median": number(values[(len(values)-1)/2]),
	}[name]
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

func (w world) groups(q question) map[string]naiveGroup {
	groups := map[string]naiveGroup{}
	if len(q.Dimensions) == 0 {
		groups["[]"] = naiveGroup{rows: map[string]map[*worldRow]bool{}}
	}
	members := q.Measures
	if len(members) == 0 {
		members = q.Dimensions
	}
	var roots []string
	for _, member := range members {
		if table, _, qualified := strings.Cut(member, "."); qualified {
			roots = append(roots, table)
		} else {
			roots = append(roots, "t0", "t1")
		}
	}
	for _, table := range roots {
		for _, row := range w.visible(table) {
			for _, joined := range w.expand(table, row, "") {
				if slices.ContainsFunc(q.Filters, func(f questionFilter) bool { return !q.isOnMeasure(f) && !f.admits(q.dimension(joined, f.Member)) }) {
					continue
				}
				var key []cell
				for _, member := range q.Dimensions {
					key = append(key, q.dimension(joined, member))
				}
				id := fmt.Sprint(key)
				if _, found := groups[id]; !found {
					groups[id] = naiveGroup{key: key, rows: map[string]map[*worldRow]bool{}}
				}
				if groups[id].rows[table] == nil {
					groups[id].rows[table] = map[*worldRow]bool{}
				}
				groups[id].rows[table][row] = true
			}
		}
	}
	return groups
}

func (w world) answer(q question) [][]string {
	var rows [][]cell
	for _, group := range w.groups(q) {
		if slices.ContainsFunc(q.Filters, func(f questionFilter) bool { return q.isOnMeasure(f) && !f.admits(group.measure(f.Member)) }) {
			continue
		}
		row := slices.Clone(group.key)
		for _, member := range q.Measures {
			row = append(row, group.measure(member))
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
