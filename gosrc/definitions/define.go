package definitions

import (
	"errors"
	"fmt"

	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/specfile"
)

// Each of these stores a spec and returns its name.
var defineSQL = map[specfile.Kind]string{
	specfile.Tool:   "SELECT to_json(aidb.define_tool($1))",
	specfile.Note:   "SELECT to_json(aidb.define_note($1))",
	specfile.Model:  "SELECT to_json(aidb.create_semantic_model($1))",
	specfile.Metric: "SELECT to_json(aidb.create_metric($1))",
}

// definer stores specs, and remembers where each name was defined.
type definer struct {
	conn   *pg.Conn
	places map[identity]string
}

// defineAll returns the names of the notes' tables, as they are stored.
func defineAll(conn *pg.Conn, specs Specs) (notes []string, err error) {
	d := definer{conn, map[identity]string{}}
	for _, kind := range specfile.Kinds {
		failed, faults := d.defineInAnyOrder(specs[kind])
		if faults != nil && (kind != specfile.Model || !d.defineAfresh(failed)) {
			return nil, faults
		}
	}
	for id := range d.places {
		if id.Kind == specfile.Note {
			notes = append(notes, id.Name)
		}
	}
	return notes, nil
}

// defineAfresh deletes models and defines them again. That is needed when both ends of a relationship change,
// since each new model is refused beside the old form of the other.
func (d definer) defineAfresh(models []specfile.Spec) (ok bool) {
	for _, model := range models {
		if _, err := d.conn.Exec("SELECT aidb.delete_semantic_model(name) FROM aidb.compiled_models WHERE name = $1", model.Name()); err != nil {
			return false
		}
	}
	_, faults := d.defineInAnyOrder(models)
	return faults == nil
}

// defineInAnyOrder goes round again with the specs that failed, since one may build on another that comes later.
// It reports every distinct fault, as the first may be only the effect of another.
func (d definer) defineInAnyOrder(specs []specfile.Spec) (failed []specfile.Spec, _ error) {
	var faults []error
	seen := map[string]bool{}
	for _, spec := range specs {
		err := d.conn.Try(func() error { return d.define(spec) })
		if err == nil {
			continue
		}
		failed = append(failed, spec)
		// Each is put into words here, so that its hint stays under it in the list.
		if text := err.Error(); !seen[text] {
			seen[text] = true
			faults = append(faults, fmt.Errorf("%s: %s", spec.Locate(text), text))
		}
		// If this error has ended the connection, another round would only hide it.
		_, err = d.conn.Exec("SELECT")
		if err != nil {
			return failed, errors.Join(faults...)
		}
	}
	if len(failed) > 0 && len(failed) < len(specs) {
		return d.defineInAnyOrder(failed)
	}
	return failed, errors.Join(faults...)
}

func (d definer) define(spec specfile.Spec) error {
	id := identity{Kind: spec.Kind}
	if err := d.conn.QueryJSON(&id.Name, defineSQL[spec.Kind], spec.JSON); err != nil {
		return err
	}
	if place, twice := d.places[id]; twice {
		return fmt.Errorf("%q is already defined at %s", id.Name, place)
	}
	d.places[id] = spec.Locate("name")
	return nil
}
