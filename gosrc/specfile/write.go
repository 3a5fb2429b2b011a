package specfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"mcp_endpoint/gosrc/lists"
)

// leadingKeys come first in a mapping, in this order. The rest follow by name.
var leadingKeys = []string{"name", "relation", "function", "type", "description", "wiki", "source", "primary_key", "member", "op"}

// Write returns YAML from which Read gets the same specs. Each kind's keep their order.
func Write(specs []Spec) ([]byte, error) {
	var out bytes.Buffer
	for _, kind := range Kinds {
		var items []byte
		for _, spec := range specs {
			if spec.Kind != kind {
				continue
			}
			item, err := writeItem(spec.JSON)
			if err != nil {
				return nil, err
			}
			items = append(items, item...)
		}
		if items == nil {
			fmt.Fprintf(&out, "%s: []\n", kind.plural())
		} else {
			fmt.Fprintf(&out, "%s:\n%s", kind.plural(), items)
		}
	}
	return out.Bytes(), nil
}

// writeItem prefers blocks for texts of several lines. The library writes some texts as blocks that
// read back differently, such as one that starts with a tab, so it checks, and then quotes.
func writeItem(text string) ([]byte, error) {
	value, err := decodeJSON(text)
	if err != nil {
		return nil, err
	}
	for _, style := range []yaml.Style{0, yaml.DoubleQuotedStyle} {
		var item bytes.Buffer
		encoder := yaml.NewEncoder(&item)
		encoder.SetIndent(2)
		if err := errors.Join(encoder.Encode([]*yaml.Node{nodeOf(value, style)}), encoder.Close()); err != nil {
			return nil, err
		}
		if read, err := Read("", item.Bytes()); err == nil && len(read) == 1 {
			if again, err := decodeJSON(read[0].JSON); err == nil && reflect.DeepEqual(value, again) {
				return item.Bytes(), nil
			}
		}
	}
	return nil, fmt.Errorf("YAML cannot hold this definition exactly: %.100s", text)
}

func decodeJSON(text string) (value any, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}

func nodeOf(value any, style yaml.Style) *yaml.Node {
	switch value := value.(type) {
	case map[string]any:
		node := &yaml.Node{Kind: yaml.MappingNode}
		for _, key := range slices.SortedFunc(maps.Keys(value), compareKeys) {
			node.Content = append(node.Content, nodeOf(key, style), nodeOf(value[key], style))
		}
		return node
	case []any:
		return &yaml.Node{Kind: yaml.SequenceNode, Content: lists.Map(value, func(item any) *yaml.Node { return nodeOf(item, style) })}
	case string:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value, Style: style}
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(value)}
}

func compareKeys(a, b string) int {
	// As an unsigned number, the index of a key that is not there is the greatest.
	rank := func(key string) uint { return uint(slices.Index(leadingKeys, key)) }
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b))
}
