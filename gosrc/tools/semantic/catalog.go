package semantic

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/semantic"
)

var (
	//go:embed settings.sql
	settingsSQL string
	//go:embed models.sql
	modelsSQL string
)

const (
	metricsSQL = "SELECT name, sql_type, spec FROM aidb.metrics"
	linksSQL   = "SELECT json_object_agg(name, json_build_object('targets', targets, 'kinds', kinds)) FROM aidb.model_links"
	rollupsSQL = "SELECT json_agg(build ORDER BY rows, name) FROM aidb.readable_builds AS build WHERE model = $1 AND NOT is_due"
	// Postgres locks the tables as it parses, and neither plans nor runs a WITH query that nothing reads.
	changedSQL = `WITH locked AS (SELECT FROM %s) SELECT FROM unnest($1::text[], $2::text[]) AS known (source, version)
		WHERE version IS DISTINCT FROM (SELECT concat(oid, '/', xmin) FROM pg_class WHERE oid = to_regclass(source))`
)

var errTableChanged = errors.New("the table of a semantic model keeps being replaced: try again")

// reader fills a catalog from the extension's views, which show the caller only what it can use.
type reader struct {
	conn    *pg.Conn
	catalog *semantic.Catalog
}

// openCatalog also fixes the settings that give a model's SQL its meaning, for the rest of the transaction.
func openCatalog(conn *pg.Conn, zone string) *semantic.Catalog {
	conn.Queue("SET TRANSACTION ISOLATION LEVEL READ COMMITTED") // An older snapshot would find a rebuilt table empty.
	conn.Queue(settingsSQL, zone)
	r := &reader{conn: conn}
	r.catalog = &semantic.Catalog{Models: map[string]*semantic.Model{}, Metrics: map[string]*semantic.Metric{}, Read: r.read}
	return r.catalog
}

// lockTables keeps the models' tables as they are for the rest of the transaction, and fails if one has changed since it was read.
func lockTables(conn *pg.Conn, models []*semantic.Model) error {
	sources := lists.Map(models, func(m *semantic.Model) string { return m.Source })
	versions := lists.Map(models, func(m *semantic.Model) string { return m.Version })
	changed, err := conn.Exec(fmt.Sprintf(changedSQL, strings.Join(sources, " UNION ALL SELECT FROM ")), sources, versions)
	if pg.Code(err) == noTable {
		conn.Restart()
	} else if changed == 0 {
		return err
	}
	return errTableChanged
}

func (r *reader) read(wanted semantic.Wanted) (err error) {
	switch {
	case wanted.Everything:
		if _, err = r.conn.Each(r.addModel, modelsSQL, nil); err == nil {
			_, err = r.conn.Each(r.addMetric, metricsSQL)
		}
	case wanted.Models != nil || wanted.Outlines != nil:
		_, err = r.conn.Each(r.addModel, modelsSQL+"WHERE name = ANY ($2)", append([]string{}, wanted.Models...), slices.Concat(wanted.Models, wanted.Outlines))
	case wanted.Metrics != nil:
		_, err = r.conn.Each(r.addMetric, metricsSQL+" WHERE name = ANY ($1)", wanted.Metrics)
	case wanted.Links:
		err = r.conn.QueryJSON(&r.catalog.Links, linksSQL)
	case wanted.RollupsOf != "":
		err = r.conn.QueryJSON(&r.catalog.Rollups, rollupsSQL, wanted.RollupsOf)
	}
	return err
}

func (r *reader) addModel(row [][]byte) error {
	name, state, source, outline, members, live := string(row[0]), row[1], row[2], row[3], row[4], row[5]
	model := cmp.Or(r.catalog.Models[name], &semantic.Model{})
	if model.Dimensions != nil {
		return nil // The compiler may hold pointers to its members.
	}
	*model = semantic.Model{Name: name, State: semantic.State(state), Source: string(source)}
	r.catalog.Models[name] = model
	return cmp.Or(decode(outline, model), decode(members, model), decode(live, model))
}

func (r *reader) addMetric(row [][]byte) error {
	metric := &semantic.Metric{SQLType: string(row[1])}
	r.catalog.Metrics[string(row[0])] = metric
	return json.Unmarshal(row[2], metric)
}

// decode leaves the value alone if the column is null.
func decode(column []byte, value any) error {
	if column == nil {
		return nil
	}
	return json.Unmarshal(column, value)
}
