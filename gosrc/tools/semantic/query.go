package semantic

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/semantic"
	"mcp_endpoint/gosrc/tools"
)

var semanticQuery = tools.Tool{
	Name: "semantic_query",
	Description: "Compute measures by dimensions, across related models. It writes the joins and never counts a row twice. " +
		"Name members as model.member, and a metric by its bare name. Returns columns, types and rows.",
	Params: []tools.Param{
		{Name: "measures", Kind: tools.String, Array: true, Description: "Such as orders.revenue"},
		{Name: "dimensions", Kind: tools.String, Array: true, Description: "To group by. A time may take a grain: orders.placed.month"},
		{Name: "filters", Kind: tools.Object, Array: true, Description: "All must hold. One on a measure applies after grouping", Fields: []tools.Param{
			{Name: "member", Kind: tools.String, Required: true},
			{Name: "op", Kind: tools.String, Required: true, Enum: semantic.Operators},
			{Name: "values", Kind: tools.String, Array: true, Description: "in_range takes [first, last]. 2025, 2025-03 and 2025-03-31 mean the whole period"},
		}},
		{Name: "segments", Kind: tools.String, Array: true, Description: "Named filters, as model.segment"},
		{Name: "order_by", Kind: tools.Object, Array: true, Fields: []tools.Param{
			{Name: "member", Kind: tools.String, Required: true},
			{Name: "direction", Kind: tools.String, Enum: []string{"asc", "desc"}},
		}},
		{Name: "limit", Kind: tools.Integer},
		{Name: "time_zone", Kind: tools.String, Description: "Such as Europe/Berlin. Default UTC"},
		{Name: "params", Kind: tools.Object, Description: "A value for each of the models' required_params"},
		tools.MaxRowsParam,
		tools.QueryIDParam,
		{Name: "explain", Kind: tools.Boolean, Description: "Return the SQL and run nothing"},
	},
	Effect:         tools.Reads,
	NeedsExtension: true,
	Run:            runQuery,
}

func runQuery(call *tools.Call) error {
	defer call.AllowCancelQuery()()
	query, err := compile(call.Conn, readRequest(call.Args))
	if err != nil {
		return err
	}
	if len(query.UnusedParams) > 0 {
		call.Conn.Notice("NOTICE: no model in this query takes these params, so they restrict nothing: " + strings.Join(query.UnusedParams, ", "))
	}
	if query.Timeout > 0 {
		// Not statement_timeout: setting that would lift a role's shorter one.
		defer time.AfterFunc(query.Timeout, func() {
			call.Cancel(fmt.Errorf("the query was cancelled by the timeout of %s that semantic model '%s' sets\nHINT: Filter it to fewer rows.",
				query.Timeout, query.TimeoutModel))
		}).Stop()
	}
	if !call.Args.Bool("explain", false) {
		return blame(query, call.WriteTable(tools.Table{SQL: query.SQL, Args: query.Args, Columns: query.Columns, MaxRows: query.MaxRows}))
	}
	if _, err := call.Conn.Check(query.SQL); err != nil {
		return blame(query, err)
	}
	return call.WriteJSON(struct {
		SQL    string `json:"sql"`
		Params []any  `json:"params"`
	}{query.SQL, query.Args})
}

func readRequest(args tools.Args) semantic.Request {
	request := semantic.Request{
		Measures: args.Strings("measures"), Dimensions: args.Strings("dimensions"), Segments: args.Strings("segments"),
		TimeZone: args.String("time_zone"), Params: args.StringMap("params"),
		Filters: each(args.Objects("filters"), func(filter tools.Args) semantic.Filter {
			return semantic.Filter{Member: filter.String("member"), Op: filter.String("op"), Values: filter.Strings("values")}
		}),
		OrderBy: each(args.Objects("order_by"), func(order tools.Args) semantic.Order {
			return semantic.Order{Member: order.String("member"), Descending: order.String("direction") == "desc"}
		}),
	}
	if args.Has("limit") {
		request.Limit = new(args.Int("limit", 0))
	}
	return request
}

func compile(conn *pg.Conn, request semantic.Request) (*semantic.Query, error) {
	if err := request.Check(); err != nil {
		return nil, err
	}
	models, complete := request.NamedModels()
	catalog, err := readCatalog(conn, scope{everything: !complete, models: models}, request.Zone())
	if err != nil {
		return nil, err
	}
	return semantic.Compile(catalog, request)
}

// blame names the model behind a name or type that Postgres could not resolve. It drops the position, as the caller has no SQL.
func blame(query *semantic.Query, err error) error {
	const unresolved, denied, noSchema = "42", "42501", "3F000"
	reported, ok := errors.AsType[*pg.Error](err)
	if !ok {
		return err
	}
	switch code := reported.Code; {
	case code == denied || code != noSchema && !strings.HasPrefix(code, unresolved):
	case reported.Where != "":
		reported.Detail = "It arose in: " + reported.Where
		reported.Hint = "Semantic queries search only pg_catalog. A function that needs more must have its own SET search_path."
	default:
		reported.Detail = fmt.Sprintf("Semantic model '%s' no longer fits the database.", strings.Join(query.ModelsAt(int(reported.Position)), "' or '"))
		reported.Hint = "A member of aidb_admins must define it anew. Members that do not need what is missing still work."
	}
	reported.Position = 0
	return reported
}
