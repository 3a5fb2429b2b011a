package materialize

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"mcp_endpoint/gosrc/sqltext"
	"mcp_endpoint/gosrc/tools"
)

// queryKeywords are those that a query starts with. There is none before a bracket.
var queryKeywords = []string{"SELECT", "WITH", "VALUES", "TABLE", ""}

func stageQuery(call *tools.Call, staging stagingTable, from *origin) (rows int64, err error) {
	sql, args, err := bindParams(from.SQL, from.Params)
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
	return call.Conn.Exec(staging.create()+" AS "+sql, args...)
}

// bindParams gives each use of a parameter its own number, so that each takes the type of its place.
func bindParams(sql string, params tools.Args) (bound string, args []any, err error) {
	unused := maps.Clone(params)
	bound, err = sqltext.ReplaceParams(sql, func(name string) (string, error) {
		value, given := params[name]
		if !given {
			return "", fmt.Errorf("'params' has no value for ${param:%.100s}", name)
		}
		delete(unused, name)
		args = append(args, value)
		return "$" + strconv.Itoa(len(args)), nil
	})
	if err == nil && len(unused) > 0 {
		err = fmt.Errorf("'sql' does not use ${param:%.100s}; inside quotes it is only text", slices.Min(slices.Collect(maps.Keys(unused))))
	}
	return bound, args, err
}
