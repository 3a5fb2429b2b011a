// Package tools says what a tool is and gives it what it needs to run. The tools themselves are in the packages below.
package tools

import (
	"encoding/json"

	"mcp_endpoint/gosrc/mcp"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/settings"
)

// Tool is one thing that an agent can call.
type Tool struct {
	Name, Description string
	Params            []Param
	Effect            Effect
	// NeedsExtension hides the tool in a database where mcp_endpoint is not installed.
	NeedsExtension bool
	// ListedIf, if set, is a condition in SQL without which the tool cannot work for the caller, and so is not listed.
	ListedIf string
	// InBlock puts a tool that Writes in a transaction block, which it needs for several statements or for a savepoint.
	// It must call Meter.Mark before any SQL of the caller's, which leaves it room to set up the transaction first.
	InBlock bool
	// ReportsChanges gives the tool a Meter whatever the caller's policy.
	ReportsChanges bool
	// TakesSQL marks a tool that runs SQL of the agent's own, whose errors get advice.
	TakesSQL bool
	// Urgent tools run no SQL and must not wait. They log in only if no live connection proves the caller's credentials,
	// and then have slots of their own.
	Urgent bool
	// Imports gives the tool the import timeout in place of the call timeout.
	Imports bool
	// KeepsEmpty passes null and "" on as values. Otherwise they mean that an optional argument was omitted.
	KeepsEmpty bool
	// Show, if set, is what a person sees of a call that they are asked about, in place of its name and JSON.
	Show func(Args) string
	// Run writes the result to the call. It cannot commit: the engine does that once it has returned nil.
	Run func(*Call) error
}

// Mode is the kind of transaction that the tool runs in.
func (t *Tool) Mode() pg.Mode {
	switch {
	case t.Effect == Reads:
		return pg.ReadOnly
	case t.Effect == Writes && !t.InBlock:
		return pg.Implicit
	}
	return pg.ReadWrite
}

// Toolset is a group of built-in tools that a DBA turns on or off as one.
type Toolset struct {
	Name string
	// ListedIf stands for that of each tool that has none.
	ListedIf string
	Tools    []Tool
}

// Effect is what a tool may do to the database. It decides the transaction that the tool runs in.
type Effect int

const (
	// Reads runs in a read-only transaction, which is also rolled back, since a statement can write in spite of it.
	Reads Effect = iota
	// RollsBack runs in a transaction that may write and is always rolled back.
	RollsBack
	// Writes runs in a transaction that commits if the tool succeeds.
	Writes
)

// Annotations are the hints that clients are given about the effect.
func (e Effect) Annotations() mcp.Annotations {
	return mcp.Annotations{ReadOnly: e == Reads, Destructive: e == Writes}
}

// Kind is the JSON form of an argument, or of each element of an array argument.
type Kind string

// The kinds. The catalog stores them by these names.
const (
	String  Kind = "string"
	Integer Kind = "integer"
	Number  Kind = "number"
	Boolean Kind = "boolean"
	// Bytes is a string of base64.
	Bytes Kind = "bytes"
	// Vector is an array of numbers for a type that is written as one, or else that type's text.
	Vector Kind = "vector"
	// JSON is any value, kept as text.
	JSON Kind = "json"
	// Object has the members in Fields or, without those, any members whose values are scalars. The second sort
	// is listed as an array of {name, value}, since a client in strict mode can send only the keys that a schema declares.
	// Both forms are read, and a tool sees an object.
	Object Kind = "object"
)

// Param declares an argument.
type Param struct {
	Name, Description string
	Kind              Kind
	Array, Required   bool
	Enum              []string
	Fields            []Param
	// An argument is listed only if ListedIf holds, as for a Tool, and AllowedBy the caller's limits. The tool must still check both.
	ListedIf  string
	AllowedBy func(*settings.Calls) bool
}

var pairFields = []Param{{Name: "name", Kind: String, Required: true}, {Name: "value", Kind: String}}

// Listing is the tool's entry in tools/list.
func (t *Tool) Listing() mcp.Tool {
	inputSchema, _ := json.Marshal(objectSchema(t.Params)) // Strings, lists and maps always encode.
	return mcp.Tool{Name: t.Name, Description: t.Description, InputSchema: inputSchema, Annotations: t.Effect.Annotations()}
}

// schema has only the keywords that every model provider accepts.
type schema struct {
	Type        Kind              `json:"type"`
	Description string            `json:"description,omitempty"`
	Enum        []string          `json:"enum,omitempty"`
	Items       *schema           `json:"items,omitempty"`
	Properties  map[string]schema `json:"properties,omitzero"`
	Required    []string          `json:"required,omitempty"`
}

func objectSchema(params []Param) schema {
	object := schema{Type: Object, Properties: map[string]schema{}}
	for _, param := range params {
		property := schema{Type: param.Kind, Enum: param.Enum}
		if param.Kind == Object && param.Fields == nil {
			param.Array, param.Fields = true, pairFields
		}
		if param.Kind == Object {
			property = objectSchema(param.Fields)
		}
		if param.Array {
			property = schema{Type: "array", Items: new(property)}
		}
		property.Description = param.Description
		object.Properties[param.Name] = property
		if param.Required {
			object.Required = append(object.Required, param.Name)
		}
	}
	return object
}
