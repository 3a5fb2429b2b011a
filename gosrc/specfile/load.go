package specfile

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Load returns the specs in some files and in those that they include, and a notice for each key that has no effect.
// A file that is included more than once, or also named, is read once.
func Load(files []string) (specs []Spec, notices []string, err error) {
	r := newReader()
	for _, name := range files {
		r.queue = append(r.queue, lookUp(name))
	}
	for i := 0; i < len(r.queue); i++ { //nolint:intrange // Reading a file can lengthen the queue.
		name := r.queue[i].name
		content, err := readFile(name)
		if err == nil {
			err = r.read(name, content)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return r.specs, r.notices, nil
}

type queuedFile struct {
	name string
	info os.FileInfo
}

func lookUp(name string) queuedFile {
	info, _ := os.Stat(name) // One that is missing is reported when it is read.
	return queuedFile{name, info}
}

func (f queuedFile) is(other queuedFile) bool { return os.SameFile(f.info, other.info) }

// escapeInGlob keeps the name of a file's own directory from being read as a pattern.
var escapeInGlob = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

// include takes a list of globs, relative to the file.
func (r *reader) include(list *yaml.Node) error {
	if list.Kind != yaml.SequenceNode && list.ShortTag() != "!!null" {
		return r.fault(list, "expected a list of file patterns")
	}
	for _, item := range list.Content {
		pattern := resolved(item).Value
		err := r.charge(item, 1, len(pattern))
		if err != nil {
			return err
		}
		if pattern != "" && !filepath.IsAbs(pattern) {
			pattern = filepath.Join(escapeInGlob.Replace(filepath.Dir(r.file)), pattern)
		}
		r.hasList = true
		if r.patterns[pattern] {
			continue
		}
		r.patterns[pattern] = true
		matches, err := filepath.Glob(pattern)
		if err != nil {
			return r.fault(item, "%q: %v", resolved(item).Value, err)
		}
		// With --prune, a misspelt pattern would delete the models that it was meant to find.
		if matches == nil {
			return r.fault(item, "no file matches %q", resolved(item).Value)
		}
		for _, name := range matches {
			if file := lookUp(name); !slices.ContainsFunc(r.queue, file.is) {
				r.queue = append(r.queue, file)
			}
		}
	}
	return nil
}
