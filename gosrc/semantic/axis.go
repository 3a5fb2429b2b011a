package semantic

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/lists"
)

// An axis has at most maxPeriods, and at most maxCells for all its series together.
const (
	maxPeriods = 100_000
	maxCells   = 2_000_000
	// axisTooLong is cast to boolean when it has more, which is how plain SQL can fail.
	axisTooLong = "the time axis is too long"
)

// axis is the time dimension along which windows and offsets run.
type axis struct {
	member
	position int
	// column holds the start of each period, as a value of sqlType.
	column, sqlType string
	// filters are on this dimension, and pick the periods that are shown.
	filters []*filter
}

// Refusal returns the error that a message from Postgres stands for, if it is one that the query raises on purpose.
func Refusal(message string) error {
	if !strings.Contains(message, `"`+axisTooLong+`"`) {
		return nil
	}
	return fault.New("%s: it may have %d periods, and %d rows for all combinations of the other dimensions", axisTooLong, maxPeriods, maxCells).
		WithHint("It runs from the data's first period to its last, whatever the time filters are. " +
			"Use a coarser grain or fewer dimensions, or look for a stray date.")
}

func (c *compiler) findAxis() error {
	if c.overTime == nil {
		return nil
	}
	hasGrain := func(m member) bool { return m.grain != "" }
	at := slices.IndexFunc(c.dimensions, hasGrain)
	if at < 0 || slices.ContainsFunc(c.dimensions[at+1:], hasGrain) {
		return errors.New("a cumulative or offset metric needs exactly one time dimension with a grain in dimensions, such as metric_time.month")
	}
	c.axis = &axis{member: c.dimensions[at], position: at, column: dimensionColumn(at), sqlType: date}
	if own, _ := c.axis.in(c.overTime[0]); own.grain == "hour" {
		c.axis.sqlType = own.dimension.SQLType
	}
	for _, either := range c.rowFilters {
		for _, f := range filtersIn(either) {
			isOnAxis := func(root *Model) bool { return c.isOnAxis(f, root) }
			switch {
			case !slices.ContainsFunc(c.overTime, isOnAxis):
			case slices.ContainsFunc(c.overTime, func(root *Model) bool { return !isOnAxis(root) }):
				return f.fault(fmt.Errorf("it is the time of only some of the metrics: filter on '%s' in its place", c.axis.name))
			case len(either) > 1:
				return f.fault(errors.New("with a cumulative or offset metric, a filter on its time cannot be in an or_group"))
			default:
				c.axis.filters = append(c.axis.filters, &either[0][0])
			}
		}
	}
	return nil
}

func (c *compiler) isOnAxis(f filter, root *Model) bool {
	filtered, err := f.in(root)
	own, _ := c.axis.in(root)
	return err == nil && f.Related == "" && filtered.dimension == own.dimension
}

// filtersOf returns the filters on a branch's rows.
func (c *compiler) filtersOf(b *branch) []alternatives {
	return slices.DeleteFunc(slices.Clone(c.rowFilters), func(either alternatives) bool {
		return b.allTime && slices.Contains(c.axis.filters, &either[0][0])
	})
}

// repeatsOverTime reports whether one row of the model can fall in several periods.
func (c *compiler) repeatsOverTime(model *Model) bool {
	return c.axis != nil && c.route(model, c.axis.model).fansOut()
}

func (c *compiler) seriesColumns() []string {
	return lists.Map(c.groupedBy(grouping{total: []int{c.axis.position}}), dimensionColumn)
}

func (a *axis) step() string {
	if months := grains[a.grain].months; months > 0 {
		return fmt.Sprintf("interval '%d months'", months)
	}
	return fmt.Sprintf("interval '%d hours'", grains[a.grain].hours)
}

// withoutGaps adds to a query's groups a row for each period that a series lacks. A series is one combination of the other dimensions.
func (c *compiler) withoutGaps(groups string) string {
	a, series := c.axis, "(SELECT) AS series"
	if columns := c.seriesColumns(); len(columns) > 0 {
		series = fmt.Sprintf("(SELECT DISTINCT %s FROM found WHERE %s IS NOT NULL) AS series", strings.Join(columns, ", "), a.column)
	}
	endType, start := timestamp, "start::"+a.sqlType
	if a.sqlType == timestamptz {
		// A clock change of half an hour moves the starts of the hours.
		endType, start = timestamptz, c.truncated("start", timestamptz, "hour")
	}
	count := fmt.Sprintf("(round((extract(epoch FROM high) - extract(epoch FROM low)) / %d) + 1)",
		grains[a.grain].hours*60*60+grains[a.grain].months*2_629_746)
	periods := fmt.Sprintf("SELECT DISTINCT %s AS %s\n    FROM (SELECT min(%[2]s)::%s AS low, max(%[2]s)::%[3]s AS high FROM found) AS ends,\n"+
		"      generate_series(low, CASE WHEN (CASE WHEN %s > %d OR %[4]s * (SELECT count(*) FROM %[6]s) > %d THEN '%s' ELSE 'true' END)::boolean THEN high END, %s) AS start",
		start, a.column, endType, count, maxPeriods, series, maxCells, axisTooLong, a.step())
	grid := fmt.Sprintf("(SELECT * FROM (%s) AS periods, %s) AS grid", periods, series)
	return fmt.Sprintf("(WITH found AS MATERIALIZED (SELECT * FROM %s)\nSELECT * FROM %s) AS groups",
		groups, c.matched([]string{"found", "grid"}, []string{"found", grid}))
}

// shownPeriods returns the conditions that keep the periods which the time filters reach into.
func (c *compiler) shownPeriods() ([]string, error) {
	// Rows without a time show only if a value that needs no axis has them.
	hasPlace := []string{c.axis.column + " IS NOT NULL"}
	for _, b := range c.branches {
		if !b.allTime && b.total == nil && b.only == nil {
			hasPlace = append(hasPlace, c.column(b.model, b.grouping, present))
		}
	}
	conditions := []string{"(" + strings.Join(hasPlace, " OR ") + ")"}
	for _, f := range c.axis.filters {
		sql, err := c.test(*f, c.span(*f))
		if err != nil {
			return nil, err
		}
		conditions = append(conditions, sql)
	}
	return conditions, nil
}

// span is a period of the axis, from its first value of the filtered dimension to its last.
func (c *compiler) span(f filter) subject {
	own, _ := f.in(c.overTime[0])
	first, next := c.axis.column, fmt.Sprintf("(%s + %s)", c.axis.column, c.axis.step())
	switch sqlType := own.dimension.SQLType; {
	case f.Op == "is_null" || f.Op == "is_not_null":
		return subject{sql: first}
	case sqlType == date:
		return subject{sql: first, last: "(" + next + "::date - 1)", sqlType: date, grain: f.grain}
	case sqlType == timestamptz && c.axis.sqlType == date:
		first, next = c.midnight(first), c.midnight(next)
	}
	return subject{sql: first, last: "(" + next + " - interval '1 us')", sqlType: own.dimension.SQLType, grain: f.grain}
}
