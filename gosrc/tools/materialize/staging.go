package materialize

import (
	"crypto/rand"
	_ "embed"
	"strings"

	"mcp_endpoint/gosrc/tools"
)

//go:embed published.sql
var publishedSQL string

// stagingTable holds the new rows until they take the old ones' place.
type stagingTable struct {
	name string
	// unlogged keeps the rows out of a publication, whose subscribers would stall on a name that they lack.
	// It is set only then, since making the table logged afterwards rewrites it.
	unlogged bool
}

func newStaging(call *tools.Call) (stagingTable, error) {
	staging := stagingTable{name: scratchName()}
	err := ownQuery(call, &staging.unlogged, publishedSQL, schema)
	return staging, err
}

// create is the start of the statement that makes the table.
func (s stagingTable) create() string {
	if s.unlogged {
		return "CREATE UNLOGGED TABLE " + qualified(s.name)
	}
	return "CREATE TABLE " + qualified(s.name)
}

// createTwin is a statement that makes an empty table like this one.
func (s stagingTable) createTwin() string {
	return stagingTable{scratchName(), s.unlogged}.create() + " AS TABLE " + qualified(s.name) + " WITH NO DATA"
}

// scratchName names a table that does not outlast its transaction.
func scratchName() string { return "staging_" + strings.ToLower(rand.Text()) }
