package semantic

import (
	_ "embed"
	"encoding/json"

	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/semantic"
)

var (
	//go:embed settings.sql
	settingsSQL string
	//go:embed models.sql
	modelsSQL string
)

// scope says how much of the catalog to read beside the outline of every model.
type scope struct {
	// everything takes in all members, and the metrics. Otherwise only the members of these models are read.
	everything bool
	models     []string
}

// readCatalog also fixes the settings that give a model's SQL its meaning, for the rest of the call.
func readCatalog(conn *pg.Conn, wanted scope, zone string) (semantic.Catalog, error) {
	catalog := semantic.Catalog{Models: map[string]*semantic.Model{}, Metrics: map[string]*semantic.Metric{}}
	conn.Queue(settingsSQL, zone)
	_, err := conn.Each(func(row [][]byte) error {
		model := &semantic.Model{Name: string(row[0]), State: semantic.State(row[1]), Source: string(row[2])}
		catalog.Models[model.Name] = model
		if err := json.Unmarshal(row[3], model); err != nil || row[4] == nil {
			return err
		}
		return json.Unmarshal(row[4], model)
	}, modelsSQL, wanted.everything, wanted.models)
	if err != nil || !wanted.everything {
		return catalog, err
	}

	_, err = conn.Each(func(row [][]byte) error {
		metric := &semantic.Metric{SQLType: string(row[1])}
		catalog.Metrics[string(row[0])] = metric
		return json.Unmarshal(row[2], metric)
	}, "SELECT name, sql_type, spec FROM aidb.metrics")
	return catalog, err
}
