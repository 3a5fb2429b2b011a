package settings

import "time"

// Policy are the settings that can differ for each role and database. Postgres reports them at every login.
// The tag laxest gives the value that allows most, where that is not the highest.
type Policy struct {
	Tools            ToolList      `name:"tools" list:"names" default:"*" help:"tools to offer: names with * for any text, toolsets, catalog or catalog_read"`
	CallTimeout      time.Duration `name:"call_timeout" default:"30000" min:"1" help:"the most that one call may take"`
	MaxRows          int           `name:"max_rows" default:"10000" min:"1" help:"the most rows in one result"`
	MaxResultBytes   int           `name:"max_result_bytes" default:"10485760" min:"1" max:"67108864" help:"the most bytes of JSON in one result"`
	ReplyBudget      int           `name:"reply_budget" laxest:"0" default:"0" min:"0" max:"67108864" help:"the bytes to which exploring tools shorten a reply; 0 sets none"`
	ExportMaxBytes   int64         `name:"export_max_bytes" default:"0" min:"0" unit:"kB" help:"the most bytes in one saved file; 0 turns save_as off"`
	MaxRowsChanged   int           `name:"max_rows_changed" laxest:"-1" default:"-1" min:"-1" help:"the most rows that one call may change; -1 sets no limit"`
	AllowDDL         bool          `name:"allow_ddl" laxest:"true" default:"on" help:"let a call change the system catalogs"`
	ConfirmChanges   bool          `name:"confirm_changes" laxest:"true" default:"off" help:"ask the person about a call that is over those two limits"`
	DDLLockTimeout   time.Duration `name:"ddl_lock_timeout" laxest:"0s" default:"2000" min:"0" help:"the most that a schema change waits for a lock; 0 sets no limit"`
	CallsPerMinute   int           `name:"calls_per_minute" laxest:"0" default:"0" min:"0" help:"the most calls of one role in a minute; 0 sets no limit"`
	AllowedAddresses Networks      `name:"allowed_addresses" list:"ranges" help:"addresses and CIDR ranges that HTTP clients may call from"`
	LogCalls         string        `name:"log_calls" default:"errors" choices:"none errors writes all" help:"which calls get an audit line: none, errors, writes or all"`
	LogSQL           bool          `name:"log_sql" laxest:"false" default:"off" help:"put the SQL or the arguments in the audit line"`
}

// PolicyNames are the full names of the settings in a Policy.
var PolicyNames = func() (names []string) {
	for f := range fields(&Policy{}) {
		names = append(names, Prefix+f.name)
	}
	return names
}()
