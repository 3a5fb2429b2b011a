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
	files = slices.Clone(files)
	for i := 0; i < len(files); i++ {
		content, err := os.ReadFile(files[i])
		if err != nil {
			return nil, nil, err
		}
		r := reader{file: files[i]}
		if err := r.read(content); err != nil {
			return nil, nil, err
		}
		specs, notices = append(specs, r.specs...), append(notices, r.notices...)
		for _, included := range r.included {
			if !slices.ContainsFunc(files, func(file string) bool { return isSameFile(file, included) }) {
				files = append(files, included)
			}
		}
	}
	return specs, notices, nil
}

func isSameFile(a, b string) bool {
	first, _ := os.Stat(a) // One that is missing is reported when it is read.
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

// escapeInGlob keeps the name of a file's own directory from being read as a pattern.
var escapeInGlob = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

// include takes a list of globs, relative to the file.
func (r *reader) include(list *yaml.Node) error {
	if list.Kind != yaml.SequenceNode && list.ShortTag() != "!!null" {
		return r.fault(list, "expected a list of file patterns")
	}
	for _, item := range list.Content {
		pattern := resolved(item).Value
		if pattern != "" && !filepath.IsAbs(pattern) {
			pattern = filepath.Join(escapeInGlob.Replace(filepath.Dir(r.file)), pattern)
		}
		matches, err := filepath.Glob(pattern)
		if err != nil {
			return r.fault(item, "%q: %v", resolved(item).Value, err)
		}
		// With --prune, a misspelt pattern would delete the models that it was meant to find.
		if matches == nil {
			return r.fault(item, "no file matches %q", resolved(item).Value)
		}
		r.included, r.hasList = append(r.included, matches...), true
	}
	return nil
}
