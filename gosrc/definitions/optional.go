package definitions

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/specfile"
)

// A file that was written without the database, as from-dbt writes one, marks its specs as optional.
// What the database refuses of those is left out, and the rest is applied.

// refusedSpec is the SQLSTATE of a fault in a spec, as opposed to a timeout or a lost connection.
const refusedSpec = "22023"

var memberPath = regexp.MustCompile(`^(dimensions|measures)\[(\d+)\]`)

func isOptional(spec specfile.Spec) bool {
	var keys struct{ Optional bool }
	return json.Unmarshal([]byte(spec.JSON), &keys) == nil && keys.Optional
}

// leaveOutRefused takes specs that have failed. It returns those that cannot be left out.
func (d *definer) leaveOutRefused(failed []specfile.Spec) (required []specfile.Spec) {
	for _, spec := range failed {
		if !isOptional(spec) {
			required = append(required, spec)
			continue
		}
		err := d.defineWhatFits(spec)
		if err != nil && fault.Of(err).Code == refusedSpec {
			d.warn(spec, string(spec.Kind), spec.Name(), err)
		} else if err != nil {
			required = append(required, spec)
		}
	}
	return required
}

// defineWhatFits drops a model's refused dimensions and measures one by one, but never the last.
// It keeps every relationship, since without one a figure could be reached by another route.
func (d *definer) defineWhatFits(spec specfile.Spec) error {
	var keys map[string]any
	_ = json.Unmarshal([]byte(spec.JSON), &keys) // isOptional has read it.
	members := func(key string) []any { list, _ := keys[key].([]any); return list }
	for before := len(d.warnings); ; {
		err := d.conn.Try(func() error { return d.define(spec) })
		if err == nil {
			return nil
		}
		at := memberPath.FindStringSubmatch(err.Error())
		if at == nil || len(members("dimensions"))+len(members("measures")) == 1 {
			d.warnings = d.warnings[:before]
			return err
		}
		i, _ := strconv.Atoi(at[2])
		member, _ := members(at[1])[i].(map[string]any)
		d.warn(spec, "member", fmt.Sprint(spec.Name(), ".", member["name"]), err)
		keys[at[1]] = slices.Delete(members(at[1]), i, i+1)
		text, _ := json.Marshal(keys)
		spec.JSON = string(text)
	}
}

func (d *definer) warn(spec specfile.Spec, kind, name string, err error) {
	if name != "" {
		kind += " " + strconv.Quote(name)
	}
	d.warnings = append(d.warnings, fmt.Sprintf("%s: left out %s: %s", spec.Locate(""), kind, fault.Of(err).Message.Spell(fault.AsSetting)))
}

// defineMetricsAfresh deletes the optional metrics first, so that none stays in its old form, or builds on one that does.
func (d *definer) defineMetricsAfresh(metrics []specfile.Spec) (failed []specfile.Spec, _ error) {
	maps.DeleteFunc(d.places, func(id identity, _ string) bool { return id.Kind == specfile.Metric })
	_, err := d.conn.Exec("SELECT aidb.delete_metric(name) FROM aidb.metric_definitions WHERE name = ANY ($1)",
		lists.Map(lists.Filter(metrics, isOptional), specfile.Spec.Name))
	if err != nil {
		return metrics, err
	}
	return d.defineInAnyOrder(metrics)
}
