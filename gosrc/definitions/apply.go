// Package definitions moves tools, notes, models and metrics between files and schema aidb.
// Its functions run in the caller's transaction, and never commit.
package definitions

import (
	"fmt"
	"strings"

	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/specfile"
)

// Specs is what some files define.
type Specs map[specfile.Kind][]specfile.Spec

// Load reads files and those that they include. There is a notice for each key that has no effect.
func Load(files []string) (specs Specs, notices []string, err error) {
	loaded, notices, err := specfile.Load(files)
	specs = Specs{}
	for _, spec := range loaded {
		specs[spec.Kind] = append(specs[spec.Kind], spec)
	}
	return specs, notices, err
}

// Outcome is what Apply has done.
type Outcome struct {
	// Changes has a line for each definition that has changed, and Counts says how many of each kind were stored.
	Changes, Counts string
	Warnings        []string
}

func (d *definer) counts() string {
	count := func(kind specfile.Kind) int { return len(d.stored(kind)) }
	counts := fmt.Sprintf("models %d, metrics %d", count(specfile.Model), count(specfile.Metric))
	if count(specfile.Tool)+count(specfile.Note) > 0 {
		counts += fmt.Sprintf(", tools %d, notes %d", count(specfile.Tool), count(specfile.Note))
	}
	return counts
}

func (s Specs) names(kind specfile.Kind) []string { return lists.Map(s[kind], specfile.Spec.Name) }

// Apply stores the specs, and with prune deletes every other definition.
func Apply(conn *pg.Conn, specs Specs, prune bool) (Outcome, error) {
	conn.Queue("SET LOCAL client_min_messages = notice")
	// Another author waits, and agents do not.
	conn.Queue("LOCK aidb.tool_definitions, aidb.note_definitions, aidb.model_definitions, aidb.metric_definitions IN SHARE ROW EXCLUSIVE MODE")
	before, err := storedDefinitions(conn)
	if err != nil {
		return Outcome{}, err
	}
	// Pruning comes first, so that nothing can build on what it deletes. Only Postgres can tell
	// which tool a spec means, and nothing builds on tools, so they are all made anew.
	if prune {
		conn.Queue("DELETE FROM aidb.tool_definitions")
		conn.Queue("SELECT aidb.delete_metric(name) FROM aidb.metric_definitions WHERE name <> ALL ($1)", specs.names(specfile.Metric))
		if _, err := conn.Exec("SELECT aidb.delete_semantic_model(name) FROM aidb.model_definitions WHERE name <> ALL ($1)", specs.names(specfile.Model)); err != nil {
			return Outcome{}, err
		}
	}
	d := definer{conn: conn, places: map[identity]string{}}
	for _, kind := range specfile.Kinds {
		err = d.defineAll(kind, specs[kind])
		if err != nil {
			return Outcome{}, err
		}
	}
	if prune { // Notes come last, since one whose table is missing can be kept but not made.
		conn.Queue("DELETE FROM aidb.note_definitions WHERE relation <> ALL ($1)", d.stored(specfile.Note))
	}
	after, err := storedDefinitions(conn)
	return Outcome{describeChanges(before, after), d.counts(), d.warnings}, err
}

func describeChanges(before, after []definition) string {
	var lines strings.Builder
	left := map[identity]definition{}
	for _, old := range before {
		left[old.identity] = old
	}
	for _, now := range after {
		if old, existed := left[now.identity]; !existed {
			fmt.Fprintln(&lines, "create", now.identity)
		} else if old.JSON != now.JSON || old.Compiled != now.Compiled {
			fmt.Fprintln(&lines, "change", now.identity)
		}
		delete(left, now.identity)
	}
	for _, old := range before {
		if _, gone := left[old.identity]; gone {
			fmt.Fprintln(&lines, "delete", old.identity)
		}
	}
	return lines.String()
}
