package catalog

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/version"
)

var (
	//go:embed find.sql
	findSQL string
	//go:embed unchanged.sql
	unchangedSQL string
)

const (
	// A Finder holds at most maxRemembered definitions, each of at most maxRememberedSize bytes.
	maxRemembered     = 512
	maxRememberedSize = 16 << 10
)

// Finder finds tools, and remembers them so that a later call needs no round trip for that. The zero value is ready.
type Finder struct {
	mu         sync.Mutex
	remembered map[key]*definition
}

type key struct{ database, role, name string }

// Find returns the tool of that name. A remembered one is checked ahead of the call's next statement.
// If it has changed, the connection is stale: call Forget, and start over.
func (f *Finder) Find(call *tools.Call, name string) (*tools.Tool, error) {
	f.mu.Lock()
	found, remembered := f.remembered[key{call.Database, call.Role, name}]
	f.mu.Unlock()
	if !remembered {
		var err error
		if found, err = f.read(call, name); err != nil {
			return nil, err
		}
	}
	if found.canKeepPlan() {
		if err := call.Conn.KeepPlans(); err != nil {
			return nil, err
		}
	}
	if remembered {
		// The row type makes sure that no look-alike of the table is ever read.
		call.Conn.Assume(unchangedSQL, name, found.version, version.Number, found.rowType)
	}
	return found.tool(name), nil
}

// Forget makes the next Find read the definition again.
func (f *Finder) Forget(call *tools.Call, name string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.remembered, key{call.Database, call.Role, name})
}

func (f *Finder) remember(as key, found *definition) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.remembered == nil || len(f.remembered) >= maxRemembered {
		f.remembered = map[key]*definition{}
	}
	f.remembered[as] = found
}

func (f *Finder) read(call *tools.Call, name string) (found *definition, err error) {
	installed, err := call.Installation()
	if err != nil {
		return nil, err
	} else if !installed.Usable() {
		return nil, call.RequireExtension(fmt.Sprintf("tool '%.100s' not found", name))
	}
	var size int
	_, err = call.Conn.Each(func(row [][]byte) error {
		found = &definition{isFunction: string(row[0]) == "function", readOnly: string(row[1]) == "t", statement: string(row[3]), version: string(row[4])}
		size = len(row[2]) + len(row[3])
		return errors.Join(json.Unmarshal(row[2], &found.params), json.Unmarshal(row[5], &found.rowType))
	}, findSQL, name)
	switch {
	case err == nil && found == nil:
		err = fault.New("tool '%.100s' not found in aidb.tools", name)
	case err == nil && installed.Extension && size <= maxRememberedSize: // A standalone schema must earn trust anew in each call.
		f.remember(key{call.Database, call.Role, name}, found)
	}
	return found, err
}
