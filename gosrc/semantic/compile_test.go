package semantic

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/lists"
)

var update = flag.Bool("update", false, "rewrite the SQL in testdata/requests.txt")

func shop(t *testing.T) *Catalog {
	catalog := &Catalog{Links: map[string]Declared{}}
	text, err := os.ReadFile("testdata/shop.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, catalog))
	for name, model := range catalog.Models {
		model.Name = name
		catalog.Links[name] = Declared{model.Targets, lists.Map(model.Relationships, func(r Relationship) string { return r.Kind })}
	}
	return catalog
}

// TestGoldenSQL reads blocks of a title, a request, and the SQL or the refusal that it must give.
func TestGoldenSQL(t *testing.T) {
	const file = "testdata/requests.txt"
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	blocks := strings.Split(strings.TrimSpace(string(text)), "\n\n")
	for i, block := range blocks {
		title, rest, _ := strings.Cut(block, "\n")
		asked, want, _ := strings.Cut(rest, "\n")
		t.Run(strings.TrimPrefix(title, "# "), func(t *testing.T) {
			var request Request
			require.NoError(t, json.Unmarshal([]byte(asked), &request))
			got := compiled(shop(t), request)
			if blocks[i] = title + "\n" + asked + "\n" + got; !*update {
				assert.Equal(t, want, got)
			}
		})
	}
	if *update {
		require.NoError(t, os.WriteFile(file, []byte(strings.Join(blocks, "\n\n")+"\n"), 0o644))
	}
}

func compiled(catalog *Catalog, request Request) string {
	query, err := Compile(catalog, request)
	if err != nil {
		return "ERROR: " + err.Error()
	}
	text := query.SQL
	for i, arg := range query.Args {
		text += fmt.Sprintf("\n-- $%d = %q", i+1, arg)
	}
	return text
}
