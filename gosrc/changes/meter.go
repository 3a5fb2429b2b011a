package changes

import (
	"slices"

	"mcp_endpoint/gosrc/pg"
)

const distributedSQL = "SELECT pg_catalog.json_agg(logicalrelid::pg_catalog.oid) FROM pg_catalog.pg_dist_partition"

// Meter measures one call's transaction. A nil Meter ignores all that a tool tells it.
type Meter struct {
	conn *pg.Conn
	// baseline holds the counts of earlier transactions, where they could not be cleared.
	baseline map[uint32]relation
	// marked is when Mark opened its cursor.
	marked string
	// implicit is for a transaction that is no block, and so can have no cursor.
	implicit bool
	ownWork  *ownWork

	// The rest is from the last measuring. relations has the counts behind result.
	result    *Summary
	relations map[uint32]relation
	blocking  map[uint32]string
	// distributed has the OIDs of Citus's tables.
	distributed        []string
	pending, rehearsed bool
}

// Start begins the loan's transaction, with a meter on it.
func Start(loan *pg.Loan, mode pg.Mode) (*Meter, error) {
	m := &Meter{conn: &loan.Conn, implicit: mode == pg.Implicit}
	cleared, err := loan.ClearCounters()
	if err == nil && !cleared {
		loan.Begin(pg.ReadOnly)
		m.baseline, err = m.readCounters(nil, allTables)
	}
	loan.Begin(mode)
	return m, err
}

// Measure returns what the transaction has changed, short of its deferred triggers. Only Commit or Rehearse may follow.
// For a guarded call, it rehearses if those triggers would keep Commit from measuring them.
func (m *Meter) Measure(guarded, allowsDDL bool) (*Summary, error) {
	m.conn.EnterBlock()
	held, err := m.readLocks()
	if err != nil {
		return nil, err
	}
	err = m.summarize(held)
	if err != nil {
		return nil, err
	}
	closesCursors, err := m.findDeferred(held, guarded && allowsDDL)
	if closesCursors && guarded {
		return m.Rehearse()
	}
	return m.result, err
}

// Rehearse is Measure for a dry run: it fires the deferred triggers and checks first. None of the caller's SQL may follow.
func (m *Meter) Rehearse() (*Summary, error) {
	if m.rehearsed {
		return m.result, nil
	}
	m.rehearsed, m.pending = true, false
	measured := catalogRows(m.relations)
	held, err := m.fireDeferred()
	if err != nil {
		return nil, err
	}
	err = m.summarize(held)
	if m.ownWork != nil && catalogRows(m.relations) > measured {
		m.ownWork.callerChangedSchema = true // The DDL of a deferred trigger is never a tool's own.
	}
	return m.result, err
}

func (m *Meter) summarize(held locks) error {
	// A write keeps its lock on a table, so only those need reading. It does not on a catalog, or past a commit.
	below := uint32(catalogsEnd)
	if m.conn.MayHaveCommitted() {
		below = allTables
	}
	now, err := m.readCounters(held.relations, below)
	if err == nil && held.citus {
		err = m.conn.QueryJSON(&m.distributed, distributedSQL)
	}
	summary := &Summary{Counted: held.counting, SchemaChanged: catalogRows(now) > 0}
	if err == nil && summary.SchemaChanged {
		err = m.noteLostRows(now, held)
	}
	if err != nil {
		return err
	}
	for oid, found := range now {
		switch {
		case held.relations[oid] < writing:
		case found.isForeign():
			found.Uncounted = Foreign
		case slices.Contains(m.distributed, found.id()):
			found.Uncounted = Distributed
		}
		if oid >= catalogsEnd && !found.temporary && (found.holdsRows() && found.rows() > 0 || found.Uncounted != "") {
			found.exempt = m.ownWork.covers(found)
			summary.Tables = append(summary.Tables, found.Table)
		}
	}
	slices.SortFunc(summary.Tables, byWeight)
	m.result, m.relations, m.blocking = summary, now, held.blocking
	return nil
}
