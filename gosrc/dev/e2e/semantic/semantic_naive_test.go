package semantic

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
	// at is an instant, and due the midnight in UTC of a date.
	at, due *time.Time
}

// endless has the years that stand for an infinite time.
var endless = map[int]string{1: "-infinity", 9999: "infinity"}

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

// evaluator answers one question.
type evaluator struct {
	world
	question
	zone   *time.Location
	routes map[[2]string]naivePath
	// guarded says that t2, which has the one required predicate, is in the query.
	guarded bool
	// axis is the position of the time dimension of windows and offsets, or -1.
	axis int
	// floor and ceiling are the first and last days that the filters on the axis admit, if they have such bounds.
	floor, ceiling string
	endsInPeriod   bool
	placed         map[naiveSource][]placedRow
	known          map[string]cell
	// refusals has a part of each message with which the question must be refused.
	refusals []string
	// features names rules that have made a difference.
	features []string
}

// naiveSource is a table's rows, with all the filters on the axis or only their upper bounds. time is its metric_time.
type naiveSource struct {
	table, time string
	allTime     bool
}

// placedRow is a row in one of its groups.
type placedRow struct {
	*worldRow
	key []cell
	// day is its place on the axis.
	day cell
}

func (s naiveSource) own(member string) string {
	return strings.Replace(member, "metric_time", s.table+"."+cmp.Or(s.time, "at"), 1)
}

func own(member, root string) string { return naiveSource{table: root}.own(member) }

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
		return periodOf(row.at.In(e.zone), grainOf(member))
	case parts[1] == "due" && row.due != nil:
		return periodOf(*row.due, grainOf(member))
	}
	return nil
}

func periodOf(moment time.Time, grain string) string {
	year, month, date := moment.Date()
	return cmp.Or(endless[year], startOf(time.Date(year, month, date, 0, 0, 0, 0, time.UTC), grain))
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

// place returns each row of a source at least once for each group that it is in.
func (e *evaluator) place(source naiveSource) []placedRow {
	if placed, found := e.placed[source]; found {
		return placed
	}
	root := source.table
	e.placed[source] = nil
	for _, row := range e.rows[root] {
		matches := 0
		for _, joined := range e.join(root, row) {
			read := func(member string) cell {
				return e.dimension(joined[fmt.Sprint(e.routes[[2]string{root, tableOf(own(member, root))}])], source.own(member))
			}
			passes := func(f questionFilter) bool {
				if source.allTime && e.isOnAxis(f, source) {
					return e.ceiling == "" || questionFilter{Op: "lte", Values: []string{e.ceiling}}.admits(read(f.Member))
				} else if f.Related == "" {
					return f.admits(read(f.Member))
				}
				related := e.reached(root, row, e.routes[[2]string{root, tableOf(f.Member)}], true)
				return slices.ContainsFunc(related, func(r *worldRow) bool { return f.admits(e.dimension(r, f.Member)) }) == (f.Related == "some")
			}
			if !e.isVisible(root, row) || !holds(e.rowFilters(), passes) {
				continue
			}
			placed := placedRow{worldRow: row}
			for _, member := range e.Dimensions {
				placed.key = append(placed.key, read(member))
			}
			if e.axis >= 0 {
				placed.day = read(strings.TrimSuffix(e.Dimensions[e.axis], e.grain()) + "day")
			}
			if !source.allTime || isFinite(placed.day) {
				matches++
			}
			e.placed[source] = append(e.placed[source], placed)
		}
		if matches > 1 && e.Measures != nil && e.joinsOnlyToOne(root) {
			e.refusals = append(e.refusals, "repeats")
		}
	}
	return e.placed[source]
}

// joinsOnlyToOne also needs that no filter is tested in a subquery, which repeats nothing.
func (e *evaluator) joinsOnlyToOne(root string) bool {
	return !slices.ContainsFunc(e.rowFilters(), func(f questionFilter) bool { return f.Related != "" }) &&
		!slices.ContainsFunc(e.rowMembers(root), func(member string) bool { return !e.routes[[2]string{root, tableOf(member)}].isToOne(root) })
}

// allLeaves also notes what they mean for the question as a whole.
func (e *evaluator) allLeaves() (leaves []leaf) {
	e.findAxis()
	members := e.rowMembers("")
	for _, name := range e.Measures {
		leaves = append(leaves, e.leaves(e.metric(name), naiveScope{})...)
		e.metric(name).walk(false, func(m *naiveMetric, _ bool) {
			members = append(members, m.name, m.filter)
			members = append(members, m.filters...)
		})
	}
	if e.Measures == nil {
		for _, member := range e.Dimensions {
			leaves = append(leaves, leaf{table: tableOf(member)})
		}
	}
	e.guarded = e.keys[0].parent == "t2" && slices.ContainsFunc(members, func(m string) bool { return strings.Contains(m, "above") })
	passable := e.Via == nil
	for _, l := range leaves {
		passable = e.chooseRoutes(l.table) || passable
		e.guarded = e.guarded || l.table == "t2"
	}
	if !passable {
		e.refusals = append(e.refusals, "no route of this request passes")
	}
	return leaves
}

// groupsOf returns the keys of the groups in which these measures have rows.
func (e *evaluator) groupsOf(leaves []leaf) map[string][]cell {
	groups := map[string][]cell{}
	for _, l := range leaves {
		for _, row := range e.candidates(l) {
			if l.allTime {
				l.grain = e.grain()
			}
			l.key = row.key
			if (!l.allTime || isFinite(row.day)) && e.isPicked(l, row) {
				groups[fmt.Sprint(row.key)] = row.key
			}
		}
	}
	return groups
}

// groups returns the key of each row of the answer.
func (e *evaluator) groups() map[string][]cell {
	leaves := e.allLeaves()
	onAxis := e.checkFilters(leaves)
	if e.refusals != nil {
		return nil
	}
	groups := e.groupsOf(slices.DeleteFunc(slices.Clone(leaves), func(l leaf) bool { return l.allTime }))
	if len(e.Dimensions) == 0 {
		groups["[]"] = nil
	}
	if e.axis >= 0 {
		maps.Copy(groups, e.periodsShown(e.groupsOf(leaves), onAxis))
	}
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
		if !holds(onMeasures, func(f questionFilter) bool { return f.admits(e.shown(f.Member, key)) }) {
			continue
		}
		row := slices.Clone(key)
		for _, member := range q.Measures {
			row = append(row, e.shown(member, key))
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
