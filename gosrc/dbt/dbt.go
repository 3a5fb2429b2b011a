// Package dbt translates the manifests of a dbt project into notes, models and metrics. It needs no database.
// What it cannot translate exactly it leaves out, with all that rests on it.
package dbt

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"

	"mcp_endpoint/gosrc/specfile"
)

// object is a definition, or a part of one.
type object map[string]any

// definition begins a spec, of which apply may leave out what it refuses. dbt checks neither the columns
// that a project lists nor a semantic model's SQL, and only the database can.
func definition(key, name string) object { return object{key: name, "optional": true} }

// with sets a key, unless the value is empty.
func (o object) with(key string, value any) object {
	if value != "" && value != false && value != 0 {
		o[key] = value
	}
	return o
}

// add appends to the list under a key.
func (o object) add(key string, item any) {
	list, _ := o[key].([]any)
	o[key] = append(list, item)
}

type translator struct {
	// tables are in the order of dbt's ids, and models in that of the manifest.
	tables  []*table
	tableAt map[relation]*table
	models  []*model
	// measures and metrics are by dbt's names. A metric is in translated once it has been tried.
	measures   map[string]*operand
	metrics    map[string]metric
	translated map[string]*operand

	specs   []specfile.Spec
	leftOut []string
}

// Translate reads the folder that dbt writes to. It returns the definitions, and a line for each thing that it left out.
func Translate(target fs.FS) (specs []specfile.Spec, leftOut []string, err error) {
	nodes := map[string]*node{}
	var semantic semanticManifest
	err = cmp.Or(
		readFile(target, "manifest.json", func(decoder *json.Decoder) error { return readNodes(decoder, nodes) }),
		readFile(target, "semantic_manifest.json", semantic.decode))
	if err != nil {
		return nil, nil, err
	}

	t := translator{tableAt: map[relation]*table{}, measures: map[string]*operand{}, metrics: map[string]metric{}, translated: map[string]*operand{}}
	t.addTables(nodes)
	if len(semantic.Models) == 0 {
		t.emitPlainModels()
	}
	t.addModels(semantic.Models)
	t.emitMetrics(semantic.Metrics)
	for _, query := range semantic.SavedQueries {
		t.leaveOut("saved query", query.Name, t.addExample(query))
	}
	for _, m := range t.models {
		t.emit(specfile.Model, m.spec)
	}
	t.emitNotes()
	return t.specs, t.leftOut, nil
}

// withoutNUL replaces the one character that Postgres cannot store.
var withoutNUL = strings.NewReplacer(`\\`, `\\`, `\u0000`, `\ufffd`)

func (t *translator) emit(kind specfile.Kind, spec object) {
	text, _ := json.Marshal(spec) // It holds only what came from JSON.
	t.specs = append(t.specs, specfile.Spec{Kind: kind, JSON: withoutNUL.Replace(string(text))})
}

// leaveOut notes the reason, if there is one.
func (t *translator) leaveOut(kind, name string, reason error) {
	if reason != nil {
		t.leftOut = append(t.leftOut, fmt.Sprintf("left out %s %q: %v", kind, name, reason))
	}
}
