package parquet

import (
	"encoding/base64"
	"encoding/json"
	"fmt"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"mcp_endpoint/gosrc/rawjson"
)

const (
	// MaxRowSize bounds the text of a row.
	MaxRowSize = 4 << 20
	maxNesting = 100
	maxLeaves  = 10_000
)

// ErrRowTooLarge refuses a row past MaxRowSize.
var ErrRowTooLarge = fmt.Errorf("the row is over the limit of %d MiB", MaxRowSize>>20)

// field is a node of a Parquet schema.
type field struct {
	name     string
	repeated bool
	// definition and repetition are the levels that a value has when this field is present, and when it repeats.
	definition, repetition byte
	children               []*field
	// leaves are the stored columns at or under this field.
	leaves []*leaf
	scalar *scalar
	// wrapper marks the groups that only frame a list or a map, and entry a map's pair of key and value.
	wrapper, entry bool
}

// schemaReader rebuilds the tree that a footer lists depth first.
type schemaReader struct {
	elements []format.SchemaElement
	pages    *pageSource
	leaves   int
}

func (s *schemaReader) read(parent *field, depth int) (*field, error) {
	element := &s.elements[0]
	s.elements = s.elements[1:]
	made := &field{name: element.Name}
	if parent != nil {
		made.definition, made.repetition = parent.definition, parent.repetition
		if element.RepetitionType.V != format.Required {
			made.definition++
		}
		if made.repeated = element.RepetitionType.V == format.Repeated; made.repeated {
			made.repetition++
		}
	}

	_, isVariant := element.LogicalType.Value.(*format.VariantType)
	switch {
	case depth > maxNesting || s.leaves > maxLeaves:
		return nil, unsupported(fmt.Sprintf("more than %d levels of nesting or %d stored columns", maxNesting, maxLeaves))
	case isVariant:
		return nil, unsupported("the VARIANT type")
	case element.NumChildren.V <= 0 && (parent == nil || !element.Type.Valid):
		return nil, unsupported("a group without columns")
	case element.NumChildren.V <= 0:
		s.leaves++
		made.scalar = scalarOf(element)
		made.leaves = []*leaf{newLeaf(s.pages, element, made)}
		return made, nil
	}
	for range element.NumChildren.V {
		child, err := s.read(made, depth+1)
		if err != nil {
			return nil, err
		}
		made.children, made.leaves = append(made.children, child), append(made.leaves, child.leaves...)
	}
	made.findCollection(element)
	return made, nil
}

// findCollection recognizes lists and maps, also in the shapes that older writers gave them.
func (f *field) findCollection(element *format.SchemaElement) {
	inner := f.children[0]
	if len(f.children) != 1 || !inner.repeated {
		return
	}
	_, isList := element.LogicalType.Value.(*format.ListType)
	_, isMap := element.LogicalType.Value.(*format.MapType)
	switch old := element.ConvertedType; {
	case isList || old.Valid && old.V == deprecated.List:
		f.wrapper = true
		if len(inner.children) == 1 && !inner.children[0].repeated && inner.name != "array" && inner.name != f.name+"_tuple" {
			inner.wrapper = true
		}
	case isMap || old.Valid && (old.V == deprecated.Map || old.V == deprecated.MapKeyValue):
		f.wrapper, inner.wrapper = true, len(inner.children) == 1
		inner.entry = len(inner.children) == 2 && inner.children[0].isScalar()
	}
}

func (f *field) isScalar() bool { return f.scalar != nil && !f.repeated }

// isPresent reports whether the field has a value at this point in the row.
func (f *field) isPresent() (bool, error) {
	first := f.leaves[0]
	err := first.require()
	return err == nil && first.definition() >= f.definition, err
}

// skip passes the placeholder that an absent field leaves in each of its columns.
func (f *field) skip() error {
	for _, leaf := range f.leaves {
		if err := leaf.require(); err != nil {
			return err
		}
		leaf.take()
	}
	return nil
}

func (f *field) appendScalar(out []byte) ([]byte, error) {
	value := f.leaves[0].take()
	if len(value) > MaxRowSize {
		return nil, ErrRowTooLarge
	}
	return f.scalar.append(out, value)
}

func (f *field) appendJSON(out []byte) ([]byte, error) {
	present, err := f.isPresent()
	brackets := "[]"
	if f.entry {
		brackets = "{}"
	}
	switch {
	case err != nil:
		return nil, err
	case len(out) > MaxRowSize:
		return nil, ErrRowTooLarge
	case !present && f.repeated:
		return append(out, brackets...), f.skip()
	case !present:
		return append(out, "null"...), f.skip()
	case !f.repeated:
		return f.appendOne(out)
	}
	for separator, first := brackets[0], f.leaves[0]; ; separator = ',' {
		if out, err = f.appendOne(append(out, separator)); err != nil {
			return nil, err
		}
		if len(out) > MaxRowSize {
			return nil, ErrRowTooLarge
		}
		if more, err := first.more(); !more || first.repetition() < f.repetition {
			return append(out, brackets[1]), err
		}
	}
}

// appendOne writes one occurrence of a field that is present.
func (f *field) appendOne(out []byte) (_ []byte, err error) {
	switch {
	case f.scalar != nil:
		return f.appendJSONScalar(out)
	case f.entry:
		return f.appendEntry(out)
	case f.wrapper:
		return f.children[0].appendJSON(out)
	}
	separator := byte('{')
	for _, child := range f.children {
		out, separator = append(rawjson.AppendString(append(out, separator), child.name), ':'), ','
		if out, err = child.appendJSON(out); err != nil {
			return nil, err
		}
	}
	return append(out, '}'), nil
}

func (f *field) appendEntry(out []byte) ([]byte, error) {
	key, err := f.children[0].appendJSON(nil)
	if err != nil {
		return nil, err
	}
	if key[0] != '"' {
		key = rawjson.AppendString(nil, string(key))
	}
	return f.children[1].appendJSON(append(append(out, key...), ':'))
}

func (f *field) appendJSONScalar(out []byte) ([]byte, error) {
	if f.scalar.sqlType == "bytea" {
		value := f.leaves[0].take()
		if len(value) > MaxRowSize {
			return nil, ErrRowTooLarge
		}
		return append(base64.StdEncoding.AppendEncode(append(out, '"'), value), '"'), nil
	}
	start := len(out)
	out, err := f.appendScalar(out)
	if err != nil || f.scalar.isJSON && json.Valid(out[start:]) {
		return out, err
	}
	return rawjson.AppendString(out[:start], string(out[start:])), nil
}
