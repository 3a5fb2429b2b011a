package ingest

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func parquetOf[Row any](t require.TestingT, rows []Row, options ...parquet.WriterOption) string {
	var file strings.Builder
	require.NoError(t, parquet.Write(&file, rows, options...))
	return file.String()
}

type flatRow struct {
	Flag  bool      `parquet:"flag"`
	Small *int32    `parquet:"small"`
	Huge  uint64    `parquet:"huge"`
	Real  float32   `parquet:"real"`
	Ratio float64   `parquet:"ratio,split"`
	Price int64     `parquet:"price,decimal(2:18)"`
	Wide  [9]byte   `parquet:"wide,decimal(3:20)"`
	Day   int32     `parquet:"day,date"`
	At    time.Time `parquet:"at,timestamp(microsecond)"`
	ID    [16]byte  `parquet:"id,uuid"`
	Blob  []byte    `parquet:"blob"`
	Text  string    `parquet:"Some Text"`
}

func TestParquetTypes(t *testing.T) {
	type nanoRow struct {
		At int64 `parquet:"at,timestamp(nanosecond)"`
	}
	type bytesRow struct {
		Text []byte `parquet:"text"`
	}
	checkSamples(t, Parquet, []sample{
		{
			content: parquetOf(t, []flatRow{{
				Flag: true, Huge: math.MaxUint64, Real: 0.1, Ratio: math.Inf(-1), Price: -5, Wide: [9]byte{0xff}, Day: -719163,
				At: time.UnixMicro(-1), ID: [16]byte{15: 0xab}, Blob: []byte{0, 0xff}, Text: "a\tb",
			}}),
			table: "flag boolean, small integer, huge numeric, real real, ratio double precision, price numeric, wide numeric, " +
				"day date, at timestamptz, id uuid, blob bytea, some_text text\n" +
				`true|\N|18446744073709551615|0.1|-Infinity|-0.05|-18446744073709551.616|0001-12-31 BC|1969-12-31T23:59:59.999999Z|` +
				`00000000-0000-0000-0000-0000000000ab|\\x00ff|a\tb` + "\n",
		},
		{content: parquetOf(t, []nanoRow{{1000}}), table: "at timestamptz\n1970-01-01T00:00:00.000001Z\n"},
		{content: parquetOf(t, []nanoRow{{1100}}), refusal: "has nanoseconds"},
		{content: parquetOf(t, []nanoRow{{1}}), types: map[string]Type{"at": {"text", Strings}}, table: "at text\n1970-01-01T00:00:00.000000001Z\n"},
		{content: parquetOf(t, []bytesRow{{[]byte("é")}}), types: map[string]Type{"text": {"text", Strings}}, table: "text text\né\n"},
		{content: parquetOf(t, []flatRow{{Text: "\xff"}}), refusal: `column "some_text", row 1: the text is not valid UTF-8`},
		{content: parquetOf(t, []bytesRow{}), table: "text bytea\n"},
		{content: "a,b\n", refusal: "not Parquet"},
		{content: "PARE\x00\x00\x00\x00PARE", refusal: "encryption"},
	})
}

type nestedRow struct {
	Doc struct {
		Serial int64            `parquet:"serial,delta" json:"serial"`
		Words  []string         `parquet:"words,list" json:"words"`
		Counts map[string]int32 `parquet:"counts" json:"counts"`
		Parts  []nestedPart     `parquet:"parts" json:"parts"`
	} `parquet:"doc"`
}

type nestedPart struct {
	Label string  `parquet:"label,dict" json:"label"`
	Path  string  `parquet:"path,delta" json:"path"`
	Done  *bool   `parquet:"done" json:"done"`
	Sizes []int32 `parquet:"sizes,list" json:"sizes"`
}

func drawNestedFile(t *rapid.T, codecs ...compress.Codec) ([]nestedRow, string) {
	word := rapid.StringMatching(`[a-cé]{0,3}`)
	part := rapid.Custom(func(t *rapid.T) nestedPart {
		return nestedPart{
			word.Draw(t, "label"), word.Draw(t, "path"), rapid.Ptr(rapid.Bool(), true).Draw(t, "done"),
			rapid.SliceOfN(rapid.Int32(), 0, 3).Draw(t, "sizes"),
		}
	})
	rows := make([]nestedRow, rapid.IntRange(1, 20).Draw(t, "rows"))
	for i := range rows {
		doc := &rows[i].Doc
		doc.Serial, doc.Words = rapid.Int64().Draw(t, "serial"), rapid.SliceOfN(word, 0, 3).Draw(t, "words")
		doc.Counts, doc.Parts = rapid.MapOfN(word, rapid.Int32(), 0, 3).Draw(t, "counts"), rapid.SliceOfN(part, 0, 3).Draw(t, "parts")
	}
	return rows, parquetOf(t, rows, parquet.Compression(rapid.SampledFrom(codecs).Draw(t, "codec")),
		parquet.DataPageVersion(rapid.IntRange(1, 2).Draw(t, "version")), parquet.PageBufferSize(64),
		parquet.MaxRowsPerRowGroup(rapid.Int64Range(5, 20).Draw(t, "group")))
}

