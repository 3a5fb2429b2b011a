package semantic

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
)

var tpchDir = flag.String("tpch", "", "a directory with TPC-H's dss.ddl, its *.tbl files, and each query with its default values as N.sql")

// tpchRequests asks the questions that need no subquery, by number.
// A filter is "member op value;value", after its or_group or its related if it has one.
var tpchRequests = []struct {
	number                      int
	measures, dimensions, order string
	filters                     []string
	limit                       int
	via                         string
	// spare counts the last columns, which only say whose rows are meant and are no part of the answer.
	spare int
}{
	{number: 1, dimensions: "lineitem.l_returnflag lineitem.l_linestatus", filters: []string{"lineitem.l_shipdate lte 1998-09-02"},
		measures: "lineitem.sum_l_quantity lineitem.sum_l_extendedprice lineitem.revenue lineitem.charged " +
			"lineitem.mean_quantity lineitem.mean_price lineitem.mean_discount lineitem.count"},
	{number: 2, measures: "partsupp.count", spare: 1, order: "supplier.s_acctbal", limit: 100,
		dimensions: "supplier.s_acctbal nation.n_name supplier.s_name part.p_partkey part.p_mfgr supplier.s_address supplier.s_phone supplier.s_comment",
		filters:    []string{"part.p_size equals 15", "part.p_type ends_with BRASS", "region.r_name equals EUROPE", "none cheaper.region equals EUROPE"}},
	{number: 3, measures: "lineitem.revenue", dimensions: "orders.o_orderdate lineitem.l_orderkey orders.o_shippriority", order: "lineitem.revenue", limit: 10,
		filters: []string{"customer.c_mktsegment equals BUILDING", "orders.o_orderdate lt 1995-03-15", "lineitem.l_shipdate gt 1995-03-15"}},
	{number: 4, measures: "orders.count", dimensions: "orders.o_orderpriority",
		filters: []string{"orders.o_orderdate.quarter equals 1993-07", "lineitem.late equals true"}},
	{number: 5, measures: "lineitem.revenue", dimensions: "nation.n_name", order: "lineitem.revenue",
		filters: []string{"lineitem.domestic equals true", "region.r_name equals ASIA", "orders.o_orderdate equals 1994"}},
	{number: 6, measures: "lineitem.discounts",
		filters: []string{"lineitem.l_shipdate equals 1994", "lineitem.l_discount in_range 0.05;0.07", "lineitem.l_quantity lt 24"}},
	{number: 7, measures: "lineitem.revenue", dimensions: "supplier.nation customer.nation lineitem.l_shipdate.year", filters: []string{
		"lineitem.l_shipdate in_range 1995;1996",
		"1 supplier.nation equals FRANCE", "1 customer.nation equals GERMANY", "2 supplier.nation equals GERMANY", "2 customer.nation equals FRANCE"}},
	{number: 8, measures: "from_brazil", dimensions: "orders.o_orderdate.year", via: "customer",
		filters: []string{"region.r_name equals AMERICA", "orders.o_orderdate in_range 1995;1996", "part.p_type equals ECONOMY ANODIZED STEEL"}},
	{number: 9, measures: "lineitem.profit", dimensions: "nation.n_name orders.o_orderdate.year", filters: []string{"part.p_name contains green"}},
	{number: 10, measures: "lineitem.revenue", order: "lineitem.revenue", limit: 20, via: "customer",
		dimensions: "customer.c_custkey customer.c_name customer.c_acctbal nation.n_name customer.c_address customer.c_phone customer.c_comment",
		filters:    []string{"orders.o_orderdate.quarter equals 1993-10", "lineitem.l_returnflag equals R"}},
	{number: 11, measures: "partsupp.stock_value", dimensions: "partsupp.ps_partkey", order: "partsupp.stock_value",
		filters: []string{"nation.n_name equals GERMANY", "stock_share gt ONE_SUPPLIER"}},
	{number: 12, measures: "lineitem.pressing lineitem.routine", dimensions: "lineitem.l_shipmode", filters: []string{
		"lineitem.l_shipmode in MAIL;SHIP", "lineitem.late equals true", "lineitem.sent_in_time equals true", "lineitem.l_receiptdate equals 1994"}},
	{number: 14, measures: "promoted", filters: []string{"lineitem.l_shipdate equals 1995-09"}},
	{number: 15, measures: "lineitem.revenue", dimensions: "supplier.s_suppkey supplier.s_name supplier.s_address supplier.s_phone",
		order: "lineitem.revenue", limit: 1, filters: []string{"lineitem.l_shipdate.quarter equals 1996-01"}},
	{number: 16, measures: "partsupp.suppliers", dimensions: "part.p_brand part.p_type part.p_size", order: "partsupp.suppliers", filters: []string{
		"part.p_brand not_equals Brand#45", "part.medium_polished equals false", "part.p_size in 49;14;23;45;19;3;36;9", "supplier.complained_of equals false"}},
	{number: 18, measures: "lineitem.sum_l_quantity", order: "orders.o_totalprice", limit: 100, filters: []string{"lineitem.sum_l_quantity gt 300"},
		dimensions: "orders.o_orderkey orders.o_orderdate orders.o_totalprice customer.c_custkey customer.c_name"},
	{number: 19, measures: "lineitem.revenue", filters: []string{
		"lineitem.l_shipmode in AIR;AIR REG", "lineitem.l_shipinstruct equals DELIVER IN PERSON",
		"1 part.p_brand equals Brand#12", "1 part.p_container in SM CASE;SM BOX;SM PACK;SM PKG", "1 lineitem.l_quantity in_range 1;11", "1 part.p_size in_range 1;5",
		"2 part.p_brand equals Brand#23", "2 part.p_container in MED BAG;MED BOX;MED PKG;MED PACK", "2 lineitem.l_quantity in_range 10;20", "2 part.p_size in_range 1;10",
		"3 part.p_brand equals Brand#34", "3 part.p_container in LG CASE;LG BOX;LG PACK;LG PKG", "3 lineitem.l_quantity in_range 20;30", "3 part.p_size in_range 1;15"}},
	{number: 21, measures: "lineitem.count", dimensions: "supplier.s_name", order: "lineitem.count", limit: 100, filters: []string{
		"orders.o_orderstatus equals F", "lineitem.late equals true", "nation.n_name equals SAUDI ARABIA",
		"some other_line.late in true;false", "none other_line.late equals true"}},
}

