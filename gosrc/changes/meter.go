package changes

import (
	"slices"

	"mcp_endpoint/gosrc/pg"
)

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
	result   *Summary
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

// Measure ends the transaction's work, and returns what it has changed. None of the caller's SQL may follow.
func (m *Meter) Measure() (*Summary, error) {
	if m.result != nil {
		return m.result, nil
	}
	var held locks
	if err := m.watchTriggers(func() (err error) {
		held, err = m.fireDeferred()
		return err
	}); err != nil {
		return nil, err
	}
	// A write keeps its lock on a table, so only those need reading. It does not on a catalog, or past a commit.
	below := uint32(catalogsEnd)
	if m.conn.MayHaveCommitted() {
		below = allTables
	}
	now, err := m.readCounters(held.relations, below)
	if err != nil {
		return nil, err
	}

	summary := &Summary{Counted: held.counting, SchemaChanged: catalogRows(now) > 0}
	if summary.SchemaChanged {
		if err := m.noteLostRows(now, held); err != nil {
			return nil, err
		}
	}
	for oid, found := range now {
		if found.isForeign() && held.relations[oid] >= writing {
			found.Uncounted = Foreign
		}
		if oid >= catalogsEnd && !found.temporary && (found.holdsRows() && found.rows() > 0 || found.Uncounted != "") {
			found.exempt = m.ownWork.covers(found)
			summary.Tables = append(summary.Tables, found.Table)
		}
	}
	slices.SortFunc(summary.Tables, byWeight)
	m.conn.Queue("CLOSE ALL") // A cursor WITH HOLD would run its query during the commit.
	m.result = summary
	return summary, nil
}
