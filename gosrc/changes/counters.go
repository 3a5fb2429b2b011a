package changes

import (
	"bytes"
	_ "embed"
	"math"
	"slices"
	"strconv"
)

var (
	//go:embed counters.sql
	countersSQL string
	//go:embed unseen.sql
	unseenSQL string
)

const (
	pinPathSQL = "SET LOCAL search_path = pg_catalog, pg_temp"

	// catalogsEnd is above the OID of every system catalog.
	catalogsEnd = 10_000
	allTables   = math.MaxUint32
)

// statistics are the catalogs that ANALYZE writes, which changes no definition.
var statistics = []string{"pg_catalog.pg_statistic", "pg_catalog.pg_statistic_ext_data"}

// relation is a row of pg_class, with its counts.
type relation struct {
	Table
	oid                   uint32
	schema, kind, storage string
	own, temporary        bool
	hasTriggers           bool
}

// relationOf reads the columns that counters.sql and mark.sql both start with.
func relationOf(row [][]byte) relation {
	found := relation{
		oid: uint32(number(row[0])), schema: string(row[1]), kind: string(row[3]), storage: string(row[4]), own: bytes.Equal(row[5], row[6]),
	}
	found.Name = string(row[2])
	if number(row[1]) == 0 { // A schema that has been dropped shows as its OID.
		found.Name = found.schema + "." + found.Name
	}
	return found
}

func (r relation) id() string { return strconv.FormatUint(uint64(r.oid), 10) }

// holdsRows is false for an index, a view, a partitioned table, and a table's TOAST part.
func (r relation) holdsRows() bool { return r.kind == "r" || r.kind == "m" }

func (r relation) isForeign() bool { return r.kind == "f" }

// readCounters returns the relations that are locked for a write, and the tables with an OID below the bound.
func (m *Meter) readCounters(locked map[uint32]strength, below uint32) (map[uint32]relation, error) {
	found := map[uint32]relation{}
	keep := func(row [][]byte) error {
		table := relationOf(row)
		earlier := m.baseline[table.oid]
		table.temporary, table.hasTriggers = string(row[7]) == "t", string(row[11]) == "t"
		table.Inserted, table.Updated, table.Deleted = number(row[8])-earlier.Inserted, number(row[9])-earlier.Updated, number(row[10])-earlier.Deleted
		found[table.oid] = table
		return nil
	}
	missing := func() (oids []string) {
		for oid, held := range locked {
			if _, has := found[oid]; !has && held >= writing {
				oids = append(oids, relation{oid: oid}.id())
			}
		}
		return oids
	}
	return found, m.aside(func() error {
		_, err := m.conn.Each(keep, countersSQL, missing(), below)
		if unseen := missing(); err == nil && unseen != nil {
			_, err = m.conn.Each(keep, unseenSQL, unseen)
		}
		return err
	})
}

// aside runs our queries with names resolved in pg_catalog, so that nothing of the caller's can shadow them.
func (m *Meter) aside(queries func() error) error {
	return m.conn.Aside(func() error {
		m.conn.Queue(pinPathSQL)
		return queries()
	})
}

func catalogRows(tables map[uint32]relation) (rows int64) {
	for oid, table := range tables {
		if oid < catalogsEnd && table.holdsRows() && !slices.Contains(statistics, table.Name) {
			rows += table.rows()
		}
	}
	return rows
}

// number reads an integer that Postgres has printed. Anything else is 0.
func number(text []byte) int64 {
	value, _ := strconv.ParseInt(string(text), 10, 64)
	return value
}
