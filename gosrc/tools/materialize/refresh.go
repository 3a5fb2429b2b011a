package materialize

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/nearest"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/tools"
)

//go:embed refreshable.sql
var refreshableSQL string

// notConcurrently holds the errors by which Postgres says that a view cannot be refreshed concurrently:
// it has no unique index, no rows yet or a column without equality, or the role may make no temporary table.
var notConcurrently = []string{"55000", "0A000", "42883", "42501"}

// ownsView finds materialized views by their rules, since pg_class has no index on a relation's kind.
const ownsView = `EXISTS (SELECT FROM pg_rewrite WHERE ev_class >= 16384
	AND (SELECT relkind = 'm' AND pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = ev_class))`

var refreshTable = tools.Tool{
	Name:        "refresh_table",
	Description: "Reload your materialized table from its origin, or refresh your materialized view.",
	Params:      []tools.Param{{Name: "table", Kind: tools.String, Required: true}},
	Effect:      tools.Writes, InBlock: true, NeedsExtension: true, Imports: true,
	ListedIf: mayCreate + " OR " + ownsView,
	Run:      runRefresh,
}

func runRefresh(call *tools.Call) error {
	if err := setUp(call); err != nil {
		return err
	}
	target, err := findRefreshable(call, call.Args.String("table"))
	if err != nil {
		return err
	}
	if err := target.requireOwner(); err != nil {
		return err
	}
	refresh := reload
	if target.Kind == materializedView {
		refresh = refreshView
	}
	if target, err = refresh(call, target); err != nil {
		return err
	}
	return call.WriteJSON(struct {
		Table       string  `json:"table"`
		RowsWritten int64   `json:"rows_written"`
		SizeBytes   int64   `json:"size_bytes"`
		ExpiresAt   *string `json:"expires_at"`
	}{target.Qualified, call.Rows, target.Size, nil})
}

func findRefreshable(call *tools.Call, name string) (*table, error) {
	var candidates []struct {
		Schema, Name, Qualified string
		Matches                 bool
	}
	if err := ownQuery(call, &candidates, refreshableSQL, name); err != nil {
		return nil, err
	}
	var matching, others []string
	for _, candidate := range candidates {
		if candidate.Matches {
			matching = append(matching, candidate.Qualified)
		} else {
			others = append(others, candidate.Qualified)
		}
	}
	if len(matching) > 1 {
		return nil, fmt.Errorf("%.100q could be any of: %s", name, strings.Join(matching, ", "))
	}
	if len(matching) == 1 {
		if found, err := inspect(call, candidates[0].Schema, candidates[0].Name); found != nil || err != nil {
			return found, err
		}
	}
	hint := "Make one with materialize."
	if near := nearest.Names(name, others, 3); len(near) > 0 {
		hint = "Yours include " + strings.Join(near, ", ") + "."
	}
	return nil, fault.New("%.100q is neither a table in schema materialized nor a materialized view", name).WithHint("%s", hint)
}

func reload(call *tools.Call, target *table) (*table, error) {
	// The lock keeps a replacement from changing the origin meanwhile, which this refresh would then undo.
	locked, err := lockOwn(call, target.Name, "SHARE UPDATE EXCLUSIVE")
	if locked == nil || err != nil {
		return nil, cmp.Or[error](err, fault.New("%s was dropped meanwhile", target.Qualified))
	}
	return build(call, target.Name, locked.Origin)
}

func refreshView(call *tools.Call, view *table) (*table, error) {
	err := call.Conn.Try(func() error {
		_, err := call.Conn.Exec("REFRESH MATERIALIZED VIEW CONCURRENTLY " + view.Qualified)
		return err
	})
	if slices.Contains(notConcurrently, pg.Code(err)) {
		_, err = call.Conn.Exec("REFRESH MATERIALIZED VIEW " + view.Qualified)
	}
	if err != nil {
		return nil, err
	}
	call.Conn.Queue("ANALYZE " + view.Qualified)
	if err := ownQuery(call, &call.Rows, "SELECT count(*) FROM "+view.Qualified); err != nil {
		return nil, err
	}
	return inspect(call, view.Schema, view.Name)
}