// BenchmarkTPCH compares each request's answer and time with those of TPC-H's own query.
func BenchmarkTPCH(b *testing.B) {
	if *tpchDir == "" {
		b.Skip("needs -tpch")
	}
	open := func(name string) string {
		content, err := os.ReadFile(filepath.Join(*tpchDir, name))
		require.NoError(b, err)
		return string(content)
	}
	c := harness.Start(b, "max_rows", "100000")
	analyst := c.Agent("analyst")
	c.Admin(open("dss.ddl") + "; GRANT SELECT ON ALL TABLES IN SCHEMA public TO analyst")
	loader := c.HoldOpen("")
	for table := range strings.FieldsSeq("region nation part supplier customer orders partsupp lineitem") {
		_, err := loader.CopyFrom(b.Context(), strings.NewReader(strings.ReplaceAll(open(table+".tbl"), "|\n", "\n")), "COPY "+table+" FROM STDIN (DELIMITER '|')")
		require.NoError(b, err)
	}
	c.Admin(harness.ReadSource(b, "gosrc/dev/e2e/semantic/testdata/tpch_models.sql"))
	c.Admin("VACUUM ANALYZE")
	oneSupplier := c.Value("SELECT 1.0 / count(*) FROM supplier")

	for _, test := range tpchRequests {
		var filters []questionFilter
		for _, text := range test.filters {
			var f questionFilter
			if first, rest, _ := strings.Cut(text, " "); len(first) == 1 {
				f.OrGroup, text = new(int(first[0]-'0')), rest
			} else if first == "some" || first == "none" {
				f.Related, text = first, rest
			}
			parts := strings.SplitN(strings.Replace(text, "ONE_SUPPLIER", oneSupplier, 1), " ", 3)
			f.Member, f.Op, f.Values = parts[0], parts[1], strings.Split(parts[2], ";")
			filters = append(filters, f)
		}
		request := args{"measures": strings.Fields(test.measures), "dimensions": strings.Fields(test.dimensions),
			"via": strings.Fields(test.via), "filters": filters, "max_rows": 100000}
		if test.order != "" {
			request["order_by"] = []questionOrder{{test.order, "desc"}}
		}
		if test.limit > 0 {
			request["limit"] = test.limit
		}
		b.Run(fmt.Sprint("Q", test.number), func(b *testing.B) {
			analyst, sql := analyst.In(b), args{"sql": open(fmt.Sprint(test.number, ".sql")), "max_rows": 100000}
			compareTimes(b, "semantic", func() string { return unordered(b, analyst.OK("semantic_query", request), test.spare) },
				"sql", func() string { return unordered(b, analyst.OK("query", sql), 0) })
		})
	}
}

// unordered spells a reply's rows the same whatever the order of rows and columns, and whether a year is a number or a date.
func unordered(t testing.TB, reply string, spare int) string {
	var rows []string
	for _, row := range harness.Decode[struct{ Rows [][]any }](t, reply).Rows {
		var cells []string
		for _, value := range row[:len(row)-spare] {
			cells = append(cells, comparableText(strings.TrimSuffix(fmt.Sprint(value), "-01-01")))
		}
		rows = append(rows, fmt.Sprint(slices.Sorted(slices.Values(cells))))
	}
	require.NotEmpty(t, rows)
	return strings.Join(slices.Sorted(slices.Values(rows)), "\n")
}
