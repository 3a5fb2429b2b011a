package definitions

import (
	"errors"
	"fmt"
	"slices"
	"strings"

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
	// warnings name what is left out of optional specs.
	warnings []string
}

// stored returns the names of what has been defined, as the database has them.
func (d *definer) stored(kind specfile.Kind) (names []string) {
	for id := range d.places {
		if id.Kind == kind {
			names = append(names, id.Name)
		}
	}
	return names
}

func (d *definer) defineAll(kind specfile.Kind, specs []specfile.Spec) error {
	failed, faults := d.defineInAnyOrder(specs)
	if kind == specfile.Model {
		failed = d.defineAfresh(failed)
	} else if kind == specfile.Metric && slices.ContainsFunc(failed, isOptional) {
		failed, faults = d.defineMetricsAfresh(specs)
	}
	if failed == nil {
		return nil
	} else if !slices.ContainsFunc(failed, isOptional) {
		return faults
	}
	_, err := d.defineInAnyOrder(d.leaveOutRefused(failed))
	// If no model fits at all, the tables are not built or the database is the wrong one.
	if kind == specfile.Model && d.stored(kind) == nil {
		return faults
	}
	return err
}

// defineAfresh deletes models and defines them again. That is needed when both ends of a relationship change,
// since each new model is refused beside the old form of the other.
func (d *definer) defineAfresh(models []specfile.Spec) (failed []specfile.Spec) {
	for _, model := range models {
		if _, err := d.conn.Exec("SELECT aidb.delete_semantic_model(name) FROM aidb.compiled_models WHERE name = $1", model.Name()); err != nil {
			return models
		}
	}
	failed, _ = d.defineInAnyOrder(models)
	return failed
}

// defineInAnyOrder goes round again with the specs that failed, since one may build on another that comes later.
// It reports every distinct fault, as the first may be only the effect of another.
func (d *definer) defineInAnyOrder(specs []specfile.Spec) (failed []specfile.Spec, _ error) {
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

func (d *definer) define(spec specfile.Spec) error {
	id, sql := identity{Kind: spec.Kind}, defineSQL[spec.Kind]
	if isOptional(spec) {
		sql = strings.Replace(sql, "$1", "$1::jsonb - 'optional'", 1)
	}
	if err := d.conn.QueryJSON(&id.Name, sql, spec.JSON); err != nil {
		return err
	}
	if place, twice := d.places[id]; twice {
		return fmt.Errorf("%q is already defined at %s", id.Name, place)
	}
	d.places[id] = spec.Locate("name")
	return nil
}
