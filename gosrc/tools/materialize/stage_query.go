package materialize

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/sqltext"
	"mcp_endpoint/gosrc/tools"
)

// queryKeywords are those that a query starts with. There is none before a bracket.
var queryKeywords = []string{"SELECT", "WITH", "VALUES", "TABLE", ""}

func stageQuery(call *tools.Call, staging stagingTable, from *origin) (rows int64, err error) {
	sql, bound, err := bindParams(from.SQL, from.Params, nil)
	if err != nil {
		return 0, err
	}
	returnsRows, err := call.Conn.Check(sql)
	if err != nil {
		return 0, err
	}
	if keyword, _ := sqltext.Keyword(sql); !returnsRows || !slices.Contains(queryKeywords, keyword) {
		return 0, errors.New("'sql' must be a query: SELECT, WITH, VALUES or TABLE")
	}
	if len(bound) > len(from.Params) {
		if sql, bound, err = shareParams(call, from); err != nil {
			return 0, err
		}
	}
	args := lists.Map(bound, func(name string) any { return from.Params[name] })
	return call.Conn.Exec(staging.create()+" AS "+sql, args...)
}

// shareParams binds a parameter that is used in several places once for each type that those places gave it.
func shareParams(call *tools.Call, from *origin) (sql string, bound []string, err error) {
	types, err := call.Conn.CheckedParams()
	if err != nil {
		return "", nil, err
	}
	if sql, bound, err = bindParams(from.SQL, from.Params, types); err != nil {
		return "", nil, err
	}
	repeated, seen := 0, map[string]bool{}
	for _, name := range bound {
		if seen[name] {
			repeated += len(from.Params.String(name))
		}
		seen[name] = true
	}
	return sql, bound, call.Conn.ReserveArgs(repeated)
}

// bindParams numbers the uses of parameters, and returns the name behind each number. Uses share a number
// only if types, which has one for each use, shows them to be alike. Otherwise each takes the type of its place.
func bindParams(template string, params tools.Args, types []uint32) (sql string, bound []string, err error) {
	type binding struct {
		name string
		oid  uint32
	}
	unused, numbers, uses := maps.Clone(params), map[binding]int{}, 0
	sql, err = sqltext.ReplaceParams(template, func(name string) (string, error) {
		if !params.Has(name) {
			return "", fmt.Errorf("'params' has no value for ${param:%.100s}", name)
		}
		delete(unused, name)
		use := binding{name: name}
		if uses++; uses <= len(types) {
			use.oid = types[uses-1]
		}
		if use.oid == 0 || numbers[use] == 0 {
			bound = append(bound, name)
			numbers[use] = len(bound)
		}
		return "$" + strconv.Itoa(numbers[use]), nil
	})
	if err == nil && len(unused) > 0 {
		err = fmt.Errorf("'sql' does not use ${param:%.100s}; inside quotes it is only text", slices.Min(slices.Collect(maps.Keys(unused))))
	}
	for _, token := range sqltext.Scan(sql) {
		_, rest, _ := strings.Cut(token, "${param:")
		if name, _, closed := strings.Cut(rest, "}"); closed && params.Has(name) {
			return "", nil, fmt.Errorf("${param:%.100s} is inside quotes, where it is only text; join it with ||", name)
		}
	}
	return sql, bound, err
}
