package diagnostics

import (
	_ "embed"
	"errors"
	"slices"

	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

//go:embed probes.sql
var modelProbesSQL string

const toolProbesSQL = `SELECT 'tool', name, CASE tool_type WHEN 'sql' THEN statement ELSE format('SELECT %L::pg_catalog.regprocedure', source) END
	FROM aidb.tool_definitions ORDER BY name`

// probe is a statement that Postgres can parse only while a tool or a model works. It is never run.
type probe struct{ kind, name, sql string }

// workingProbes returns those that pass before a schema change, of the definitions that the caller may see.
func workingProbes(call *tools.Call) (probes []probe, err error) {
	installed, err := call.HasExtension()
	if err != nil || !installed {
		return nil, err
	}
	keep := func(row [][]byte) error {
		probes = append(probes, probe{string(row[0]), string(row[1]), string(row[2])})
		return nil
	}
	err = call.Conn.Aside(func() error {
		var seesTools bool
		report.PinSettings(call)
		err := call.Conn.QueryJSON(&seesTools, "SELECT to_json(has_table_privilege('aidb.tool_definitions', 'SELECT'))")
		if err == nil && seesTools {
			_, err = call.Conn.Each(keep, toolProbesSQL)
		}
		if err == nil {
			_, err = call.Conn.Each(keep, modelProbesSQL)
		}
		return err
	})
	return slices.DeleteFunc(probes, func(p probe) bool { return p.try(call) != nil }), err
}

// try parses the probe, and keeps none of the locks that this takes.
func (p probe) try(call *tools.Call) error {
	return call.Conn.Aside(func() error {
		call.Conn.Queue("SET LOCAL lock_timeout = '100ms'") // The change may be holding locks meanwhile.
		_, err := call.Conn.Check(p.sql)
		return err
	})
}

// listBroken has the first problem of each definition whose probes no longer pass.
func listBroken(call *tools.Call, probes []probe) *report.List {
	list, listed := report.NewList(call), map[probe]bool{}
	for _, p := range probes {
		definition := probe{kind: p.kind, name: p.name}
		if listed[definition] {
			continue
		}
		failure, failed := errors.AsType[*pg.Error](p.try(call))
		if failed && failure.Code != report.LockNotAvailable {
			list.AddValue(map[string]string{p.kind: p.name, "problem": failure.Message})
			listed[definition] = true
		}
	}
	return list
}
