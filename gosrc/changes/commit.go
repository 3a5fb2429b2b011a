package changes

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/pg"
)

// Deferred triggers must fire in COMMIT. SET CONSTRAINTS would fire the ones that they queue too early, and store other data.
// COMMIT runs the query of a cursor WITH HOLD after the last trigger, and an error in that query aborts it.
// So such a cursor measures what the triggers add. Nothing in SQL keeps a trigger from closing it, so one that might is fired early.

var (
	//go:embed deferred.sql
	deferredSQL string
	//go:embed after.sql
	afterSQL string
)

const stopMark = "mcp_endpoint stops this commit: "

var (
	// ErrOverBound means that the commit was stopped. Chargeable then includes what the deferred triggers had done.
	ErrOverBound = errors.New("the call's deferred triggers would change more than this role may")

	errOverInManyTables = errors.New("the call's deferred triggers would change more than this role may, in too many tables to list")
	errHeldCursor       = fault.New("the call's changes cannot be measured, because a deferred trigger declares a cursor WITH HOLD")
)

// Bound is the most that a commit may change.
type Bound struct {
	// Rows is for all tables together. It is no limit if it is negative.
	Rows int
	DDL  bool
	// Shown, if set, also bounds each kind of change in each table.
	Shown *Summary
	// AlwaysStop fails the commit whatever it changes. That is the way to learn what its triggers would do.
	AlwaysStop bool
}

// Pending reports, after Measure, whether triggers may yet change more.
func (m *Meter) Pending() bool { return m.pending }

// findDeferred sets pending, and reports whether a trigger looks as if it would close the cursor.
func (m *Meter) findDeferred(held locks, writesFunctions bool) (closesCursors bool, err error) {
	m.pending = held.oldSnapshot // It can lack a trigger that another session has made.
	var written []string
	for _, table := range m.relations {
		if table.hasTriggers && held.relations[table.oid] >= writing {
			written = append(written, table.id())
		}
	}
	if written == nil {
		return false, nil
	}
	err = m.aside(func() error {
		_, err := m.conn.Each(func(row [][]byte) error {
			m.pending, closesCursors = true, closesCursors || string(row[0]) == "t"
			return nil
		}, deferredSQL, written, writesFunctions)
		return err
	})
	return closesCursors, err
}

// Commit follows Measure. It commits unless deferred triggers take the call past a bound, which may be nil.
// It returns what was committed, also when the outcome is unknown. Counted is false if that could not be read.
func (m *Meter) Commit(loan *pg.Loan, bound *Bound) (*Summary, error) {
	m.conn.Queue("CLOSE ALL") // A cursor WITH HOLD of the caller's would run its query during the commit.
	if !m.pending {
		return m.result, loan.Commit()
	}
	err := m.declareAfter(bound)
	if err != nil {
		return nil, err
	}
	report, err := loan.CommitAndFetch("mcp_endpoint_after")
	stopped, _ := errors.AsType[*pg.Error](err)
	if stopped != nil && strings.Contains(stopped.Message, stopMark) {
		_, report, _ = strings.Cut(stopped.Message, stopMark)
		return nil, m.explainStop(report)
	}
	late, read := readLate(report)
	m.add(&late.Summary)
	m.result.Counted = m.result.Counted && late.HeldCursors == 1
	if err == nil && !read {
		m.conn.Notice("WARNING: The call has committed, but what its deferred triggers changed could not be measured.")
	}
	return m.result, err
}

// declareAfter resolves the cursor's names in pg_catalog, and then gives the triggers the caller's search path back.
func (m *Meter) declareAfter(bound *Bound) error {
	var path string
	err := m.conn.QueryJSON(&path, "SELECT pg_catalog.to_json(pg_catalog.current_setting('search_path'))")
	if err != nil {
		return err
	}
	known := map[uint32]Table{}
	for _, counts := range []map[uint32]relation{m.baseline, m.relations} {
		for oid, table := range counts {
			if oid >= catalogsEnd && table.rows() > 0 {
				known[oid] = known[oid].plus(table.Table, 1)
			}
		}
	}
	exempt := []string{}
	for _, table := range m.result.Tables {
		if table.exempt {
			exempt = append(exempt, table.Name)
		}
	}
	rows, each, ddl := m.whatIsLeft(bound)
	m.conn.Queue(pinPathSQL)
	m.conn.Queue(afterSQL, asJSON(known), catalogRows(m.baseline)+catalogRows(m.relations), exempt, rows, asJSON(each), ddl, bound != nil, m.distributed)
	m.conn.Queue("SELECT set_config('search_path', $1, true)", path)
	return nil
}

// whatIsLeft subtracts what the call has changed so far from the bound. Nil stands for no limit.
func (m *Meter) whatIsLeft(bound *Bound) (rows any, each map[string]Table, ddl bool) {
	charged := m.Chargeable()
	switch {
	case bound == nil:
		return nil, nil, true
	case bound.AlwaysStop:
		return -1, nil, false
	case bound.Rows >= 0:
		rows = int64(bound.Rows) - charged.Rows()
	}
	if bound.Shown == nil {
		return rows, nil, bound.DDL
	}
	each = bound.Shown.byName()
	for _, table := range charged.Tables {
		each[table.Name] = each[table.Name].plus(table, -1)
	}
	return rows, each, bound.DDL && bound.Shown.SchemaChanged
}

// lateChanges is what the deferred triggers have changed, as after.sql reports it.
type lateChanges struct {
	Summary
	HeldCursors int
}

func readLate(report string) (late lateChanges, whole bool) {
	err := json.NewDecoder(strings.NewReader(report)).Decode(&late)
	return late, err == nil
}

func (m *Meter) explainStop(report string) error {
	late, whole := readLate(report)
	switch {
	case !whole: // A long error is cut.
		return errOverInManyTables
	case late.HeldCursors > 1:
		return errHeldCursor
	}
	m.add(&late.Summary)
	return ErrOverBound
}

// add puts the work of the deferred triggers into the result. Their DDL is never a tool's own.
func (m *Meter) add(late *Summary) {
	tables := m.result.byName()
	for _, table := range late.Tables {
		sum := tables[table.Name].plus(table, 1)
		sum.Name, sum.Uncounted = table.Name, cmp.Or(table.Uncounted, sum.Uncounted)
		tables[table.Name] = sum
	}
	m.result = &Summary{
		Tables:        slices.SortedFunc(maps.Values(tables), byWeight),
		SchemaChanged: m.result.SchemaChanged || late.SchemaChanged, Counted: m.result.Counted && late.Counted,
	}
	if m.ownWork != nil && late.SchemaChanged {
		m.ownWork.callerChangedSchema = true
	}
}

func asJSON(tables any) string {
	text, _ := json.Marshal(tables) // Strings and numbers always encode.
	return string(text)
}
