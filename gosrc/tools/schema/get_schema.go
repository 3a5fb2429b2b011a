package schema

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/rawjson"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

const (
	// namesShare is the part of the room that the names of schemas may take from the tables, and so may those of models.
	// Functions get as much at most, of what the tables leave.
	namesShare = 6
	// leastNameBytes is the size in a list of a short name, and so bounds how many tables are worth reading.
	leastNameBytes = len(`"public.abc",`)
)

var (
	//go:embed get_schema.sql
	getSchemaSQL string
	//go:embed rank_tables.sql
	rankTablesSQL string
	//go:embed schema_names.sql
	schemaNamesSQL string
)

const functionsSQL = `SELECT count(*) OVER (), to_json(concat(signature, CASE WHEN $2::boolean THEN ' /* ' || comment || ' */' END))
	FROM routine WHERE listed AND ($1::oid[] = '{}' OR pronamespace = ANY ($1)) ORDER BY name, signature`

const modelNamesSQL = "SELECT count(*) OVER (), to_json(name) FROM aidb.compiled_models WHERE state = 'readable' ORDER BY name"

var getSchema = tools.Tool{
	Name:        "get_schema",
	Description: "Start here: every table you can use, one line each, with columns, primary key (PK) and foreign keys (->). Often enough to write SQL.",
	Params: []tools.Param{
		{Name: "tables", Kind: tools.String, Array: true, Description: "Only these and those that join them, with labels and comments"},
		{Name: "sources", Kind: tools.String, Array: true, Description: "Only these schemas"},
		{Name: "compact", Kind: tools.Boolean, Description: "false adds labels, comments, defaults, indexes"},
	},
	Effect: tools.Reads,
	Run:    runGetSchema,
}

// table is one that get_schema may show. When all fit, they come in the order of their sort keys.
type table struct{ oid, name, sortKey string }

// choice is the tables to show, the most wanted first.
type choice struct {
	tables []table
	total  int
	// narrow says how to see those that do not fit, and note what else the reader should know.
	narrow, note string
}

type overview struct {
	Schemas     []json.RawMessage `json:"schemas"`
	Models      []json.RawMessage `json:"semantic_models,omitempty"`
	Tables      []json.RawMessage `json:"tables"`
	OtherTables []string          `json:"other_tables,omitempty"`
	Functions   []json.RawMessage `json:"functions,omitempty"`
	SchemaCount int               `json:"schema_count"`
	TableCount  int               `json:"table_count"`
	report.Ending
}

func runGetSchema(call *tools.Call) error {
	report.PinSettings(call)
	sources, err := findSources(call, call.Args.Strings("sources")...)
	if err != nil {
		return err
	}
	var chosen choice
	names, full := call.Args.Strings("tables"), !call.Args.Bool("compact", true)
	schemas, models, functions := report.NewList(call), report.NewList(call), report.NewList(call)
	if len(names) > 0 {
		chosen, sources, err = joinedTables(call, names, sources)
	} else {
		chosen, err = rankedTables(call, sources)
		if err == nil {
			err = readModels(call, models)
		}
		if err == nil && mayRunSQL(call) {
			err = functions.Read(call, report.OverVisible(functionsSQL), sources, full)
		}
	}
	if err != nil {
		return err
	}
	if err := schemas.Read(call, report.OverVisible(schemaNamesSQL), sources); err != nil {
		return err
	}
	lines, err := readLines(call, chosen, full, full || len(names) > 0)
	if err != nil {
		return err
	}
	return report.Write(call, func(room int) any {
		reply := newOverview(chosen, schemas.Within(room/namesShare), models.Within(room/namesShare), functions, lines, room)
		call.Rows = int64(len(reply.Tables))
		return reply
	})
}

