package materialize

import (
	"bytes"
	_ "embed"
	"encoding/csv"
	"encoding/json"
	"slices"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/ingest"
	"mcp_endpoint/gosrc/tools"
)

//go:embed forget_origins.sql
var forgetOriginsSQL string

// origin is what a table is made from. It is stored as JSON.
type origin struct {
	SQL     string            `json:"sql,omitempty"`
	Params  tools.Args        `json:"params,omitempty"`
	File    string            `json:"file,omitempty"`
	URL     string            `json:"url,omitempty"`
	Format  ingest.Format     `json:"format,omitempty"`
	Options ingest.Options    `json:"options,omitzero"`
	Types   map[string]string `json:"types,omitempty"`
	// Columns are those that it last gave. The table's others were added by hand.
	Columns []string `json:"columns,omitempty"`
	// Dropped lets a refresh notice that the lines in drop_lines are other ones.
	Dropped string `json:"dropped,omitempty"`
}

func originOf(args tools.Args) (*origin, error) {
	options := args.Object("options")
	from := &origin{
		SQL: args.String("sql"), Params: args.Object("params"), File: args.String("file"), URL: args.String("url"),
		Format: ingest.Format(args.String("format")), Types: options.StringMap("types"),
		Options: ingest.Options{
			Delimiter: options.String("delimiter"), Encoding: options.String("encoding"), NoHeader: !options.Bool("header", true),
			DateOrder: options.String("date_order"), Decimal: options.String("decimal"), Quote: options.String("quote"), Escape: options.String("escape"),
			PadRows: options.Bool("pad_rows", false), RowsAt: options.String("rows_at"), Sheet: options.String("sheet"), Century: options.Int("century", 0),
		},
	}
	if nulls := options.Strings("nulls"); len(nulls) > 0 {
		from.Options.Nulls = nulls
	}
	if options.Has("drop_lines") {
		from.Options.DropLines = append([]string{}, options.Strings("drop_lines")...)
	}
	if options.Has("skip_rows") {
		from.Options.SkipRows = new(options.Int("skip_rows", 0))
	}
	if options.Has("skip_footer") {
		from.Options.SkipFooter = new(options.Int("skip_footer", 0))
	}
	switch given := slices.DeleteFunc([]string{from.SQL, from.File, from.URL}, func(text string) bool { return text == "" }); {
	case len(given) != 1:
		return nil, fault.New("give exactly one of 'sql', 'file' and 'url'")
	case from.SQL == "" && len(from.Params) > 0:
		return nil, fault.New("'params' goes only with 'sql'")
	case from.SQL != "" && (from.Format != "" || len(from.Types) > 0 || !from.Options.IsZero()):
		return nil, fault.New("'format' and 'options' go only with 'file' or 'url'")
	}
	return from, nil
}

// store sends the origin by COPY, because Postgres may log a parameter and a URL may hold a secret.
func (o *origin) store(call *tools.Call, name string) error {
	text, err := json.Marshal(o)
	if err != nil {
		return err
	}
	var row bytes.Buffer
	_ = csv.NewWriter(&row).WriteAll([][]string{{qualified(name), name, string(text)}}) // A buffer takes everything.
	call.Conn.Queue(forgetOriginsSQL, name)
	_, err = call.Conn.CopyFrom("COPY aidb.materialized_origins (relation, table_name, origin) FROM STDIN (FORMAT csv)", &row)
	return err
}
