package changes

import (
	"bytes"
	_ "embed"
	"math"
	"slices"
	"strconv"

	"mcp_endpoint/gosrc/pg"
)

var (
	//go:embed locks.sql
	locksSQL string
	//go:embed counters.sql
	countersSQL string
)

const (
	// catalogsEnd is above the OID of every system catalog.
	catalogsEnd = 10_000
	allTables   = math.MaxUint32

	ordinaryTable, materializedView, foreignTable = "r", "m", "f"

	fireDeferredSQL = "SET CONSTRAINTS ALL IMMEDIATE"
)

// statistics are the catalogs that ANALYZE writes, which changes no definition.
var statistics = []string{"pg_catalog.pg_statistic", "pg_catalog.pg_statistic_ext_data"}

// Meter measures one call's transaction. A nil Meter ignores all that a tool tells it.
type Meter struct {
	conn *pg.Conn
	// baseline holds the counts of earlier transactions, where they could not be cleared.
	baseline map[uint32]relation
	// marked is when Mark opened its cursor.
	marked string
	// implicit is for a transaction that is no block, and so can have no cursor.
	implicit bool
	excuse   *excuse
	result   *Summary
}

// relation is a row of pg_class, with its counts.
type relation struct {
	Table
	oid                   uint32
	schema, kind, storage string
	own, temporary        bool
}

// relationOf reads the columns that counters.sql and mark.sql both start with.
func relationOf(row [][]byte) relation {
	found := relation{
		oid: uint32(number(row[0])), schema: string(row[1]), kind: string(row[3]), storage: string(row[4]), own: bytes.Equal(row[5], row[6]),
	}
	if found.Name = string(row[2]); number(row[1]) == 0 { // A schema that has been dropped shows as its OID.
		found.Name = found.schema + "." + found.Name
	}
	return found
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
	held, err := m.settle()
	if err != nil {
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
		if found.kind == foreignTable && held.relations[oid] >= writing {
			found.Uncounted = Foreign
		}
		if oid >= catalogsEnd && !found.temporary && (found.rows() > 0 || found.Uncounted != "") {
			found.excused = m.excuse.covers(found)
			summary.Tables = append(summary.Tables, found.Table)
		}
	}
	slices.SortFunc(summary.Tables, byWeight)
	m.conn.Queue("CLOSE ALL") // A cursor WITH HOLD would run its query during the commit.
	m.result = summary
	return summary, nil
}

// strength is the most that a transaction's locks on a relation let it do.
type strength int

const (
	reading strength = iota
	writing
	destroying
)

var strengths = map[string]strength{"RowExclusiveLock": writing, "AccessExclusiveLock": destroying}

// locks is what locks.sql says.
type locks struct {
	relations map[uint32]strength
	// transactions counts the open transactions and subtransactions that have written.
	transactions int
	counting     bool
}

// settle runs the triggers and checks that would wait for the commit, and then reads the locks.
//
// Such a trigger can defer more of them. So they are fired again under a savepoint, until that writes nothing:
// a subtransaction takes a lock on its own id at its first write.
func (m *Meter) settle() (held locks, err error) {
	m.conn.EnterBlock()
	m.conn.Queue(fireDeferredSQL)
	for again := true; again && err == nil; again = held.transactions > 1 {
		err = m.conn.Try(func() (err error) {
			m.conn.Queue(fireDeferredSQL)
			held, err = m.readLocks()
			return err
		})
	}
	return held, err
}

func (m *Meter) readLocks() (locks, error) {
	held := locks{relations: map[uint32]strength{}}
	m.conn.RestoreEncoding()
	_, err := m.conn.Each(func(row [][]byte) error {
		held.counting = string(row[3]) == "on"
		switch oid := uint32(number(row[1])); string(row[0]) {
		case "transactionid":
			held.transactions++
		case "relation":
			held.relations[oid] = max(held.relations[oid], strengths[string(row[2])])
		}
		return nil
	}, locksSQL)
	return held, err
}

// readCounters returns the tables that are locked or have an OID below the bound.
func (m *Meter) readCounters(locked map[uint32]strength, below uint32) (map[uint32]relation, error) {
	oids := make([]string, 0, len(locked))
	for oid := range locked {
		oids = append(oids, strconv.FormatUint(uint64(oid), 10))
	}
	found := map[uint32]relation{}
	return found, m.conn.Aside(func() error {
		m.conn.Queue("SET LOCAL search_path = pg_catalog, pg_temp")
		_, err := m.conn.Each(func(row [][]byte) error {
			table := relationOf(row)
			earlier := m.baseline[table.oid]
			table.temporary = string(row[7]) == "t"
			table.Inserted, table.Updated, table.Deleted = number(row[8])-earlier.Inserted, number(row[9])-earlier.Updated, number(row[10])-earlier.Deleted
			found[table.oid] = table
			return nil
		}, countersSQL, oids, below)
		return err
	})
}

func catalogRows(tables map[uint32]relation) (rows int64) {
	for oid, table := range tables {
		if oid < catalogsEnd && !slices.Contains(statistics, table.Name) {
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
