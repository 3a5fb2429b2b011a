package materialize

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"mcp_endpoint/gosrc/ingest"
	"mcp_endpoint/gosrc/tools"
)

var (
	//go:embed load_origin.sql
	loadOriginSQL string
	//go:embed forget_origins.sql
	forgetOriginsSQL string
)

// origin is what a table is made from. It is stored as JSON.
type origin struct {
	SQL     string            `json:"sql,omitempty"`
	Params  tools.Args        `json:"params,omitempty"`
	File    string            `json:"file,omitempty"`
	URL     string            `json:"url,omitempty"`
	Format  ingest.Format     `json:"format,omitempty"`
	Options ingest.Options    `json:"options,omitzero"`
	Types   map[string]string `json:"types,omitempty"`
}

func originOf(args tools.Args) (*origin, error) {
	options := args.Object("options")
	from := &origin{
		SQL: args.String("sql"), Params: args.Object("params"), File: args.String("file"), URL: args.String("url"),
		Format: ingest.Format(args.String("format")), Types: options.StringMap("types"),
		Options: ingest.Options{
			Delimiter: options.String("delimiter"), Encoding: options.String("encoding"), NoHeader: !options.Bool("header", true),
			DateOrder: options.String("date_order"), Decimal: options.String("decimal"), Quote: options.String("quote"), Escape: options.String("escape"),
			PadRows: options.Bool("pad_rows", false), RowsAt: options.String("rows_at"),
		},
	}
	if nulls := options.Strings("nulls"); len(nulls) > 0 {
		from.Options.Nulls = nulls
	}
	if options.Has("skip_rows") {
		from.Options.SkipRows = new(options.Int("skip_rows", 0))
	}
	if options.Has("skip_footer") {
		from.Options.SkipFooter = new(options.Int("skip_footer", 0))
	}
	switch given := slices.DeleteFunc([]string{from.SQL, from.File, from.URL}, func(text string) bool { return text == "" }); {
	case len(given) != 1:
		return nil, errors.New("give exactly one of 'sql', 'file' and 'url'")
	case from.SQL == "" && len(from.Params) > 0:
		return nil, errors.New("'params' goes only with 'sql'")
	case from.SQL != "" && (from.Format != "" || len(from.Types) > 0 || !from.Options.IsZero()):
		return nil, errors.New("'format' and 'options' go only with 'file' or 'url'")
	}
	return from, nil
}

// store sends the origin by COPY, because Postgres may log a parameter and a URL may hold a secret.
// It goes through a table of its own, because COPY does not work with row security.
func (o *origin) store(call *tools.Call, name string) error {
	text, err := json.Marshal(o)
	if err != nil {
		return err
	}
	carrier := qualified(scratchName())
	call.Conn.Queue("SET LOCAL row_security = on") // The swap may have turned it off.
	call.Conn.Queue(forgetOriginsSQL, name)
	call.Conn.Queue("CREATE UNLOGGED TABLE " + carrier + " (origin pg_catalog.json)")
	if _, err := call.Conn.CopyFrom("COPY "+carrier+" FROM STDIN", bytes.NewReader(bytes.ReplaceAll(text, []byte(`\`), []byte(`\\`)))); err != nil {
		return err
	}
	call.Conn.Queue("INSERT INTO aidb.materialized_origins SELECT $1::pg_catalog.regclass, $2, current_user, origin FROM "+carrier, qualified(name), name)
	_, err = call.Conn.Exec("DROP TABLE " + carrier)
	return err
}

func loadOrigin(call *tools.Call, of *table) (from *origin, err error) {
	if err := ownQuery(call, &from, loadOriginSQL, of.Qualified, of.Name); err != nil || from != nil {
		return from, err
	}
	return nil, fmt.Errorf("%s has no origin: materialize did not make it, or its name or owner has changed\nHINT: Call materialize with its name.",
		of.Qualified)
}
