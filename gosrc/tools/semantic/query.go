package semantic

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/rawjson"
	"mcp_endpoint/gosrc/semantic"
	"mcp_endpoint/gosrc/tools"
)

// Classes of SQLSTATE, and single codes.
const badData, unresolved, denied, noTable, noSchema = "22", "42", "42501", "42P01", "3F000"

// maxTries bounds how often a request is compiled, if its tables are replaced meanwhile.
const maxTries = 10

var semanticQuery = tools.Tool{
	Name: "semantic_query",
	Description: "Compute measures by dimensions, across related models. It writes the joins and never counts a row twice. " +
		"Name members as model.member, a metric by its bare name.",
	Params: []tools.Param{
		{Name: "measures", Kind: tools.String, Array: true},
		{Name: "dimensions", Kind: tools.String, Array: true, Description: "A time may take a grain: orders.placed.month. metric_time.month is each measure's own time"},
		{Name: "filters", Kind: tools.Object, Array: true, Description: "All must hold. One on a measure applies after grouping", Fields: []tools.Param{
			{Name: "member", Kind: tools.String, Required: true},
			{Name: "op", Kind: tools.String, Required: true, Enum: semantic.Operators},
			{Name: "values", Kind: tools.String, Array: true, Description: "in_range takes [first, last]. 2025 or 2025-03 means the whole period"},
			{Name: "or_group", Kind: tools.Integer, Description: "All filters of any one number must hold"},
			{Name: "related", Kind: tools.String, Enum: []string{"some", "none"}, Description: "Matching rows across a to-many join"},
		}},
		{Name: "segments", Kind: tools.String, Array: true},
		{Name: "via", Kind: tools.String, Array: true, Description: "Models or model.relationships to join through"},
		{Name: "order_by", Kind: tools.Object, Array: true, Fields: []tools.Param{
			{Name: "member", Kind: tools.String, Required: true},
			{Name: "direction", Kind: tools.String, Enum: []string{"asc", "desc"}},
		}},
		{Name: "limit", Kind: tools.Integer},
		{Name: "time_zone", Kind: tools.String, Description: "Such as Europe/Berlin. Default UTC"},
		{Name: "params", Kind: tools.Object, Description: "Values for required_params"},
		{Name: "fresh", Kind: tools.Boolean, Description: "Use no rollup"},
		tools.MaxRowsParam,
		tools.MaxBytesParam,
		tools.SaveAsParam,
		tools.ChartParam,
		tools.QueryIDParam,
		{Name: "explain", Kind: tools.Boolean, Description: "Return the SQL and run nothing"},
	},
	Effect:         tools.Reads,
	NeedsExtension: true,
	Run:            runQuery,
}

func runQuery(call *tools.Call) error {
	defer call.AllowCancelQuery()()
	request := readRequest(call.Args)
	for tries := 1; ; tries++ {
		query, err := compile(call.Conn, request)
		if err != nil {
			return err
		}
		err = lockAndAnswer(call, query)
		switch {
		case query.Rollup != nil && isUnreadable(err):
			call.Conn.Restart()
			call.Out.Reset()
			request.Fresh = true
		case !errors.Is(err, errTableChanged) || tries >= maxTries:
			for _, notice := range query.Notices {
				call.Conn.Notice("NOTICE: " + notice)
			}
			return blame(query, err)
		}
	}
}

func lockAndAnswer(call *tools.Call, query *semantic.Query) error {
	if query.Timeout > 0 {
		// Not statement_timeout: setting that would lift a role's shorter one.
		timeout, model := query.Timeout, query.TimeoutModel
		defer time.AfterFunc(timeout, func() {
			call.Cancel(fault.New("the query was cancelled by the timeout of %s that semantic model '%s' sets", timeout, model).WithHint("Filter it to fewer rows."))
		}).Stop()
	}
	if query.Rollup == nil {
		if err := lockTables(call.Conn, query.Models); err != nil {
			return err
		}
	}
	return answer(call, query)
}

// isUnreadable reports whether a rollup may be the cause of an error: it has just been replaced, or a type in it has changed.
func isUnreadable(err error) bool {
	return strings.HasPrefix(pg.Code(err), badData) || strings.HasPrefix(pg.Code(err), unresolved)
}

// provenance is what a reply says of how its numbers came about.
type provenance struct {
	Routes []semantic.Choice `json:"routes,omitempty"`
	Rollup *usedRollup       `json:"rollup,omitempty"`
}

type usedRollup struct {
	Name string    `json:"name"`
	AsOf time.Time `json:"as_of"`
}

func answer(call *tools.Call, query *semantic.Query) error {
	about := provenance{Routes: query.Routes}
	if query.Rollup != nil {
		about.Rollup = &usedRollup{query.Rollup.Name, query.Rollup.AsOf.UTC()}
	}
	if !call.Args.Bool("explain", false) {
		keys, err := rawjson.Marshal(about)
		if err != nil {
			return err
		}
		return call.WriteTable(tools.Table{
			SQL: query.SQL, Args: query.Args, Columns: query.Columns, MaxRows: query.MaxRows, Keys: string(keys[len("{") : len(keys)-len("}")]),
		})
	}
	if _, err := call.Conn.Check(query.SQL); err != nil {
		return err
	}
	return call.WriteJSON(struct {
		SQL    string `json:"sql"`
		Params []any  `json:"params"`
		provenance
	}{query.SQL, query.Args, about})
}

func readRequest(args tools.Args) semantic.Request {
	request := semantic.Request{
		Measures: args.Strings("measures"), Dimensions: args.Strings("dimensions"), Segments: args.Strings("segments"),
		Via: args.Strings("via"), Fresh: args.Bool("fresh", false), TimeZone: args.String("time_zone"), Params: args.StringMap("params"),
		Filters: lists.Map(args.Objects("filters"), func(filter tools.Args) semantic.Filter {
			read := semantic.Filter{Member: filter.String("member"), Op: filter.String("op"), Values: filter.Strings("values"), Related: filter.String("related")}
			if filter.Has("or_group") {
				read.OrGroup = new(filter.Int("or_group", 0))
			}
			return read
		}),
		OrderBy: lists.Map(args.Objects("order_by"), func(order tools.Args) semantic.Order {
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
	return semantic.Compile(openCatalog(conn, request.Zone()), request)
}

// blame names the model behind a name or type that Postgres could not resolve. It drops the position, as the caller has no SQL.
func blame(query *semantic.Query, err error) error {
	reported, ok := errors.AsType[*pg.Error](err)
	if !ok {
		return err
	}
	if refusal := query.Refusal(reported.Message); refusal != nil {
		return refusal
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
