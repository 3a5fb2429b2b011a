package semantic

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"mcp_endpoint/gosrc/dev/harness"
)

// draftedSQL makes a table that everyone can read, and its drafted model.
func draftedSQL(name, columns, rows string) string {
	return "CREATE TABLE " + name + " (" + columns + "); INSERT INTO " + name + " VALUES " + rows + "; GRANT SELECT ON " + name + " TO PUBLIC;" +
		"SELECT aidb.create_semantic_model(aidb.draft_semantic_model('" + name + "'));"
}

func TestSemanticWindowsAndBalances(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	c, analyst := semanticShop(t)
	const month = `"window": {"trailing": {"periods": 30, "grain": "day"}}`
	c.Admin(salesSQL +
		draftedSQL("profits", "day date, profit int", "('2025-01-10', -200), ('2025-02-10', -100), ('2025-03-10', -300), ('2025-04-10', 150)") +
		draftedSQL("plans", "ends timestamptz, seats int", "('2025-01-05Z', 2), ('2025-03-05Z', 4), ('infinity', 1), ('-infinity', 8), (NULL, 16)") +
		draftedSQL("accounts", "day date, name text, balance int", `('2025-01-01', 'x', 100), ('2025-01-01', 'y', 300),
			('2025-01-31', 'x', 150), ('2025-01-31', 'y', 350), ('2025-02-28', 'x', 10), ('2025-02-28', 'y', 20), ('2025-02-03', 'z', 1)`) +
		draftedSQL("fees", "fee money", "(10.5), (4.25)") +
		draftedSQL("visits", "opened timestamptz, closed date, n int", `('2025-01-31 22:10Z', '2025-02-01', 1), ('2025-01-31 23:10Z', '2025-03-01', 2)`) +
		kindSQL("running", "cumulative", `"measure": "sales.total"`) +
		kindSQL("seven", "cumulative", `"measure": "sales.total", "window": {"trailing": {"periods": 7}}`) +
		kindSQL("last", "cumulative", `"measure": "sales.total", `+month) +
		kindSQL("first", "cumulative", `"measure": "sales.total", "period_agg": "first", `+month) +
		kindSQL("average", "cumulative", `"measure": "sales.total", "period_agg": "average"`) +
		kindSQL("recent_buyers", "cumulative", `"measure": "sales.buyers", "window": {"trailing": {"periods": 60, "grain": "day"}}`) +
		kindSQL("daily", "cumulative", `"measure": "sales.total", "agg": "avg", "window": {"trailing": {"periods": 14, "grain": "day"}}`) +
		kindSQL("last_hour", "cumulative", `"measure": "visits.sum_n", "window": {"trailing": {"periods": 1, "grain": "hour"}}`) +
		kindSQL("growth", "offset", `"measure": "profits.sum_profit", "output": "growth"`) +
		kindSQL("seats", "cumulative", `"measure": "plans.sum_seats"`) +
		metricSQL(`{"name": "filled", "fill_gaps": true, "hidden": true, "kind": {"derived": {"expr": "{sales.total}"}}}`) + derivedSQL("doubled", "2 * {filled}"))
	amendModel(c, "fees", `{"measures": [{"name": "total", "agg": "sum", "expr": "fee"}]}`)
	amendModel(c, "visits", `{"default_time": "opened", "measures": [{"name": "sum_n", "agg": "sum", "expr": "n"}, {"name": "ended", "agg": "count", "time": "closed"}]}`)
	amendModel(c, "accounts", `{"measures": [{"name": "closing", "agg": "sum", "expr": "balance", "snapshot": {"time": "day"}},
		{"name": "each", "agg": "sum", "expr": "balance", "snapshot": {"time": "day", "per": ["name"]}},
		{"name": "opening", "agg": "sum", "expr": "balance", "snapshot": {"time": "day", "pick": "first"}}]}`)
	byMonth, march := by("metric_time.month"), where("metric_time", "equals", "2025-03")

	for _, test := range []struct{ name, request, rows string }{
		{"30 days by month", measures(`"last","first"`) + byMonth, `[["2025-01-01",5,10],["2025-02-01",0,5],["2025-03-01",40,20],["2025-04-01",80,40]]`},
		{"an average of the days", measures(`"average"`) + byMonth + where("sales.day", "equals", "2025-02"), `[["2025-02-01","15.0000000000000000"]]`},
		{"an average of 14 days by week", measures(`"daily"`) + by("metric_time.week") + where("sales.day", "equals", "2025-04-13"), `[["2025-04-07","8.5714285714285714"]]`},
		{"distinct values in 60 days", measures(`"recent_buyers"`) + byMonth, `[["2025-01-01",2],["2025-02-01",2],["2025-03-01",2],["2025-04-01",2]]`},
		{"an hour by day", measures(`"last_hour"`) + by("metric_time.day"), `[["2025-01-31",2]]`},
		{"an hour by day in a zone", measures(`"last_hour"`) + by("metric_time.day") + inBerlin, `[["2025-01-31",1],["2025-02-01",0]]`},
		{"a bound ends the window", measures(`"running","last"`) + byMonth + where("sales.day", "lte", "2025-03-05"),
			`[["2025-01-01",15,5],["2025-02-01",15,0],["2025-03-01",35,20]]`},
		{"a range goes past the last row", measures(`"running"`) + byMonth + where("sales.day", "in_range", "2025-05", "2025-06"), `[["2025-05-01",155],["2025-06-01",155]]`},
		{"but not into the future", measures(`"running"`) + byMonth + where("sales.day", "in_range", "2900", "2901"), `[]`},
		{"a smaller loss is growth", measures(`"growth"`) + byMonth,
			`[["2025-01-01",null],["2025-02-01","0.50000000000000000000"],["2025-03-01","-2.0000000000000000"],["2025-04-01","1.5000000000000000"]]`},
		{"infinite times are in no window", measures(`"seats"`) + byMonth + where("plans.ends", "lte", "2025-03"), `[["2025-01-01",2],["2025-02-01",2],["2025-03-01",6]]`},
		{"nor on the axis", measures(`"seats"`) + byMonth, `[["2025-01-01",2],["2025-02-01",2],["2025-03-01",6]]`},
		{"balances", measures(`"accounts.closing","accounts.each","accounts.opening"`) + byMonth, `[["2025-01-01",500,500,400],["2025-02-01",30,31,1]]`},
		{"a balance without periods", measures(`"accounts.closing"`), `[[30]]`},
		{"a measure's own time", measures(`"visits.sum_n","visits.ended"`) + byMonth, `[["2025-01-01",3,0],["2025-02-01",null,1],["2025-03-01",null,1]]`},
		{"gaps are filled", measures(`"doubled"`) + byMonth, `[["2025-01-01",30],["2025-02-01",0],["2025-03-01",120],["2025-04-01",160]]`},
		{"money", measures(`"fees.total"`), `[["14.75"]]`},
	} {
		t.Run(test.name, func(t *testing.T) { assert.Equal(t, test.rows, ask(analyst.In(t), test.request)) })
	}

	assert.Contains(t, analyst.Call("semantic_query", "{"+measures(`"seven"`)+byMonth+march+"}").Notices, "7 months")
	assert.Empty(t, analyst.Call("semantic_query", "{"+measures(`"last"`)+byMonth+march+"}").Notices)
	assert.NotContains(t, analyst.OK("list_semantic_models", nil), `"name":"filled"`)
	assert.Contains(t, analyst.OK("describe_semantic_model", args{"name": "accounts"}), `"snapshot":{"time":"day","per":["name"]}`)

	t.Run("what no request could compute is not defined", func(t *testing.T) {
		c.Admin(derivedSQL("debt", "-{accounts.closing}") + kindSQL("mean_balance", "cumulative", `"measure": "accounts.closing", "agg": "avg"`) +
			derivedSQL("raised", "{sales.total} + 100") + kindSQL("raised_before", "offset", `"measure": "raised"`))
		assert.Equal(t, `[["2025-01-01","500.0000000000000000"],["2025-02-01","265.0000000000000000"]]`, ask(analyst.In(t), measures(`"mean_balance"`)+byMonth))
		for settings, part := range map[string]string{
			`"measure": "debt", ` + month: "accounts.closing", `"measure": "growth", ` + month: "growth",
			`"measure": "sales.mean", "agg": "avg"`: "sales.mean", `"measure": "paid_share", "agg": "avg"`: "paid_share",
			`"measure": "growth"`: "growth", `"measure": "raised", "agg": "avg"`: "raised", `"measure": "raised_before"`: "raised",
		} {
			_, err := c.Exec("postgres", kindSQL("never", "cumulative", settings))
			assert.ErrorContains(t, err, `kind.cumulative.measure: "`+part+`" cannot be added up by period`)
		}
		_, err := c.Exec("postgres", kindSQL("never", "share", `"measure": "last", "over": ["sales.status"]`))
		assert.ErrorContains(t, err, `kind.share.over: "last" has no total across periods`)
	})

	t.Run("a share of a window has the other groups' rows in its total", func(t *testing.T) {
		c.Admin(kindSQL("buyers_part", "share", `"measure": "recent_buyers", "over": ["metric_time"]`) +
			kindSQL("sixty", "cumulative", `"measure": "sales.total", "window": {"trailing": {"periods": 60, "grain": "day"}}`) +
			kindSQL("sixty_part", "share", `"measure": "sixty", "over": ["metric_time"]`) +
			derivedSQL("percent", "round(100 * {sixty_part})::int") + derivedSQL("buyers_percent", "round(100 * {buyers_part})::int"))
		byStatus := `,"dimensions":["metric_time.month","sales.status"]`
		assert.Equal(t, `[["2025-03-01","open",67],["2025-03-01","paid",33]]`, ask(analyst.In(t), measures(`"percent"`)+byStatus+march))
		assert.Equal(t, `[["2025-03-01","open",50],["2025-03-01","paid",50]]`, ask(analyst.In(t), measures(`"buyers_percent"`)+byStatus+march))

		c.Admin("INSERT INTO shop.sales VALUES ('0001-01-02', 'z', 'paid', 1)")
		defer c.Admin("DELETE FROM shop.sales WHERE buyer = 'z'")
		assert.Equal(t, `[["2025-03-31","open",67],["2025-03-31","paid",33]]`, ask(analyst.In(t),
			measures(`"percent"`)+`,"dimensions":["metric_time.day","sales.status"]`+where("metric_time", "equals", "2025-03-31")), "a stray date is out of reach")
	})

	t.Run("only what is proved additive is added", func(t *testing.T) {
		analyst := analyst.In(t)
		c.Admin(derivedSQL("inner", "{sales.total}") + kindSQL("before", "offset", `"measure": "inner"`) + kindSQL("outer", "cumulative", `"measure": "before"`))
		for _, expression := range []string{"div({sales.total}, nullif({profits.count}, 0))", "{sales.total} + 100", "abs({sales.total})", "{sales.total} * {sales.total}"} {
			c.Admin(derivedSQL("inner", expression))
			assert.Contains(t, askFails(analyst, measures(`"outer"`)+byMonth), "'before' cannot be added up by period", expression)
		}
		c.Admin(derivedSQL("inner", "2 * coalesce({sales.total}, 0) - {profits.count}"))
		assert.Equal(t, `[["2025-03-01",28]]`, ask(analyst, measures(`"outer"`)+byMonth+march))
	})

	t.Run("a window costs no measure a row", func(t *testing.T) {
		analyst := analyst.In(t)
		c.Admin(draftedSQL("members", "id int PRIMARY KEY, joined date", "(1, '2025-01-05'), (2, '2025-02-05')") +
			draftedSQL("bookings", "member int REFERENCES members, day date", "(1, '2025-01-06'), (1, '2025-02-06'), (1, '2025-03-06'), (2, '2025-03-07')") +
			kindSQL("all_members", "cumulative", `"measure": "members.count"`))
		january := byMonth + where("members.joined", "equals", "2025-01")
		assert.Equal(t, `[["2025-01-01",1],["2025-02-01",1],["2025-03-01",1]]`, ask(analyst, measures(`"bookings.count"`)+january))
		assert.Contains(t, askFails(analyst, measures(`"bookings.count","all_members"`)+january), "it is the time of only some of the measures")
	})
}
