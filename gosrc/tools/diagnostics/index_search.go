package diagnostics

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

const (
	// An index is worth building if some statement costs minRatio times as much without it, and minSaving more,
	// which is about a scan of 5,000 rows.
	minRatio  = 2
	minSaving = 100
	// maxCandidates bounds the time that planning takes. Narrow candidates come first.
	maxCandidates = 500
)

//go:embed indexable.sql
var indexableSQL string

// indexSearch makes up every candidate at once, and then takes them away one by one, the widest first. One that
// a statement misses is put back. So indexes that help only together stay, and of two that overlap only one does.
type indexSearch struct {
	call       *tools.Call
	hypopg     string
	statements []*statement
	// untried are the indexes of other kinds than B-tree that could serve a statement, and looked has the keys that they were sought for.
	untried []string
	looked  map[string]bool
}

type statement struct {
	text    string
	calls   float64
	subject subject
	// first is its plan as things are, and plan the one with the candidates that exist now.
	first, plan *planNode
	// reserved is the memory that the call has paid for them.
	reserved int
}

func (s *statement) saving() float64 { return s.calls * (s.first.Cost - s.plan.Cost) }

type indexable struct {
	Name string
	// Scans are the table itself or its partitions, as far as the plans read them.
	Scans       []struct{ Schema, Relation string }
	Partitioned bool
	Existing    [][]string
	// Searchable are the keys of its GIN and GiST indexes.
	Searchable []string
}

// creation starts the statement that builds an index. Postgres cannot build on a partitioned table concurrently.
func (t *indexable) creation() string {
	if t.Partitioned {
		return "CREATE INDEX ON " + t.Name
	}
	return "CREATE INDEX CONCURRENTLY ON " + t.Name
}

type candidate struct {
	hypotheticalIndex
	table *indexable
	keys  []string
	// saving is what the statements would lose without it, over all their calls.
	saving float64
}

func (c *candidate) definition() string {
	return c.table.creation() + " (" + strings.Join(c.keys, ", ") + ")"
}

func (s *indexSearch) add(next *statement, number int) (err error) {
	if next.subject, err = newSubject(s.call, next.text, number); err != nil {
		return err
	}
	if next.first, err = s.planOf(next); err != nil {
		return adviseOnExplain(err)
	}
	s.statements = append(s.statements, next)
	return nil
}

func (s *indexSearch) planOf(planned *statement) (*planNode, error) {
	var plans [1]struct{ Plan planNode }
	err := planned.subject.explain(s.call, "VERBOSE, FORMAT JSON", func(text []byte) error {
		const copies = 4 // The first plan, the current one, the next, and the keys taken from them.
		more := max(0, copies*len(text)-planned.reserved)
		planned.reserved += more
		if err := s.call.Out.Reserve(more); err != nil {
			return err
		}
		if json.Unmarshal(text, &plans) != nil { // A utility statement has a text in place of its plan.
			return errNoPlan
		}
		return nil
	})
	return &plans[0].Plan, err
}

// run returns the indexes worth building, the best first.
func (s *indexSearch) run() (kept []*candidate, err error) {
	candidates, err := s.candidates()
	if err != nil {
		return nil, err
	}
	s.call.Conn.Taint() // Hypothetical indexes outlive both a rollback and DISCARD ALL.
	var made []*candidate
	for _, index := range candidates {
		// Postgres refuses a key whose type has no order, or whose function is not immutable.
		if err := s.call.Conn.Try(func() error { return s.imagine(index) }); err == nil {
			made = append(made, index)
		} else if pg.Code(err) == "" {
			return nil, err
		}
	}
	for _, statement := range s.statements {
		if statement.plan, err = s.planOf(statement); err != nil {
			return nil, err
		}
	}
	for _, index := range slices.Backward(made) {
		if missed, err := s.tryWithout(index); err != nil {
			return nil, err
		} else if missed {
			kept = append(kept, index)
		}
	}
	// An index may have been kept for a statement that a later choice serves as well.
	kept = slices.DeleteFunc(kept, func(index *candidate) bool {
		missed := false
		if err == nil {
			missed, err = s.tryWithout(index)
		}
		return !missed
	})
	slices.SortStableFunc(kept, func(a, b *candidate) int { return cmp.Compare(b.saving, a.saving) })
	return kept, err
}

func (s *indexSearch) imagine(index *candidate) (err error) {
	index.hypotheticalIndex, err = imagineIndex(s.call, s.hypopg, index.definition())
	return err
}

// tryWithout takes a candidate away, and puts it back if it is missed.
func (s *indexSearch) tryWithout(index *candidate) (missed bool, err error) {
	users := s.usersOf(index)
	s.call.Conn.Queue("SELECT "+s.hypopg+".hypopg_drop_index($1::pg_catalog.oid)", index.oid())
	index.saving = 0
	for _, user := range users {
		with := user.plan.Cost
		if user.plan, err = s.planOf(user); err != nil {
			return false, err
		}
		// Only a statement that has gained on what it costs today can miss an index.
		without := min(user.plan.Cost, user.first.Cost)
		index.saving += user.calls * (without - with)
		missed = missed || without >= minRatio*with && without-with >= minSaving
	}
	if !missed {
		return false, nil
	}
	if err := s.imagine(index); err != nil {
		return false, err
	}
	for _, user := range users {
		if user.plan, err = s.planOf(user); err != nil {
			return false, err
		}
	}
	return true, nil
}

func (s *indexSearch) usersOf(index *candidate) []*statement {
	return lists.Filter(s.statements, func(planned *statement) (used bool) {
		planned.plan.walk(func(node *planNode) { used = used || index.isIn(node.Index) })
		return used
	})
}

// candidates returns those that the plans suggest and no index covers, the narrowest first.
func (s *indexSearch) candidates() (candidates []*candidate, err error) {
	var all []*use
	for _, statement := range s.statements {
		if found := usesOf(statement.first); statement.first.Cost >= minSaving {
			for _, alias := range slices.Sorted(maps.Keys(found)) {
				all = append(all, found[alias])
			}
		}
	}
	tables, err := s.indexables(all)
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, use := range all {
		table := tables[use.table]
		if table == nil {
			continue
		}
		if err := s.nameUntried(table, use.searches); err != nil {
			return nil, err
		}
		for _, keys := range use.keyLists() {
			next := &candidate{table: table, keys: keys}
			exists := slices.ContainsFunc(table.Existing, func(existing []string) bool {
				return slices.Equal(keys, existing[:min(len(existing), len(keys))])
			})
			if definition := next.definition(); !exists && !seen[definition] {
				candidates, seen[definition] = append(candidates, next), true
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b *candidate) int { return len(a.keys) - len(b.keys) })
	return candidates[:min(len(candidates), maxCandidates)], nil
}

func (s *indexSearch) indexables(all []*use) (map[scanned]*indexable, error) {
	tables := map[scanned]*indexable{}
	schemas, names := []string{}, []string{}
	for _, use := range all {
		if _, listed := tables[use.table]; !listed {
			tables[use.table], schemas, names = nil, append(schemas, use.table.schema), append(names, use.table.relation)
		}
	}
	var found []*indexable
	err := s.call.Conn.Aside(func() error {
		report.PinSettings(s.call)
		return s.call.Conn.QueryJSON(&found, report.OverVisible(indexableSQL), schemas, names)
	})
	for _, table := range found {
		for _, scan := range table.Scans {
			tables[scanned{scan.Schema, scan.Relation}] = table
		}
	}
	return tables, err
}