func TestParquetGroupsBecomeDocuments(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows, file := drawNestedFile(t, &parquet.Uncompressed, &parquet.Snappy, &parquet.Gzip, &parquet.Zstd, &parquet.Brotli, &parquet.Lz4Raw)
		table, err := load(fileOf(Parquet, file))
		require.NoError(t, err)
		want := "doc jsonb\n"
		for _, row := range rows {
			doc, _ := json.Marshal(row.Doc)
			want += fmt.Sprintf("%s\n", doc)
		}
		require.Equal(t, want, table)
	})
}

func TestParquetInfinity(t *testing.T) {
	type row struct {
		Day   int32 `parquet:"day,date"`
		Micro int64 `parquet:"micro,timestamp(microsecond)"`
		Nano  int64 `parquet:"nano,timestamp(nanosecond)"`
	}
	checkSamples(t, Parquet, []sample{{
		content: parquetOf(t, []row{{math.MaxInt32, math.MaxInt64, math.MaxInt64}, {-math.MaxInt32, -math.MaxInt64, -math.MaxInt64}}),
		table:   "day date, micro timestamptz, nano timestamptz\ninfinity|infinity|infinity\n-infinity|-infinity|-infinity\n",
	}})
}

// The pages of the second row group are too large to be held side by side.
func TestWideParquetGoesThroughAFile(t *testing.T) {
	const columns, cellSize = 130, 10_000
	schema := parquet.Group{}
	for column := range columns {
		schema[fmt.Sprintf("c%03d", column)] = parquet.Optional(parquet.Encoded(parquet.String(), &parquet.Plain))
	}
	cellAt := func(row, column int) string { return fmt.Sprint(row, "\t", column, strings.Repeat("x", cellSize)) }
	var saved strings.Builder
	writer := parquet.NewWriter(&saved, parquet.NewSchema("wide", schema), parquet.Compression(&parquet.Snappy), parquet.PageBufferSize(2<<20))
	want := crc32.NewIEEE()
	for row := range 110 {
		values, cells := make(parquet.Row, columns), make([]string, columns)
		for column := range columns {
			values[column], cells[column] = parquet.NullValue().Level(0, 0, column), copyNull
			if text := cellAt(row, column); row != column {
				values[column], cells[column] = parquet.ValueOf(text).Level(0, 1, column), string(appendEscaped(nil, text))
			}
		}
		_, _ = fmt.Fprintln(want, strings.Join(cells, "\t"))
		_, err := writer.WriteRows([]parquet.Row{values})
		require.NoError(t, err)
		if row == 1 {
			require.NoError(t, writer.Flush())
		}
	}
	require.NoError(t, writer.Close())

	scratch, err := os.CreateTemp(t.TempDir(), "")
	require.NoError(t, err)
	defer scratch.Close()
	file := fileOf(Parquet, saved.String())
	file.Scratch = func() (Scratch, error) { return scratch, nil }
	table, err := Open(t.Context(), file)
	require.NoError(t, err)
	got := crc32.NewIEEE()
	_, err = io.Copy(got, table.Rows)
	require.NoError(t, err)
	assert.Equal(t, want.Sum32(), got.Sum32())
	spilled, err := scratch.Seek(0, io.SeekCurrent)
	require.NoError(t, err)
	assert.Positive(t, spilled)
}

func TestDamagedParquetNeverPanics(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		_, file := drawNestedFile(t, &parquet.Uncompressed, &parquet.Lz4Raw)
		for range 20 {
			changed := []byte(file)
			changed[rapid.IntRange(0, len(changed)-1).Draw(t, "offset")] = rapid.Byte().Draw(t, "byte")
			require.NotPanics(t, func() { _, _ = load(fileOf(Parquet, string(changed))) })
		}
	})
}

func TestLimitsOnParquet(t *testing.T) {
	type textRow struct {
		Text string `parquet:"text,plain"`
	}
	withFooter := func(footer string) string {
		size := len(footer)
		return "PAR1" + footer + string([]byte{byte(size), byte(size >> 8), byte(size >> 16), 0}) + "PAR1"
	}
	small := parquetOf(t, []textRow{{strings.Repeat("x", 100)}})
	checkSamples(t, Parquet, []sample{
		{content: parquetOf(t, []textRow{{strings.Repeat("x", maxRowSize+1)}}, parquet.SkipPageBounds("text"), parquet.SkipPageStatistics("text")), refusal: "the row is over the limit"},
		// A page header that claims 1 GiB, a schema of two billion fields, and structs within structs.
		{content: "PAR1\x15\x00\x15\x80\x80\x80\x80\x08\x15\x02\x00" + small[15:], refusal: "smaller pages"},
		{content: withFooter("\x29\xfc\xff\xff\xff\xff\x07"), refusal: "metadata is over the limit"},
		{content: withFooter(strings.Repeat("\xfc", 1<<20)), refusal: "metadata is over the limit"},
	})

	bomb := fileOf(Parquet, parquetOf(t, []textRow{{strings.Repeat("x", 1<<20)}}, parquet.Compression(&parquet.Zstd), parquet.SkipPageBounds("text")))
	bomb.MaxBytes = 1 << 19
	_, err := load(bomb)
	assert.ErrorContains(t, err, "import_max_bytes")
}
