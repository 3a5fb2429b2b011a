package tools

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"mcp_endpoint/gosrc/chart"
	"mcp_endpoint/gosrc/downloads"
	"mcp_endpoint/gosrc/export"
	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/memory"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/rawjson"
	"mcp_endpoint/gosrc/settings"
)

const (
	// The reply shows only the first rows of a file or a chart, in at most previewSize bytes.
	savedPreview, chartPreview, previewSize = 5, 20, 40 << 10
	// rowCopies is how often a writer may hold the row in hand, escapes included.
	rowCopies = 4
)

// The parameters that send a Table's rows to a file, and to a picture.
var (
	SaveAsParam = Param{Name: "save_as", Kind: String, Enum: []string{"csv", "xlsx", "parquet"}, Description: "All rows to a file", AllowedBy: mayExport}
	ChartParam  = Param{Name: "chart", Kind: String, Enum: []string{"bar", "line", "scatter", "pie"}, Description: "Columns: x, then numbers"}
)

func mayExport(limits *settings.Calls) bool { return limits.ExportMaxBytes > 0 }

// delivery is the pg.Sink that hands every row to a file, a chart or both.
type delivery struct {
	*tableReply
	writers []export.Writer
	chart   *chart.Chart
	// preview takes the first rows, and toPreview is how many more it wants. largest is the size of the largest row so far.
	preview            *jsonSink
	toPreview, largest int
	texts              [][]byte
}

func (t *tableReply) deliver(statement *pg.Statement, table Table) error {
	start := t.start(table.Keys)
	d := &delivery{tableReply: t, toPreview: min(chartPreview, t.rows.size), texts: make([][]byte, len(t.columns))}
	kept := newFitter(t.Out, t.columns, min(t.bytes.size-len(start), previewSize))
	d.preview, _ = newJSONSink(t.Out, t.columns, JSONRows{MaxBytes: d.Room(), Keep: kept.add}) // Only objects can fail.
	err := d.startWriters()
	if err != nil {
		return err
	}
	outcome, err := statement.Run(d, pg.Bounds{MaxRows: cmp.Or(table.MaxRows, math.MaxInt), Whole: true, Last: true}, table.Args...)
	switch {
	case err != nil:
		return err
	case outcome.Exceeded == pg.RowCap:
		return fault.New("the result has more than %d rows, the cap set by the model's max_rows", table.MaxRows).WithHint("Filter it, or pass a limit.")
	case outcome.Exceeded == pg.ByteCap:
		return fault.New("a row is larger than %d bytes, or rows with anonymous records add up to that", d.Room()).WithHint(bytesHint + " Cast records to text.")
	}
	t.Rows = int64(outcome.Rows)
	file, notes, err := d.finish()
	if err != nil {
		return err
	}
	return t.Fit(t.bytes.size, func(room int) ([]byte, error) {
		kept.shrink(min(room-len(start), kept.room))
		end, err := rawjson.Marshal(struct {
			RowCount   int               `json:"row_count"`
			CutColumns []string          `json:"cut_columns,omitempty"`
			File       downloads.Receipt `json:"file,omitzero"`
			Hint       string            `json:"hint,omitempty"`
		}{outcome.Rows, kept.cutColumns(), file, strings.Join(strings.Fields(strings.Join(notes, " ")), " ")})
		return kept.between(start, fmt.Appendf(nil, "],%s", end[1:])), err
	})
}

func (d *delivery) startWriters() (err error) {
	job, format := export.Job{Columns: d.columns, Reserve: d.Out.Reserve}, d.Args.String(SaveAsParam.Name)
	switch {
	case format != "" && !mayExport(d.Limits):
		return fault.New("role %q may not save files, as its %s is 0", d.Role, fault.Setting("export_max_bytes")).WithHint("Ask the user to raise that limit.")
	case len(d.columns) == 0:
		return errors.New("the statement returns no columns, so there is nothing to save or draw")
	case d.Args.Has(ChartParam.Name):
		d.chart, err = chart.Start(d.Args.String(ChartParam.Name), job)
		d.writers = append(d.writers, d.chart)
	}
	if err == nil && format != "" {
		job.File, err = d.createFile()
	}
	if job.File == nil {
		return err
	}
	writer, err := export.Formats[format](job)
	d.writers, d.toPreview = append(d.writers, writer), min(d.toPreview, savedPreview)
	return err
}

func (d *delivery) createFile() (_ *downloads.File, err error) {
	d.File.Discard() // A tool may try a second statement.
	d.File, err = d.Downloads.Create(d.Context, d.Role, *d.Limits)
	return d.File, err
}

func (d *delivery) Room() int { return max(maxCutRow, d.Limits.MaxResultBytes) }

func (d *delivery) Take(cells [][]byte) error {
	if d.toPreview > 0 {
		err := d.preview.Take(cells)
		if errors.Is(err, memory.ErrFull) {
			d.toPreview = 0
		} else if err != nil {
			return err
		}
		d.toPreview--
	}
	row, err := d.Out.Draft(d.largest, d.Room(), func(row []byte, limit int) (_ []byte, err error) {
		for i, cell := range cells {
			start := len(row)
			if cell != nil {
				row, err = d.columns[i].Codec.AppendText(row, cell, limit)
			}
			if err != nil {
				return nil, fault.New("column %q: %w", d.columns[i].Name, err)
			}
			d.texts[i] = row[start:]
		}
		return row, nil
	})
	if err == nil && len(row) > d.largest {
		err, d.largest = d.Out.Reserve(rowCopies*(len(row)-d.largest)), len(row)
	}
	for i := 0; err == nil && i < len(d.writers); i++ {
		err = d.writers[i].Write(cells, d.texts)
	}
	return err
}

// finish closes the writers and publishes the file. Without save_as, that is the picture.
func (d *delivery) finish() (file downloads.Receipt, notes []string, err error) {
	for _, writer := range d.writers {
		note, err := writer.Close()
		if err != nil {
			return file, nil, err
		}
		notes = append(notes, note)
	}
	if d.chart != nil {
		d.Image = d.chart.PNG
	}
	if d.Args.Has(SaveAsParam.Name) {
		file, err = d.File.Publish(d.Args.String(SaveAsParam.Name))
	} else if mayExport(d.Limits) {
		file, err = d.savePicture()
		if err != nil { // The picture is in the reply all the same.
			d.File.Discard()
			return downloads.Receipt{}, append(notes, "The picture has no file: "+fault.Of(err).Message.Spell(d.Spell)+"."), nil
		}
	}
	return file, notes, err
}

func (d *delivery) savePicture() (downloads.Receipt, error) {
	file, err := d.createFile()
	if err == nil {
		_, err = file.Write(d.Image)
	}
	if err != nil {
		return downloads.Receipt{}, err
	}
	return file.Publish("png")
}
