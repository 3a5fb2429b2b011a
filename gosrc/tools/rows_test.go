package tools

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"mcp_endpoint/gosrc/memory"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/pgjson"
	"mcp_endpoint/gosrc/rawjson"
	"mcp_endpoint/gosrc/settings"
)

func columnOf(t require.TestingT, name string, oid uint32) pg.Column {
	codec, err := new(pgjson.Types).Codec(oid)
	require.NoError(t, err)
	return pg.Column{Name: name, Codec: codec}
}

func written(out *memory.Text) string { return string(bytes.Join(slices.Collect(out.Chunks()), nil)) }

func TestRowsAreWrittenWholeUpToTheLastByte(t *testing.T) {
	const want = `{"a":"x","b":null},{"a":"\n","b":""}`
	columns := []pg.Column{columnOf(t, "a", pgtype.TextOID), columnOf(t, "b", pgtype.TextOID)}
	out := roomyLease().Text()
	sink, err := newJSONSink(out, columns, JSONRows{Objects: true, MaxBytes: len(want)})
	require.NoError(t, err)
	require.NoError(t, sink.Take([][]byte{[]byte("x"), nil}))
	assert.ErrorIs(t, sink.Take([][]byte{[]byte("\n"), []byte("y")}), memory.ErrFull)
	assert.ErrorContains(t, sink.Take([][]byte{{0xff}, nil}), `column "a": the text is not valid UTF-8`)
	require.NoError(t, sink.Take([][]byte{[]byte("\n"), {}}))
	assert.Equal(t, want, written(out))

	_, err = newJSONSink(out, []pg.Column{columns[0], columns[0]}, JSONRows{Objects: true})
	assert.ErrorContains(t, err, `two columns named "a"`)
}

func TestARowThatSwellsAsJSONIsPaidForFirst(t *testing.T) {
	numbers, _ := binary.Append(nil, binary.BigEndian, []int32{1, 0, pgtype.NumericOID, 125, 1})
	hugeNumber, _ := binary.Append(nil, binary.BigEndian, []int16{0, 10, 1, 32767, 0, 0, 1000})
	for oid, cell := range map[uint32][]byte{
		pgtype.TextOID:         bytes.Repeat([]byte{1}, 700_000),
		pgtype.NumericArrayOID: append(numbers, bytes.Repeat(hugeNumber, 125)...),
	} {
		const budget = 1 << 20
		sink, err := newJSONSink(memory.NewBudget(budget).Lease().Text(), []pg.Column{columnOf(t, "a", oid)}, JSONRows{MaxBytes: 10 << 20})
		require.NoError(t, err)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		assert.ErrorIs(t, sink.Take([][]byte{cell}), memory.ErrBusy)
		runtime.ReadMemStats(&after)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(3*budget))
	}
}

func TestFitMeasuresWhatSurroundsTheContent(t *testing.T) {
	const frame = 300
	form := func(room int) ([]byte, error) { return make([]byte, frame+min(room, 5000)/7*7), nil }
	for size := 0; size < 6000; size += 13 {
		call := &Call{Out: roomyLease().Text(), Limits: &settings.Calls{Policy: settings.Policy{MaxResultBytes: size}}}
		err := call.Fit(size+100, form)
		if size < frame {
			require.ErrorContains(t, err, fmt.Sprintf("cannot be cut to %d bytes", size))
			require.ErrorContains(t, err, "max_result_bytes")
			continue
		}
		require.NoError(t, err)
		require.LessOrEqual(t, call.Out.Len(), size)
		slack := 30
		if size > 5000 { // The first cuts of the room shorten nothing here, so Fit's steps have grown.
			slack = frame
		}
		require.Greater(t, call.Out.Len(), min(size, frame+5000)-slack)
	}
}

func TestCutCellsFitAndCountWhatTheyLack(t *testing.T) {
	mark := regexp.MustCompile(`(?s)^(.*)…\[\+(\d+) bytes\]$`)
	rapid.Check(t, func(t *rapid.T) {
		room := rapid.IntRange(0, 3000).Draw(t, "room")
		kept := newFitter(roomyLease().Text(), []pg.Column{columnOf(t, "a", pgtype.JSONOID)}, room)
		var texts []string
		for range rapid.IntRange(0, 12).Draw(t, "rows") {
			text := strings.Repeat(rapid.SampledFrom([]string{"a", "é\"", "\x01😀"}).Draw(t, "unit"), rapid.IntRange(0, 900).Draw(t, "length"))
			cell := rawjson.AppendString(nil, text)
			if rapid.Bool().Draw(t, "nested") {
				cell = fmt.Appendf(nil, "[%s]", cell)
				text = string(cell)
			}
			if kept.add(fmt.Appendf(nil, "[%s]", cell)) != nil {
				break
			}
			texts = append(texts, text)
		}
		room -= rapid.IntRange(0, room).Draw(t, "less")
		kept.shrink(room)
		text := kept.between([]byte("["), []byte("]"))
		require.LessOrEqual(t, len(text), room+len("[]"))
		var rows [][]json.RawMessage
		require.NoError(t, json.Unmarshal(text, &rows))
		anyCut := false
		for i, row := range rows {
			shown := rawjson.Value(row[0]).String()
			if shown == texts[i] {
				continue
			}
			parts := mark.FindStringSubmatch(shown)
			require.NotNil(t, parts, shown)
			require.True(t, strings.HasPrefix(texts[i], parts[1]))
			require.Equal(t, strconv.Itoa(len(texts[i])-len(parts[1])), parts[2])
			anyCut = true
		}
		require.Equal(t, anyCut, kept.cutColumns() != nil)
	})
}
