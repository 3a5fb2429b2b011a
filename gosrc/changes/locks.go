package changes

import (
	_ "embed"
	"slices"
)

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

// blockingModes keep writers out, from the weakest up. The last keeps readers out too.
var blockingModes = []string{"ShareLock", "ShareRowExclusiveLock", "ExclusiveLock", "AccessExclusiveLock"}

// Lock is one that makes others wait until the transaction ends.
type Lock struct {
	Table string `json:"table"`
	Mode  string `json:"mode"`
}

// locks is what locks.sql says.
type locks struct {
	relations map[uint32]strength
	// blocking has the strongest of blockingModes on each relation.
	blocking map[uint32]string
	// transactions counts the open transactions and subtransactions that have written.
	transactions    int
	counting, citus bool
	// oldSnapshot is set if queries see the catalog as it was when the transaction began.
	oldSnapshot bool
}

// fireDeferred runs the triggers and checks that would wait for the commit, and then reads the locks.
// That is not quite what a commit does: see commit.go.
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
	held := locks{relations: map[uint32]strength{}, blocking: map[uint32]string{}}
	m.conn.RestoreEncoding()
	_, err := m.conn.Each(func(row [][]byte) error {
		held.counting, held.oldSnapshot, held.citus = string(row[3]) == "on", string(row[4]) != "read committed", row[5] != nil
		switch oid, mode := uint32(number(row[1])), string(row[2]); string(row[0]) {
		case "transactionid":
			held.transactions++
		case "relation":
			held.relations[oid] = max(held.relations[oid], strengths[mode])
			if slices.Index(blockingModes, mode) > slices.Index(blockingModes, held.blocking[oid]) {
				held.blocking[oid] = mode
			}
		}
		return nil
	}, locksSQL)
	return held, err
}
