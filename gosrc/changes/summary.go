// Package changes measures what a transaction has really changed, with its cascades and triggers.
// It reads Postgres's own counters, so it parses no SQL and needs no extension.
package changes

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Summary is what one call has changed.
type Summary struct {
	// Tables starts with those that are uncounted, and goes on from the most rows to the fewest.
	Tables []Table
	// SchemaChanged means that rows of the system catalogs have changed.
	SchemaChanged bool
	// Counted is false if track_counts is off. The rest then misses nearly everything.
	Counted bool
}

// Table is what changed in one table, or in one partition.
type Table struct {
	Name     string `json:"table"`
	Inserted int64  `json:"inserted"`
	Updated  int64  `json:"updated"`
	Deleted  int64  `json:"deleted"`
	// Uncounted says why more rows can have changed than the counts show.
	Uncounted Reason `json:"uncounted,omitempty"`

	// exempt is for the tables that the tool keeps for its caller.
	exempt bool
}

// Reason is a way to change rows that Postgres does not count.
type Reason string

// The reasons.
const (
	Dropped Reason = "dropped"
	// Replaced is for a table with new storage: TRUNCATE, REFRESH, CLUSTER, or an ALTER TABLE that rewrites it.
	Replaced Reason = "replaced"
	Foreign  Reason = "foreign"
	// Distributed is for a table of Citus, whose rows are counted on other nodes.
	Distributed Reason = "distributed"
)

func (t Table) rows() int64 { return t.Inserted + t.Updated + t.Deleted }

// plus adds the counts of other, or takes them away if sign is -1.
func (t Table) plus(other Table, sign int64) Table {
	t.Inserted, t.Updated, t.Deleted = t.Inserted+sign*other.Inserted, t.Updated+sign*other.Updated, t.Deleted+sign*other.Deleted
	return t
}

func (s *Summary) byName() map[string]Table {
	tables := make(map[string]Table, len(s.Tables))
	for _, table := range s.Tables {
		tables[table.Name] = table
	}
	return tables
}

func byWeight(a, b Table) int {
	return cmp.Or(cmp.Compare(b.Uncounted, a.Uncounted), cmp.Compare(b.rows(), a.rows()), cmp.Compare(a.Name, b.Name))
}

// Rows is how many were inserted, updated and deleted.
func (s *Summary) Rows() (rows int64) {
	for _, table := range s.Tables {
		rows += table.rows()
	}
	return rows
}

// Any reports whether anything can have changed.
func (s *Summary) Any() bool { return len(s.Tables) > 0 || s.SchemaChanged || !s.Counted }

// HasUncounted reports whether more rows can have changed than Rows says.
func (s *Summary) HasUncounted() bool {
	return slices.ContainsFunc(s.Tables, func(table Table) bool { return table.Uncounted != "" })
}

// Within reports whether s has no kind of change, in any table, that bound lacks or has less of.
func (s *Summary) Within(bound *Summary) bool {
	bounds := bound.byName()
	exceeds := func(table Table) bool {
		most := bounds[table.Name]
		return table.Inserted > most.Inserted || table.Updated > most.Updated || table.Deleted > most.Deleted ||
			table.Uncounted != "" && table.Uncounted != most.Uncounted
	}
	return (!s.SchemaChanged || bound.SchemaChanged) && !slices.ContainsFunc(s.Tables, exceeds)
}

// Members is the summary as members of a JSON object. It leaves out tables to stay within room bytes, and says so.
func (s *Summary) Members(room int) string {
	if !s.Counted {
		return `"changes":null,"schema_changed":null`
	}
	room -= len(`"changes":[],"changes_left_out":999999,"schema_changed":false`)
	var listed []string
	for _, table := range s.Tables {
		text, _ := json.Marshal(table) // Strings and numbers always encode.
		if room -= len(text) + len(","); room < 0 {
			break
		}
		listed = append(listed, string(text))
	}
	members := `"changes":[` + strings.Join(listed, ",") + "]"
	if left := len(s.Tables) - len(listed); left > 0 {
		members += fmt.Sprintf(`,"changes_left_out":%d`, left)
	}
	return members + fmt.Sprintf(`,"schema_changed":%t`, s.SchemaChanged)
}
