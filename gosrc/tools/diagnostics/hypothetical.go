package diagnostics

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"

	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

const (
	maxHypotheticalIndexes = 20
	// hypotheticalIndexBytes is room for one index in the reply.
	hypotheticalIndexBytes = 250
)

//go:embed hypothetical.sql
var hypotheticalSQL string

type hypotheticalIndex struct {
	Name           string `json:"name"`
	EstimatedBytes *int64 `json:"estimated_bytes"`
	Used           bool   `json:"used"`
}

// compareIndexes answers with the plan that sql would have if the indexes existed, and its cost without and with them.
func compareIndexes(call *tools.Call, sql string, definitions []string) error {
	if len(definitions) > maxHypotheticalIndexes {
		return fmt.Errorf("argument 'hypothetical_indexes' takes at most %d indexes", maxHypotheticalIndexes)
	}
	schema, err := extensionSchema(call, "hypopg", "install the hypopg package and run CREATE EXTENSION hypopg")
	if err != nil {
		return err
	}
	before, err := explain(call, sql, false, 0, func([]byte) {})
	if err != nil {
		return err
	}

	call.Conn.Taint() // Hypothetical indexes outlive both a rollback and DISCARD ALL.
	indexes := make([]hypotheticalIndex, len(definitions))
	for i, definition := range definitions {
		if indexes[i], err = imagineIndex(call, schema, definition); err != nil {
			return fmt.Errorf("%w\nCONTEXT: hypothetical_indexes[%d], which should be like CREATE INDEX ON t (a, b)", err, i)
		}
	}
	after, err := explain(call, sql, false, report.Room(call)-len(indexes)*hypotheticalIndexBytes, func(line []byte) {
		for i, index := range indexes {
			// A name starts with a unique <oid>, and the plan may quote the rest.
			tag, _, _ := bytes.Cut([]byte(index.Name), []byte(">"))
			indexes[i].Used = index.Used || bytes.Contains(line, append(tag, '>'))
		}
	})
	if err != nil {
		return err
	}
	return call.WriteJSON(struct {
		CostBefore json.Number         `json:"cost_before,omitempty"`
		CostAfter  json.Number         `json:"cost_after,omitempty"`
		Indexes    []hypotheticalIndex `json:"hypothetical_indexes"`
		plan
	}{before.cost, after.cost, indexes, after})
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
