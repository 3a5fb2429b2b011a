// Package specfile reads tools, notes, models and metrics from YAML or JSON, remembering the line of everything in them,
// and writes them as YAML.
package specfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"mcp_endpoint/gosrc/fault"
)

// Kind is what a spec defines. A file lists the specs of a kind under its plural.
type Kind string

// The kinds of spec.
const (
	Tool   Kind = "tool"
	Note   Kind = "note"
	Model  Kind = "model"
	Metric Kind = "metric"
)

// Kinds has every kind, each after those that it may build on.
var Kinds = []Kind{Tool, Note, Model, Metric}

// Spec is one definition.
type Spec struct {
	Kind Kind
	// JSON is what the extension's definition functions take.
	JSON string
	file string
	node *yaml.Node
}

// Read returns the specs in a file's own text, which may hold several YAML documents. An error starts with "file:line".
func Read(file string, content []byte) ([]Spec, error) {
	r := newReader()
	err := r.read(file, content)
	return r.specs, err
}

func (r *reader) read(file string, content []byte) error {
	r.file, r.hasList = file, false
	text, err := yamlText(content)
	if err != nil {
		return fmt.Errorf("%s:%w", r.file, err)
	}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return fmt.Errorf("%s:%w", r.file, syntaxFault(text, err))
		}
		if err := r.document(document.Content[0], true); err != nil {
			return err
		}
	}
	if !r.hasList {
		return fmt.Errorf("%s:1: the file holds no models, metrics, tools or notes", r.file)
	}
	return nil
}

// reader gathers the specs of one file after another.
type reader struct {
	specs   []Spec
	notices []string
	// queue has the files to read, and patterns the globs that have been followed.
	queue    []queuedFile
	patterns map[string]bool
	// values and size are what the files have expanded to, since aliases can make a small one expand without end.
	values, size int
	// charged is how much of the current spec's JSON is counted in size.
	charged int

	file string
	// hasList tells a file that says "models: []" from one that is blank by accident.
	hasList bool
}

func newReader() *reader { return &reader{patterns: map[string]bool{}} }

func (r *reader) fault(at *yaml.Node, format string, args ...any) *fault.Error {
	return fault.New("%s:%d: %s", r.file, at.Line, fmt.Sprintf(format, args...))
}

func (r *reader) document(root *yaml.Node, isTop bool) error {
	if root = resolved(root); root.Kind != yaml.MappingNode {
		return r.list(root, Model)
	}
	entries, err := r.entries(root)
	if err != nil {
		return err
	}
	// Beside the key "semantic", the rest of the file may be some other program's. Pawrly also keeps models beside a source, which has a kind.
	shared := isTop && (member(root, "semantic") != nil || member(root, "kind") != nil && member(root, "models") != nil)
	for _, entry := range entries {
		name, value := entry.key.Value, resolved(entry.value)
		switch kind := slices.IndexFunc(Kinds, func(kind Kind) bool { return name == kind.plural() }); {
		case name == "semantic" && isTop:
			err = r.document(value, false)
		case name == "include" && !isTop:
			err = r.include(value)
		case name == "time_spine" && !isTop:
			r.notices = append(r.notices, r.fault(entry.key, "time_spine has no effect here").Error())
		case shared && (name == Tool.plural() || name == Note.plural()) && !r.looksOurs(value):
			if value.Kind == yaml.SequenceNode && len(value.Content) > 0 {
				r.notices = append(r.notices, r.fault(entry.key, "%s is skipped as another program's: no item has sql_statement, function or relation", name).Error())
			}
		case kind >= 0:
			err = r.list(value, Kinds[kind])
		case !shared:
			err = r.fault(entry.key, "unknown key %q; expected tools, notes, models, metrics or semantic", name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (k Kind) plural() string { return string(k) + "s" }

// looksOurs reports whether a list has an item with a key that our tools or notes need.
// Past the limits it says yes, which leaves the refusal to the reading of the list.
func (r *reader) looksOurs(list *yaml.Node) bool {
	return list.Kind == yaml.SequenceNode && slices.ContainsFunc(list.Content, func(item *yaml.Node) bool {
		item = resolved(item)
		err := r.charge(item, 1+len(item.Content), 0)
		if err != nil {
			return true
		}
		return cmp.Or(member(item, "sql_statement"), member(item, "function"), member(item, "relation")) != nil
	})
}

func (r *reader) list(list *yaml.Node, kind Kind) error {
	if list.Kind != yaml.SequenceNode && list.ShortTag() != "!!null" {
		return r.fault(list, "expected a list")
	}
	r.hasList = r.hasList || list.Kind == yaml.SequenceNode
	for _, item := range list.Content {
		r.charged = 0
		text, err := r.appendJSON(nil, item, 0)
		if err == nil {
			err = r.charge(item, 0, len(text)-r.charged)
		}
		if err != nil {
			return err
		}
		r.specs = append(r.specs, Spec{Kind: kind, JSON: string(text), file: r.file, node: item})
	}
	return nil
}

var pathStep = regexp.MustCompile(`^\.?([^.\[:]+)|^\[(\d+)\]`)

// Locate returns "file:line" for a message that starts with a path such as "measures[2].expr: ".
// It goes as far along the path as the spec does.
func (s Spec) Locate(message string) string {
	node, line := s.node, s.node.Line
	for step := pathStep.FindStringSubmatch(message); step != nil; step = pathStep.FindStringSubmatch(message) {
		node, message = resolved(node), message[len(step[0]):]
		if index, err := strconv.Atoi(step[2]); err == nil && node.Kind == yaml.SequenceNode && index < len(node.Content) {
			node, line = node.Content[index], node.Content[index].Line
		} else if found := member(node, step[1]); found != nil {
			node, line = found.value, found.key.Line
		} else {
			break
		}
	}
	return fmt.Sprintf("%s:%d", s.file, line)
}

// Name is the spec's name, if it has one.
func (s Spec) Name() string {
	if found := member(resolved(s.node), "name"); found != nil {
		return resolved(found.value).Value
	}
	return ""
}
