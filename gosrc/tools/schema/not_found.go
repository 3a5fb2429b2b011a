package schema

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/nearest"
	"mcp_endpoint/gosrc/tools"
)

const (
	suggestionCount = 3
	// maxCandidates bounds the names held at once, whatever the size of the catalog.
	maxCandidates = 1000
)

// notFound is an error with the names nearest to wanted. Each row of candidatesSQL is a bare name and its full form.
func notFound(call *tools.Call, message, wanted, candidatesSQL, advice string) error {
	fullNames := map[string]string{}
	closest := func() []string { return nearest.Names(wanted, slices.Collect(maps.Keys(fullNames)), suggestionCount) }
	_, err := call.Conn.Each(func(row [][]byte) error {
		if fullNames[string(row[0])] = string(row[1]); len(fullNames) == maxCandidates {
			kept := closest()
			maps.DeleteFunc(fullNames, func(name, _ string) bool { return !slices.Contains(kept, name) })
		}
		return nil
	}, overVisible(candidatesSQL))
	if err != nil {
		return err
	}

	suggestions := closest()
	for i, name := range suggestions {
		suggestions[i] = fullNames[name]
	}
	if len(suggestions) > 0 {
		advice = "The nearest names are " + strings.Join(suggestions, ", ") + ". " + advice
	}
	return fmt.Errorf("%s\nHINT: %s", message, advice)
}
