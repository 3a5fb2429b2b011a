package dbt

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/sqltext"
)

// node is a model, seed, snapshot or test in manifest.json.
type node struct {
	Name, Schema, Alias, Description string
	ResourceType                     string `json:"resource_type"`
	Version                          any
	Config                           struct{ Materialized, Where, Enabled any }
	Columns                          map[string]column

	// These are a test's.
	AttachedNode string                   `json:"attached_node"`
	ColumnName   string                   `json:"column_name"`
	DependsOn    struct{ Nodes []string } `json:"depends_on"`
	Test         struct {
		Name, Namespace string
		Kwargs          struct {
			Field, Values json.RawMessage
			Column        any `json:"column_name"`
		}
	} `json:"test_metadata"`
}

type column struct {
	Description string
	Quote       bool
}

// relation names a table as semantic_manifest.json does.
type relation struct {
	Schema string `json:"schema_name"`
	Alias  string
}

func (r relation) sql() string {
	return sqltext.QuoteIdent(r.Schema) + "." + sqltext.QuoteIdent(r.Alias)
}

// readFile gives one of dbt's files to a function that decodes it.
func readFile(target fs.FS, name string, decode func(*json.Decoder) error) error {
	file, err := target.Open(name)
	if err != nil {
		return fault.New("cannot read %s: %v", name, cmp.Or(errors.Unwrap(err), err)).
			WithHint("Name the folder that dbt build or dbt parse writes to, which is usually target.")
	}
	defer file.Close()
	decoder := json.NewDecoder(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	decoder.UseNumber()
	err = decode(decoder)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fault.New("%s is cut short", name).WithHint("Wait for dbt to finish, or run dbt parse.")
	} else if err != nil {
		return fault.New("%s: %v", name, err)
	}
	return nil
}

// readNodes decodes one node at a time, since most of a large manifest is SQL that is of no use here.
func readNodes(decoder *json.Decoder, nodes map[string]*node) error {
	unfit := error(fault.New("it has no metadata, so it is not dbt's"))
	err := eachKey(decoder, func(key string) error {
		switch key {
		case "metadata":
			unfit = checkMetadata(decoder)
			return unfit
		case "nodes":
			return eachKey(decoder, func(id string) error {
				nodes[id] = &node{}
				return decoder.Decode(nodes[id])
			})
		}
		return decoder.Decode(&skipped{})
	})
	return cmp.Or(err, unfit)
}

func checkMetadata(decoder *json.Decoder) error {
	var metadata struct {
		Version string `json:"dbt_schema_version"`
		Adapter string `json:"adapter_type"`
	}
	err := decoder.Decode(&metadata)
	switch {
	case err != nil:
		return err
	case !slices.Contains([]string{"v11.json", "v12.json"}, path.Base(metadata.Version)):
		return fault.New("unknown version %.100q: only v11 and v12 can be read, which dbt writes since 1.7", metadata.Version)
	case metadata.Adapter != "postgres":
		return fault.New("it is for the warehouse %.100q, and its SQL must be for postgres", metadata.Adapter)
	}
	return nil
}

// eachKey reads an object. The function must decode each key's value.
func eachKey(decoder *json.Decoder, decodeValue func(key string) error) error {
	start, err := decoder.Token()
	if start != json.Delim('{') {
		return cmp.Or(err, error(fault.New("expected a JSON object")))
	}
	for {
		token, err := decoder.Token()
		key, isKey := token.(string)
		if !isKey {
			return err
		}
		err = decodeValue(key)
		if err != nil {
			return err
		}
	}
}

type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }
