package settings

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// Policy are the settings that can differ for each role and database. Postgres reports them at every login.
type Policy struct {
	Tools            ToolList      `name:"tools" list:"names" default:"*" help:"tools to offer: names with * for any text, toolsets, or catalog"`
	CallTimeout      time.Duration `name:"call_timeout" default:"30000" min:"1" help:"the most that one call may take"`
	MaxRows          int           `name:"max_rows" default:"10000" min:"1" help:"the most rows in one result"`
	MaxResultBytes   int           `name:"max_result_bytes" default:"10485760" min:"1" max:"67108864" help:"the most bytes of JSON in one result"`
	ReplyBudget      int           `name:"reply_budget" default:"0" min:"0" max:"67108864" help:"the bytes to which exploring tools shorten a reply; 0 sets none"`
	MaxRowsChanged   int           `name:"max_rows_changed" default:"-1" min:"-1" help:"the most rows that one call may change; -1 sets no limit"`
	AllowDDL         bool          `name:"allow_ddl" default:"on" help:"let a call change the system catalogs"`
	ConfirmChanges   bool          `name:"confirm_changes" default:"off" help:"ask the person about a call that is over those two limits"`
	DDLLockTimeout   time.Duration `name:"ddl_lock_timeout" default:"2000" min:"0" help:"the most that a schema change waits for a lock; 0 sets no limit"`
	CallsPerMinute   int           `name:"calls_per_minute" default:"0" min:"0" help:"the most calls of one role in a minute; 0 sets no limit"`
	AllowedAddresses Networks      `name:"allowed_addresses" list:"ranges" help:"addresses and CIDR ranges that HTTP clients may call from"`
	LogCalls         string        `name:"log_calls" default:"errors" choices:"none errors writes all" help:"which calls get an audit line: none, errors, writes or all"`
	LogSQL           bool          `name:"log_sql" default:"off" help:"put the SQL or the arguments in the audit line"`
}

// PolicyNames are the full names of the settings in a Policy.
var PolicyNames = func() (names []string) {
	for f := range fields(&Policy{}) {
		names = append(names, Prefix+f.name)
	}
	return names
}()

// ReadReported returns the policy that Postgres reported at a login. After an error, it has the values that could be read.
func ReadReported(reported map[string]string) (Policy, error) {
	policy := Defaults[Policy]()
	var failures error
	for f := range fields(&policy) {
		text, found := reported[Prefix+f.name]
		switch f.value.(type) {
		case *int, *time.Duration:
			text = inBaseUnit(text)
		}
		if !found {
			failures = errors.Join(failures, Invalid(f.name, errors.New("the server did not report it")))
		} else if err := f.set(text); err != nil {
			failures = errors.Join(failures, Invalid(f.name, err))
		}
	}
	return policy, failures
}

// units are those in which Postgres shows a number of bytes or of milliseconds.
var units = map[string]int64{"B": 1, "kB": 1 << 10, "MB": 1 << 20, "ms": 1, "s": 1e3, "min": 60e3, "h": 3600e3, "d": 86400e3}

func inBaseUnit(shown string) string {
	unit := strings.TrimLeft(shown, "-0123456789")
	number, err := strconv.ParseInt(strings.TrimSuffix(shown, unit), 10, 64)
	if factor, known := units[unit]; known && err == nil {
		return strconv.FormatInt(number*factor, 10)
	}
	return shown
}
