package semantic

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"mcp_endpoint/gosrc/dev/harness"
)

// salesSQL has a month without rows, and a row at each end of March.
const salesSQL = `
	CREATE TABLE shop.sales (day date, buyer text, status text, amount int); GRANT SELECT ON shop.sales TO analyst;
	INSERT INTO shop.sales VALUES ('2025-01-01', 'a', 'paid', 10), ('2025-01-20', 'b', 'paid', 5),
		('2025-03-01', 'a', 'paid', 20), ('2025-03-31', 'c', 'open', 40), ('2025-04-10', 'a', 'paid', 80);
	SELECT aidb.create_semantic_model('{"name": "sales", "source": "shop.sales",
		"dimensions": [{"name": "day", "expr": "day"}, {"name": "status", "expr": "status"}],
		"measures": [{"name": "total", "agg": "sum", "expr": "amount"}, {"name": "mean", "agg": "avg", "expr": "amount"},
			{"name": "buyers", "agg": "count_distinct", "expr": "buyer"}]}');`

func kindSQL(name, kind, settings string) string {
	return metricSQL(fmt.Sprintf(`{"name": %q, "kind": {%q: {%s}}}`, name, kind, settings))
}

func measures(names string) string { return `"measures":[` + names + `]` }

func TestSemanticMetricsOverTime(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c, analyst := semanticShop(t)
	c.Admin(salesSQL + kindSQL("running", "cumulative", `"measure": "sales.total"`) +
		kindSQL("week", "cumulative", `"measure": "sales.total", "window": {"trailing": {"periods": 7.0}}`) +
		kindSQL("ytd", "cumulative", `"measure": "sales.total", "window": {"grain_to_date": {"grain": "year"}}`) +
		kindSQL("running_buyers", "cumulative", `"measure": "sales.buyers"`) +
		kindSQL("running_mean", "cumulative", `"measure": "sales.mean"`) +
		kindSQL("running_customers", "cumulative", `"measure": "customers.count"`) +
		kindSQL("previous", "offset", `"measure": "sales.total"`) + kindSQL("before_that", "offset", `"measure": "previous"`) +
		kindSQL("last_year", "offset", `"measure": "sales.total", "grain": "year"`) +
		kindSQL("last_month", "offset", `"measure": "sales.total", "grain": "month"`) + kindSQL("running_last_month", "cumulative", `"measure": "last_month"`) +
		kindSQL("part", "share", `"measure": "sales.total", "over": ["sales.status"]`) +
		metricSQL(`{"name": "running_paid", "filter": "status = 'paid' -- only", "kind": {"cumulative": {"measure": "sales.total"}}}`))
	byMonth, byDay := by("sales.day.month"), by("sales.day.day")

	for _, test := range []struct{ name, request, rows string }{
		{"a time filter does not cut a window", measures(`"running"`) + byMonth + where("sales.day", "gte", "2025-03"), `[["2025-03-01",75],["2025-04-01",155]]`},
		{"a trailing window looks back past the range", measures(`"week"`) + byDay + where("sales.day", "gte", "2025-04-01") + `,"limit":1`, `[["2025-04-01",40]]`},
		{"a running total is no plain sum", measures(`"running"`) + byDay + where("sales.day", "equals", "2025-03-31"), `[["2025-03-31",75]]`},
		{"a metric's filter is kept", measures(`"running_paid"`) + byMonth + where("sales.day", "equals", "2025-04"), `[["2025-04-01",115]]`},
		{"both of two offsets count", measures(`"before_that"`) + byMonth, `[["2025-01-01",null],["2025-02-01",null],["2025-03-01",15],["2025-04-01",0]]`},
		{"an average is of the window's rows", measures(`"running_mean"`) + byMonth + where("sales.day", "equals", "2025-03"), `[["2025-03-01","18.7500000000000000"]]`},
		{"a plain measure beside a window is still cut", measures(`"sales.total","running"`) + byMonth + where("sales.day", "in_range", "2025-03-15", "2025-03-31"), `[["2025-03-01",40,75]]`},
		{"a distinct count is of the window's rows", measures(`"running_buyers"`) + byMonth, `[["2025-01-01",2],["2025-02-01",2],["2025-03-01",3],["2025-04-01",3]]`},
		{"a running total without a time is the total", measures(`"running"`) + by("sales.status"), `[["open",40],["paid",115]]`},
		{"a moment picks its period", measures(`"running"`) + byMonth + where("sales.day", "gt", "2025-03-31T12:00"), `[["2025-04-01",155]]`},
		{"a filter on a metric comes last", measures(`"previous"`) + byMonth + where("running", "gt", "100"), `[["2025-04-01",60]]`},
	} {
		t.Run(test.name, func(t *testing.T) { assert.Equal(t, test.rows, ask(analyst.In(t), test.request)) })
	}

	for request, message := range map[string]string{
		measures(`"running_customers"`) + by("orders.placed.month"):                "'customers.count' cannot be added up by period",
		measures(`"running_last_month"`) + byDay:                                   "'last_month' cannot be added up by period",
		measures(`"running"`) + by("sales.day"):                                    "exactly one time dimension with a grain",
		measures(`"running"`) + `,"dimensions":["sales.day.day","sales.day.year"]`: "exactly one time dimension with a grain",
		measures(`"ytd"`) + by("sales.day.week"):                                   "not made of whole weeks",
		measures(`"last_year"`) + by("sales.day.week"):                             "not a whole number of weeks",
		measures(`"part"`) + byMonth:                                               "within 'sales.status': add that to the dimensions",
		measures(`"sales.total"`) + by("metric_time"):                              "needs a grain",
		measures(`"sales.total"`) + by("metric_time.hour"):                         "'sales.day' has no grain 'hour'",
		revenue + by("metric_time.month"):                                          "could be any of these in semantic model 'orders': placed, ship_on, wall_clock",
		measures(`"sales.total","refunds.total"`) + by("metric_time.year"):         "semantic model 'refunds' has none",
		`"dimensions":["metric_time.month"]`:                                       "needs a measure",
	} {
		assert.Contains(t, askFails(analyst, request), message, request)
	}

	amendModel(c, "orders", `{"default_time": "placed"}`)
	assert.Equal(t, `[["2025-03-01",60,230],["2025-04-01",80,7]]`,
		ask(analyst, measures(`"sales.total","orders.revenue"`)+by("metric_time.month")+where("metric_time", "gte", "2025-02")))
	assert.Contains(t, analyst.OK("list_semantic_models", nil), `"formula":"{sales.total} over the last 7 periods"`)

	c.Admin("UPDATE shop.sales SET day = '9999-12-31' WHERE amount = 80; UPDATE shop.sales SET day = '0001-01-02' WHERE amount = 5")
	assert.Contains(t, askFails(analyst, measures(`"running"`)+byDay), "the time axis is too long: it may have 100000 periods")
	assert.Equal(t, `[["2025-03-31",75,40,0]]`, ask(analyst, measures(`"running","week","previous"`)+byDay+where("sales.day", "equals", "2025-03-31")))
}

func TestSemanticHourlyAxisCrossesAClockChange(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c, analyst := semanticShop(t)
	c.Admin(`TRUNCATE shop.orders; INSERT INTO shop.orders (id, amount, placed) VALUES (1, 1, '2025-10-25 23:10Z'), (2, 2, '2025-10-26 01:10Z');` +
		kindSQL("running", "cumulative", `"measure": "orders.revenue"`) + kindSQL("yesterday", "offset", `"measure": "orders.revenue", "grain": "day"`))
	assert.Equal(t, `[["2025-10-26T00:00:00Z",1],["2025-10-26T01:00:00Z",3]]`,
		ask(analyst, measures(`"running"`)+by("orders.placed.hour")+inBerlin+where("orders.placed", "gte", "2025-10-26T00:30Z")))
	assert.Contains(t, askFails(analyst, measures(`"yesterday"`)+by("orders.placed.hour")+inBerlin), "does not always have the same hours")
	c.Admin("UPDATE shop.orders SET placed = '2025-10-26 23:59Z' WHERE id = 2")
	assert.Equal(t, `[["2025-10-26T23:00:00",1]]`, ask(analyst, measures(`"yesterday"`)+by("orders.wall_clock.hour")+inBerlin+where("yesterday", "is_not_null")))
}
