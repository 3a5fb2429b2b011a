package pgjson

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"

	"mcp_endpoint/gosrc/lists"
)

// LookupSQL describes the types in $1, an oid[], and every type inside them.
// It returns one row with one json column, which is the input of Types.Add.
//
//go:embed lookup.sql
var LookupSQL string

// UnknownTypeError reports a type that has not been looked up. Append can
// return it, since an anonymous record names its field types only in its value.
type UnknownTypeError struct{ OID uint32 }

func (e *UnknownTypeError) Error() string {
	return fmt.Sprintf("the type with OID %d has not been looked up", e.OID)
}

// Types holds the built-in types and those looked up for one call. The zero
// value is ready. Neither it nor its codecs are safe for concurrent use.
type Types struct {
	described map[uint32]description
	// A nil entry marks a codec that is being built.
	codecs map[uint32]*Codec
}

// A description is one element of the result of LookupSQL.
type description struct {
	OID       uint32 `json:"oid"`
	Name      string `json:"name"`
	Kind      string `json:"kind"`
	Delimiter byte   `json:"delimiter"`
	// Parts holds the field types of a composite, or the one type that an
	// array, domain, range or multirange is made of.
	Parts  []uint32 `json:"parts"`
	Fields []string `json:"fields"`
}

// Unknown returns those of oids that must be looked up before Codec is called.
func (t *Types) Unknown(oids []uint32) []uint32 {
	var unknown []uint32
	for _, oid := range oids {
		if builtins[oid] != nil || oid == recordOID || oid == recordArrayOID {
			continue
		}
		if _, ok := t.described[oid]; !ok && !slices.Contains(unknown, oid) {
			unknown = append(unknown, oid)
		}
	}
	return unknown
}

// Add learns the types that LookupSQL described.
func (t *Types) Add(described []byte) error {
	var descriptions []description
	if err := json.Unmarshal(described, &descriptions); err != nil {
		return fmt.Errorf("reading type descriptions: %w", err)
	}
	if t.described == nil {
		t.described = make(map[uint32]description, len(descriptions))
	}
	for _, d := range descriptions {
		t.described[d.OID] = d
	}
	return nil
}

// Codec returns the codec of a type. If the type cannot be rendered, the error
// names it and suggests a cast.
func (t *Types) Codec(oid uint32) (*Codec, error) {
	c, err := t.resolve(oid)
	if err != nil {
		return nil, err
	}
	if err := c.refusal(); err != nil {
		return nil, err
	}
	return c, nil
}

// resolve returns the codec of a type, even one that no format can render.
func (t *Types) resolve(oid uint32) (*Codec, error) {
	if c := builtins[oid]; c != nil {
		return c, nil
	}
	if c, seen := t.codecs[oid]; seen {
		if c == nil {
			return nil, fmt.Errorf("the type with OID %d contains itself", oid)
		}
		return c, nil
	}
	if t.codecs == nil {
		t.codecs = make(map[uint32]*Codec)
	}
	t.codecs[oid] = nil
	c, err := t.build(oid)
	if err != nil {
		delete(t.codecs, oid)
		return nil, err
	}
	t.codecs[oid] = c
	return c, nil
}

func (t *Types) build(oid uint32) (*Codec, error) {
	switch oid {
	case recordOID:
		return newRecord(t), nil
	case recordArrayOID:
		return newArray(recordOID, newRecord(t)), nil
	}
	d, ok := t.described[oid]
	if !ok {
		return nil, &UnknownTypeError{OID: oid}
	}
	parts, err := lists.TryMap(d.Parts, t.resolve)
	if err != nil {
		return nil, err
	}
	c, err := d.codec(parts)
	if err != nil {
		return nil, err
	}
	c.delimiter = d.Delimiter
	return c, nil
}

// codec returns a new codec, given those of d.Parts.
func (d description) codec(parts []*Codec) (*Codec, error) {
	switch {
	case d.Kind == "dropped":
		return nil, fmt.Errorf("the type with OID %d no longer exists", d.OID)
	case d.Kind == "text":
		return newScalar(d.Name, appendText, appendText), nil
	case d.Kind == "other":
		return newScalar(d.Name, nil, appendText), nil
	case d.Kind == "composite" && len(parts) == len(d.Fields):
		if d.Name == statisticName {
			return newStatistic(d, parts), nil
		}
		return newComposite(d, parts), nil
	case d.Kind == "array" && len(parts) == 1:
		return newArray(d.Parts[0], parts[0]), nil
	case d.Kind == "range" && len(parts) == 1:
		return newRange(d.Name, parts[0]), nil
	case d.Kind == "multirange" && len(parts) == 1:
		return newMultirange(d.Name, parts[0]), nil
	case d.Kind == "domain" && len(parts) == 1:
		domain := *parts[0]
		domain.Name = d.Name
		return &domain, nil
	default:
		return nil, fmt.Errorf("the description of type %s is malformed", d.Name)
	}
}