func readLines(call *tools.Call, chosen choice, full, labelled bool) (lines *report.List, err error) {
	lines = report.NewList(call)
	oids, room := []string{}, lines.Room
	for _, table := range chosen.tables {
		if room >= 0 { // No more lines can fit than names.
			oids, room = append(oids, table.oid), room-len(table.name)
		}
	}
	var samples any
	if labelled {
		if samples, err = readSamples(call, oids, true); err != nil {
			return nil, err
		}
	}
	sql, err := overNotes(call, withSeen(getSchemaSQL))
	if err != nil {
		return nil, err
	}
	lines.MaxText = lines.Room / 3
	return lines, report.Advise(lines.Read(call, sql, oids, full, samples), report.LockNotAvailable, lockedHint)
}

// newOverview gives the tables the room that the schemas and models leave.
func newOverview(chosen choice, schemas, models, functions, lines *report.List, room int) overview {
	room -= schemas.Size() + models.Size()
	lines = lines.Within(room)
	reply := overview{Schemas: schemas.Items, Models: models.Items, Tables: lines.Items, SchemaCount: schemas.Total, TableCount: chosen.total}
	if len(lines.Items) < chosen.total {
		reply.share(chosen, room, room-lines.Size())
	} else {
		reply.sort(slices.Clone(chosen.tables))
		functions = functions.Within(min(room/namesShare, room-lines.Size()))
		reply.Functions = functions.Items
		reply.Ending = cmp.Or(lines.Ending("", "Use list_columns on those tables."),
			schemas.Ending("That applies to schemas; every table is shown.", ""),
			models.Ending("That applies to semantic_models; every table is shown.", ""),
			functions.Ending("That applies to functions, which search_tables finds; every table is shown.", ""))
	}
	reply.Hint = strings.TrimSpace(reply.Hint + " " + chosen.note)
	return reply
}

func rankedTables(call *tools.Call, sources []string) (choice, error) {
	chosen := choice{narrow: "They have the most foreign keys. Find others with search_tables, then pass them as tables to see how they join."}
	_, err := call.Conn.Each(func(row [][]byte) error {
		chosen.total, _ = strconv.Atoi(string(row[4]))
		chosen.tables = append(chosen.tables, table{string(row[0]), string(row[1]), string(row[2]) + "\x00" + string(row[3])})
		return nil
	}, report.OverVisible(rankTablesSQL), sources, report.Room(call)/leastNameBytes)
	if err == nil && chosen.total == 0 {
		chosen.note, err = whyNoTables(call, sources)
	}
	return chosen, err
}

func readModels(call *tools.Call, models *report.List) error {
	if !call.Offers("semantic_query") {
		return nil
	}
	if installed, err := call.HasExtension(); !installed {
		return err
	}
	return models.Read(call, modelNamesSQL)
}

// share gives up lines, until all other tables fit by name or their names have about half of the room.
func (o *overview) share(chosen choice, room, free int) {
	size := func(t table) int { return len(rawjson.AppendString(nil, t.name)) + len(",") }
	needed := 0
	for _, other := range chosen.tables[len(o.Tables):] {
		needed += size(other)
	}
	for last := len(o.Tables) - 1; last >= 0 && free < needed && free+len(o.Tables[last])/2 < room/2; last-- {
		free, needed = free+len(o.Tables[last])+len(","), needed+size(chosen.tables[last])
		o.Tables = o.Tables[:last]
	}
	for _, other := range chosen.tables[len(o.Tables):] {
		if free -= size(other); free < 0 {
			break
		}
		o.OtherTables = append(o.OtherTables, other.name)
	}
	slices.Sort(o.OtherTables)
	o.Ending = report.Ending{Truncated: true, Hint: fmt.Sprintf("Only %d tables are shown in full, and %d by name. %s",
		len(o.Tables), len(o.OtherTables), chosen.narrow)}
}

func (o *overview) sort(tables []table) {
	lines := map[table]json.RawMessage{}
	for i, line := range o.Tables {
		lines[tables[i]] = line
	}
	slices.SortStableFunc(tables, func(a, b table) int { return cmp.Compare(a.sortKey, b.sortKey) })
	o.Tables = lists.Map(tables, func(t table) json.RawMessage { return lines[t] })
}
