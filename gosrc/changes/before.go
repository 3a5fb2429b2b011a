package changes

import (
	_ "embed"
	"maps"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/fault"
)

// TRUNCATE and DROP count no rows, and afterwards the catalog cannot tell a table that is gone from an index that is.
// A cursor keeps the catalog as it was when the cursor was opened, and reads nothing unless it is fetched from.

//go:embed mark.sql
var markSQL string

const openedSQL = `SELECT /* mcp_endpoint */ pg_catalog.extract('epoch', creation_time) FROM pg_catalog.pg_cursor()
	WHERE name OPERATOR(pg_catalog.=) 'mcp_endpoint_before'`

var errCursorClosed = fault.New("the call's changes cannot be measured, because its SQL closed the cursor mcp_endpoint_before").
	WithHint("Close your own cursors by name.")

// Mark lets Measure find the tables that are dropped or truncated from here on. Outside a block it does nothing.
// It counts as a query, so it takes the snapshot, and SET TRANSACTION must come before it.
func (m *Meter) Mark() (err error) {
	if m == nil || m.implicit || m.marked != "" {
		return nil
	}
	m.conn.Queue(markSQL)
	m.marked, err = m.opened()
	return err
}

// opened returns when the cursor was opened. The caller's SQL could replace it with another of the same name,
// but that one would have another time.
func (m *Meter) opened() (time string, err error) {
	_, err = m.conn.Each(func(row [][]byte) error {
		time = string(row[0])
		return nil
	}, openedSQL)
	return time, err
}

// eachBefore visits the relations that there were at Mark.
func (m *Meter) eachBefore(visit func(before relation)) error {
	opened, err := m.opened()
	if err != nil {
		return err
	}
	if opened != m.marked {
		return errCursorClosed
	}
	m.conn.Queue("MOVE ABSOLUTE 0 IN mcp_endpoint_before")
	_, err = m.conn.Each(func(row [][]byte) error {
		visit(relationOf(row))
		return nil
	}, "FETCH ALL FROM mcp_endpoint_before")
	return err
}

// noteLostRows marks the tables in now whose storage has been replaced, and adds those that have been dropped.
func (m *Meter) noteLostRows(now map[uint32]relation, held locks) error {
	if m.implicit || !slices.Contains(slices.Collect(maps.Values(held.relations)), destroying) {
		return nil
	}
	return m.eachBefore(func(before relation) {
		switch current, exists := now[before.oid]; {
		case held.relations[before.oid] != destroying || !before.holdsRows():
		case !exists:
			before.Uncounted = Dropped
			now[before.oid] = before
		case current.storage != before.storage:
			current.Uncounted = Replaced
			now[before.oid] = current
		}
	})
}

// Locks follows Rehearse. It lists the tables and views on which others must wait. Nobody waits for one that is new.
func (m *Meter) Locks() (found []Lock, err error) {
	if len(m.blocking) == 0 {
		return nil, nil
	}
	err = m.eachBefore(func(before relation) {
		if mode := m.blocking[before.oid]; mode != "" && strings.Contains("rpmvf", before.kind) {
			found = append(found, Lock{before.Name, mode})
		}
	})
	slices.SortFunc(found, func(a, b Lock) int { return strings.Compare(a.Table, b.Table) })
	return found, err
}
