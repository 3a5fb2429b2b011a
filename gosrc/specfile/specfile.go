// Package specfile reads semantic models and metrics from YAML or JSON, remembering the line of everything in them.
package specfile

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Spec is one model or metric.
type Spec struct {
	IsMetric bool
	// JSON is what the extension's definition functions take.
	JSON string
	file string
	node *yaml.Node
}

// Read returns the specs in a file, which may hold several YAML documents. An error starts with "file:line".
func Read(file string, content []byte) (specs []Spec, err error) {
	r := reader{file: file}
	text, err := yamlText(content)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", file, err)
	}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("%s:%w", file, syntaxFault(text, err))
		}
		if err := r.document(document.Content[0], true); err != nil {
			return nil, err
		}
	}
	if len(r.specs) == 0 {
		return nil, fmt.Errorf("%s:1: the file holds no models and no metrics", file)
	}
	return r.specs, nil
}

type reader struct {
	file  string
	specs []Spec
	// values counts what has been converted, since aliases can make a small file expand without end.
	values int
}

func (r *reader) fault(at *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", r.file, at.Line, fmt.Sprintf(format, args...))
}

func (r *reader) document(root *yaml.Node, isTop bool) error {
	if root = resolved(root); root.Kind != yaml.MappingNode {
		return r.list(root, false)
	}
	entries, err := r.entries(root)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		switch name := entry.key.Value; {
		case name == "semantic" && isTop:
			err = r.document(entry.value, false)
		case name == "models" || name == "metrics":
			err = r.list(resolved(entry.value), name == "metrics")
		case !isTop || member(root, "semantic") == nil: // Beside that key, the rest of the file is some other program's.
			err = r.fault(entry.key, "unknown key %q; expected models, metrics or semantic", name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) list(list *yaml.Node, ofMetrics bool) error {
	if list.Kind != yaml.SequenceNode && list.ShortTag() != "!!null" {
		return r.fault(list, "expected a list")
	}
	for _, item := range list.Content {
		text, err := r.appendJSON(nil, item, 0)
		if err != nil {
			return err
		}
		r.specs = append(r.specs, Spec{IsMetric: ofMetrics, JSON: string(text), file: r.file, node: item})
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
