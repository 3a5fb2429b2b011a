package diagnostics

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

const maxHypotheticalIndexes = 20

//go:embed hypothetical.sql
var hypotheticalSQL string

type hypotheticalIndex struct {
	Name           string `json:"name"`
	EstimatedBytes *int64 `json:"estimated_bytes"`
	Used           bool   `json:"used"`
}

// oid is the number that hypopg starts the name with, as in <13556>btree_t_a.
func (h hypotheticalIndex) oid() string {
	oid, _, _ := strings.Cut(strings.TrimPrefix(h.Name, "<"), ">")
	return oid
}

// isIn reports whether a text of a plan names the index. The plan may quote the name.
func (h hypotheticalIndex) isIn(text string) bool {
	return strings.Contains(text, "<") && strings.Contains(text, "<"+h.oid()+">")
}

func hypopgSchema(call *tools.Call) (string, error) {
	return extensionSchema(call, "hypopg", "install the hypopg package and run CREATE EXTENSION hypopg")
}

// compareIndexes answers with the plan that the statement would have if the indexes existed, and its cost without and with them.
func compareIndexes(call *tools.Call, statement subject, definitions []string) error {
	if len(definitions) > maxHypotheticalIndexes {
		return fmt.Errorf("argument 'hypothetical_indexes' takes at most %d indexes", maxHypotheticalIndexes)
	}
	schema, err := hypopgSchema(call)
	if err != nil {
		return err
	}
	before, err := explain(call, statement, false, func([]byte) {})
	if err != nil {
		return err
	}

	call.Conn.Taint() // Hypothetical indexes outlive both a rollback and DISCARD ALL.
	indexes := make([]hypotheticalIndex, len(definitions))
	for i, definition := range definitions {
		if indexes[i], err = imagineIndex(call, schema, definition); err != nil {
			return inContext(err, "hypothetical_indexes[%d], which should be like CREATE INDEX ON t (a, b)", i)
		}
	}
	after, err := explain(call, statement, false, func(line []byte) {
		for i, index := range indexes {
			indexes[i].Used = index.Used || index.isIn(string(line))
		}
	})
	if err != nil {
		return err
	}
	return report.Write(call, func(room int) any {
		return struct {
			CostBefore json.Number         `json:"cost_before,omitempty"`
			CostAfter  json.Number         `json:"cost_after,omitempty"`
			Indexes    []hypotheticalIndex `json:"hypothetical_indexes"`
			shownPlan
		}{before.cost, after.cost, indexes, after.within(room)}
	})
}

func imagineIndex(call *tools.Call, schema, definition string) (index hypotheticalIndex, err error) {
	if _, err := call.Conn.Check(definition); err != nil {
		return index, err
	}
	err = call.Conn.QueryJSON(&index, strings.ReplaceAll(hypotheticalSQL, "@extschema@", schema), definition)
	if err == nil && index.Name == "" { // hypopg only warns of any other statement.
		err = fmt.Errorf("'%.100s' is not a CREATE INDEX statement", definition)
	}
	return index, err
}

// inContext says which argument an error is about.
func inContext(err error, format string, args ...any) error {
	placed := fault.Of(err)
	placed.Context = fault.Textf(format, args...)
	return &placed
}
