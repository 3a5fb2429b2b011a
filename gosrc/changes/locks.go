package changes

import _ "embed"

//go:embed locks.sql
var locksSQL string

const fireDeferredSQL = "SET CONSTRAINTS ALL IMMEDIATE"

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

// fireDeferred runs the triggers and checks that would wait for the commit, and then reads the locks.
//
// Such a trigger can defer more of them. So they are fired again under a savepoint, until that writes nothing:
// a subtransaction takes a lock on its own id at its first write.
func (m *Meter) fireDeferred() (held locks, err error) {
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
