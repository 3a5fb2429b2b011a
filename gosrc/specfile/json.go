package specfile

import (
	"encoding/json"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"mcp_endpoint/gosrc/pgjson"
	"mcp_endpoint/gosrc/rawjson"
)

type entry struct{ key, value *yaml.Node }

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func member(mapping *yaml.Node, name string) *entry {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if mapping.Kind == yaml.MappingNode && pair[0].Value == name {
			return &entry{pair[0], pair[1]}
		}
	}
	return nil
}

// entries lists a mapping's own entries, then those that "<<" merges in.
func (r *reader) entries(mapping *yaml.Node) (entries []entry, err error) {
	seen := map[string]bool{}
	for sources := []*yaml.Node{mapping}; len(sources) > 0; sources = sources[1:] {
		source := resolved(sources[0])
		if source.Kind != yaml.MappingNode {
			return nil, r.fault(source, "only a mapping can be merged")
		}
		for pair := range slices.Chunk(source.Content, 2) {
			key, value := resolved(pair[0]), pair[1]
			waiting := len(sources)
			switch {
			case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
				sources = append(sources, value.Content...)
			case key.ShortTag() == "!!merge":
				sources = append(sources, value)
			case source.Style&yaml.FlowStyle != 0 && value.ShortTag() == "!!null" && value.Value == "":
				// In {description: Sales, net of tax}, the comma ends the description.
				return nil, r.fault(key, "the key %q has no value: between braces, quote any text that holds a comma", key.Value)
			case !seen[key.Value]:
				seen[key.Value] = true
				entries = append(entries, entry{key, value})
			case source == mapping:
				return nil, r.fault(key, "the key %q is given twice", key.Value)
			}
			err := r.charge(pair[0], 1+len(sources)-waiting, len(key.Value))
			if err != nil {
				return nil, err
			}
		}
	}
	return entries, nil
}

// appendJSON converts by hand, since decoding would turn long numbers into floats, 007 into 7 and dates into timestamps.
func (r *reader) appendJSON(out []byte, node *yaml.Node, depth int) (_ []byte, err error) {
	if depth > maxDepth {
		return nil, r.fault(node, "nested deeper than %d levels", maxDepth)
	}
	// Charging what was written since the last value covers keys and escapes too.
	err = r.charge(node, 1, len(out)-r.charged)
	if err != nil {
		return nil, err
	}
	r.charged = len(out)
	node = resolved(node)
	switch node.Kind {
	case yaml.SequenceNode:
		out = append(out, '[')
		for _, item := range node.Content {
			if out, err = r.appendJSON(pgjson.AppendComma(out), item, depth+1); err != nil {
				return nil, err
			}
		}
		return append(out, ']'), nil
	case yaml.MappingNode:
		entries, err := r.entries(node)
		out = append(out, '{')
		for i := 0; i < len(entries) && err == nil; i++ {
			out = append(rawjson.AppendString(pgjson.AppendComma(out), entries[i].key.Value), ':')
			out, err = r.appendJSON(out, entries[i].value, depth+1)
		}
		return append(out, '}'), err
	}
	switch tag := node.ShortTag(); {
	case tag == "!!null":
		return append(out, "null"...), nil
	case tag == "!!bool", isNumber(node):
		text := strings.ToLower(node.Value)
		return append(out, text...), r.charge(node, 0, exponentSize(text))
	}
	return rawjson.AppendString(out, node.Value), nil
}

// isNumber does not go by the library's tag alone, which makes text of a number that is too large for a float.
func isNumber(node *yaml.Node) bool {
	tag := node.ShortTag()
	return (tag == "!!int" || tag == "!!float" || node.Style == 0) && json.Valid([]byte(node.Value))
}
