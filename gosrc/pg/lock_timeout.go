package pg

import (
	"cmp"
	"strconv"
	"strings"
	"time"
)

// LimitLockWaits lowers lock_timeout for the rest of the call, unless it is lower already, and returns what it is then.
// It takes no snapshot. Outside a block it begins the transaction anew, so it must come first.
func (l *Loan) LimitLockWaits(most time.Duration) (time.Duration, error) {
	var current time.Duration
	_, err := l.Each(func(row [][]byte) error {
		current, _ = time.ParseDuration(strings.TrimSuffix(string(row[0]), "in")) // Whole days do not parse, and count as no limit.
		return nil
	}, "SHOW lock_timeout")
	if err != nil {
		return 0, err
	}
	most = min(most, cmp.Or(current, most))
	setting := "lock_timeout = " + strconv.FormatInt(max(1, most.Milliseconds()), 10)
	if l.mode != Implicit {
		l.control("SET LOCAL " + setting)
		return most, nil
	}
	// VACUUM, and a procedure that commits, must be the first statement of their transaction, so not follow SHOW.
	l.begin(ReadWrite)
	l.control("SET " + setting)
	l.control("COMMIT")
	l.transaction = none
	l.begin(Implicit)
	return most, nil
}
