package materialize

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sync/semaphore"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/ingest"
	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/sqltext"
	"mcp_endpoint/gosrc/tools"
)

// Imports take turns, which bounds their memory and temporary files: four text files at once, or one beside a Parquet file.
const (
	importRoom    = 4
	parquetWeight = 3
)

var imports = semaphore.NewWeighted(importRoom)

// shadowableTypes are the inferred types whose names are not keywords, and so would follow the search path.
var shadowableTypes = []string{"text", "date", "timestamptz", "jsonb", "uuid", "bytea"}

// dataException is the class of the errors by which Postgres refuses a value.
const dataException = "22"

const otherTypeHint = "Give the column another type in options.types or, in a text file, list the value in options.nulls."

var (
	//go:embed type_family.sql
	typeFamilySQL string
	//go:embed reserved_names.sql
	reservedNamesSQL string
)

func stageFile(call *tools.Call, staging stagingTable, from *origin) (rows int64, err error) {
	location, _, _ := strings.Cut(from.URL, "?")
	format := cmp.Or(from.Format, ingest.FormatOf(from.File), ingest.FormatOf(location))
	if format == "" {
		return 0, errors.New("the extension does not tell the format; set 'format' to csv, json, geojson, parquet or xlsx")
	}
	types, err := resolveTypes(call, from.Types)
	if err != nil {
		return 0, err
	}
	weight := int64(1)
	if format == ingest.Parquet {
		weight = parquetWeight
	}
	if imports.Acquire(call.Context, weight) != nil {
		return 0, context.Cause(call.Context)
	}
	defer imports.Release(weight)

	meter := &progress{call: call}
	var file *source
	if from.URL != "" {
		file, err = download(call.Context, call.Limits, from.URL, meter)
	} else {
		file, err = openFile(call.Limits.ImportDir, from.File)
	}
	if err != nil {
		return 0, err
	}
	defer file.close()
	var scratches []*source
	defer func() {
		for _, scratch := range scratches {
			scratch.close()
		}
	}()

	meter.step, meter.file = "reading", file
	parsed, err := ingest.Open(call.Context, ingest.File{
		Data: meter, Size: file.opened.Size(), Format: format,
		MaxBytes: call.Limits.ImportMaxBytes, Options: from.Options, Types: types, Dropped: from.Dropped,
		Scratch: func() (ingest.Scratch, error) {
			scratch, err := newTemporary()
			if err == nil {
				scratches = append(scratches, scratch)
			}
			return scratch, err
		},
	})
	if err != nil {
		return 0, err
	}
	meter.step, from.Dropped = "loading", parsed.Dropped
	if rows, err = copyInto(call, staging, parsed); err != nil {
		return 0, err
	}
	return rows, file.requireUnchanged()
}

func resolveTypes(call *tools.Call, named map[string]string) (map[string]ingest.Type, error) {
	types := make(map[string]ingest.Type, len(named))
	for column, sql := range named {
		var found struct{ Category, Output string }
		if err := call.Conn.QueryJSON(&found, typeFamilySQL, sql); err != nil {
			failed := fault.Of(err)
			failed.Context = fault.Textf("options.types, column %.100q", column)
			return nil, &failed
		}
		family := map[string]ingest.Family{"N": ingest.Numbers, "D": ingest.Dates, "S": ingest.Strings}[found.Category]
		switch found.Output {
		case "json_out", "jsonb_out":
			family = ingest.Documents
		case "cash_out":
			family = ingest.Money
		case "timestamp_out", "date_out":
			family = ingest.LocalDates
		case "time_out":
			family = ingest.LocalTimes
		case "timetz_out":
			family = ""
		}
		types[column] = ingest.Type{SQL: sql, Family: family}
	}
	return types, nil
}

func copyInto(call *tools.Call, staging stagingTable, parsed *ingest.Table) (int64, error) {
	call.Conn.Queue(staging.create() + " (" + strings.Join(lists.Map(parsed.Columns, columnDefinition), ", ") + ")")
	rows, err := call.Conn.CopyFrom("COPY "+qualified(staging.name)+" FROM STDIN", parsed.Rows)
	if err != nil {
		return 0, placeInFile(err, staging.name)
	}
	if err := noteKeywords(call, parsed.Columns); err != nil {
		return 0, err
	}
	for _, note := range parsed.Notes {
		call.Conn.Notice("NOTE: " + note)
	}
	return rows, nil
}

func columnDefinition(column ingest.Column) string {
	if slices.Contains(shadowableTypes, column.Type) {
		return sqltext.QuoteIdent(column.Name) + " pg_catalog." + column.Type
	}
	// The newline ends any comment in a type that the caller wrote.
	return sqltext.QuoteIdent(column.Name) + " " + column.Type + "\n"
}

// placeInFile adds the row and column at which Postgres refused a COPY into the table. It reports them only as text.
func placeInFile(err error, table string) error {
	refused, fromPostgres := errors.AsType[*pg.Error](err)
	if !fromPostgres || !strings.Contains(refused.Where, table) {
		return err
	}
	placed := fault.Of(err)
	// COPY's lines are the table's rows, without the header or what was skipped.
	_, place, _ := strings.Cut(refused.Where, table+", ")
	placed.Context = fault.Textf("%.200s", strings.Replace(place, "line", "row", 1))
	if strings.HasPrefix(refused.Code, dataException) {
		placed.Hint = fault.Textf("%s", strings.TrimSpace(refused.Hint+" "+otherTypeHint))
	}
	return &placed
}

// noteKeywords warns of names that SQL reads as something else. Some raise no error: SELECT user gives the role's name.
func noteKeywords(call *tools.Call, columns []ingest.Column) error {
	names := lists.Map(columns, func(column ingest.Column) string { return column.Name })
	var reserved string
	err := ownQuery(call, &reserved, reservedNamesSQL, names)
	if reserved != "" {
		call.Conn.Notice("NOTE: These column names are SQL keywords, and need their double quotes in a query: " + reserved + ".")
	}
	return err
}
