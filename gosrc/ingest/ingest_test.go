package ingest

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"flag"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) {
	flag.Parse()
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		_ = seed.Value.Set("1")
	}
	m.Run()
}

func fileOf(format Format, content string) File {
	return File{Data: strings.NewReader(content), Size: int64(len(content)), Format: format, MaxBytes: 1 << 30}
}

// load returns a line of columns and then the rows, with | for tabs.
func load(file File) (string, error) {
	table, _, err := loadWithNotes(file)
	return table, err
}

func loadWithNotes(file File) (_, notes string, err error) {
	table, err := Open(context.Background(), file)
	if err != nil {
		return "", "", err
	}
	columns := make([]string, len(table.Columns))
	for i, column := range table.Columns {
		columns[i] = column.Name + " " + column.Type
	}
	rows, err := io.ReadAll(table.Rows)
	return strings.Join(columns, ", ") + "\n" + strings.ReplaceAll(string(rows), "\t", "|"), strings.Join(table.Notes, "\n"), err
}

// sample is a file with the table that it gives, or else a part of its error. A note is a part of its notes, or silent.
type sample struct {
	content, table, refusal, note string
	options                       Options
	types                         map[string]Type
}

const silent = "(no note)"

func checkSamples(t *testing.T, format Format, samples []sample) {
	t.Helper()
	for _, s := range samples {
		file := workbookFile(t, s.content)
		file.Format, file.Options, file.Types = format, s.options, s.types
		if table, notes, err := loadWithNotes(file); s.refusal != "" {
			assert.ErrorContains(t, err, s.refusal, "%.200q gave %.200q", s.content, table)
		} else if assert.NoError(t, err, "%.200q", s.content) {
			if s.table != "" || s.note == "" {
				assert.Equal(t, s.table, table, "%.200q", s.content)
			}
			assert.Contains(t, cmp.Or(notes, silent), s.note, "%.200q", s.content)
		}
	}
}

func gzipped(text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return packed.String()
}

func TestLimitsOnText(t *testing.T) {
	huge := strings.Repeat("x", 2*maxRowSize)
	checkSamples(t, CSV, []sample{
		{content: "a,b\n1,2\n3," + huge, refusal: "line 3 is over the limit"},
		{content: "a,b\n1,\"open\n" + strings.Repeat("3,x234567890123456789012345678901234567890\n", 200_000), refusal: "over the limit"},
		{content: "a,b\n1,2\n1,2\n1" + strings.Repeat(",", 1<<20), refusal: "over the limit"},
		{content: strings.Repeat("c,", maxColumns) + "c\n", refusal: "more than 1600 columns"},
		{content: gzipped("a\n1\n2\n")[:25], refusal: "cut short"},
	})
	checkSamples(t, JSON, []sample{{content: `[{"a":"` + huge + `"}]`, refusal: "outermost array"}})

	bomb := fileOf(CSV, gzipped(strings.Repeat("a\n", 1<<20)))
	bomb.MaxBytes = 1 << 20
	_, err := load(bomb)
	assert.ErrorContains(t, err, "import_max_bytes")
}

func TestEveryPassStopsWithItsContext(t *testing.T) {
	stopped := errors.New("stopped")
	for _, file := range []File{fileOf(CSV, "a\n1\n"), fileOf(JSON, `{"a":1}`), fileOf(Parquet, parquetOf(t, []flatRow{{}}))} {
		ctx, stop := context.WithCancelCause(t.Context())
		table, err := Open(ctx, file)
		require.NoError(t, err)
		stop(stopped)
		_, err = io.ReadAll(table.Rows)
		assert.ErrorIs(t, err, stopped)
		if file.Format != Parquet {
			_, err = Open(ctx, file)
			assert.ErrorIs(t, err, stopped)
		}
	}
}
