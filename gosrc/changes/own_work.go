package changes

import (
	"slices"

	"mcp_endpoint/gosrc/lists"
)

// ownWork sets a tool's own work apart from what the caller's SQL does.
type ownWork struct {
	schema  string
	records []string
	// callerChangedSchema is set by DDL in the caller's query, or in a deferred trigger.
	callerChangedSchema bool
}

// Exempt is for a tool whose job is to make and drop tables. Chargeable then leaves out the caller's own tables
// in that schema, the tables in which the tool keeps its records, and the tool's own DDL.
func (m *Meter) Exempt(schema string, records ...string) {
	if m != nil {
		m.ownWork = &ownWork{schema: schema, records: records}
	}
}

func (w *ownWork) covers(table relation) bool {
	return w != nil && (table.own && table.schema == w.schema || slices.Contains(w.records, table.Name))
}

// WatchQuery runs create, which makes a table from the caller's query, after Exempt. twinSQL must make an empty copy
// of that table. If create has changed more of the catalogs than the copy does, the query has run DDL of its own.
func (m *Meter) WatchQuery(create func() error, twinSQL string) error {
	if m == nil {
		return create()
	}
	makeTwin := func() error {
		return m.conn.Aside(func() error {
			_, err := m.conn.Exec(twinSQL)
			return err
		})
	}
	created, err := m.catalogRowsOf(create)
	if err != nil {
		return err
	}
	copied, err := m.catalogRowsOf(makeTwin)
	if created > copied {
		m.ownWork.callerChangedSchema = true
	}
	return err
}

func (m *Meter) catalogRowsOf(step func() error) (int64, error) {
	before, err := m.readCounters(nil, catalogsEnd)
	if err != nil {
		return 0, err
	}
	if err := step(); err != nil {
		return 0, err
	}
	after, err := m.readCounters(nil, catalogsEnd)
	return catalogRows(after) - catalogRows(before), err
}

// Chargeable returns the part of what Measure found that counts against the caller's limits.
func (m *Meter) Chargeable() *Summary {
	part := *m.result
	if m.ownWork != nil {
		part.SchemaChanged = m.ownWork.callerChangedSchema
		part.Tables = lists.Filter(part.Tables, func(table Table) bool { return !table.exempt })
	}
	return &part
}
