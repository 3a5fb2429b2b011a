package materialize

import (
	"crypto/rand"
	_ "embed"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/sqltext"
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

// lostRace holds the errors for a table that another call made after this one had looked.
var lostRace = []string{"23505", "42P07", "42710"}

// swap puts the staged rows under the name.
func swap(call *tools.Call, staged *table, name string) error {
	attempt := func() error { return takePlace(call, staged, name) }
	if err := call.Conn.Try(attempt); !slices.Contains(lostRace, pg.Code(err)) {
		return err
	}
	return attempt()
}

func takePlace(call *tools.Call, staged *table, name string) error {
	// Readers pass this lock; writers and other replacements wait.
	old, err := lockOwn(call, name, "EXCLUSIVE")
	isFree := old == nil
	if err == nil && !isFree && old.Shape != staged.Shape {
		isFree, err = reshape(call, staged, old)
	}
	if err != nil {
		return err
	}
	if !isFree {
		return replaceRows(call, staged, old)
	}
	call.Conn.Queue("ALTER TABLE " + staged.Qualified + " SET LOGGED")
	_, err = call.Conn.Exec("ALTER TABLE " + staged.Qualified + " RENAME TO " + sqltext.QuoteIdent(name))
	return err
}

// replaceRows deletes, since TRUNCATE would leave the table empty for an older snapshot.
func replaceRows(call *tools.Call, staged, old *table) error {
	if old.CascadesTo != "" {
		return fault.New("replacing the rows of %s would change %s through its foreign key", old.Qualified, old.CascadesTo).
			WithHint("Drop that constraint, or use another name.")
	}
	// A policy that binds the owner is then an error, and cannot hide old rows from the DELETE.
	call.Conn.Queue("SET LOCAL row_security = off")
	call.Conn.Queue("DELETE FROM ONLY " + old.Qualified)
	call.Conn.Queue("INSERT INTO " + old.Qualified + " OVERRIDING SYSTEM VALUE SELECT * FROM " + staged.Qualified)
	_, err := call.Conn.Exec("DROP TABLE " + staged.Qualified)
	return err
}
