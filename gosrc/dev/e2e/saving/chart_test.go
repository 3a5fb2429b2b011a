package saving

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/dev/harness"
)

// drawChart returns the reply's text and its picture.
func drawChart(agent *harness.Agent, kind, sql string) (harness.Saved, []byte) {
	agent.T.Helper()
	reply := agent.Post(harness.CallMessage("query", args{"sql": sql, "chart": kind})).Message()
	content := harness.Decode[struct {
		Result struct {
			Content []struct {
				Type, Text, MimeType string
				Data                 []byte
			}
		}
	}](agent.T, reply).Result.Content
	require.Len(agent.T, content, 2, "%s: %.500s", sql, reply)
	require.Equal(agent.T, "image image/png", content[1].Type+" "+content[1].MimeType)
	return harness.Decode[harness.Saved](agent.T, content[0].Text), content[1].Data
}

// marksOf finds what is drawn in the first colour, as a box for each run of neighbouring columns of pixels.
func marksOf(agent *harness.Agent, kind, sql string) (marks []image.Rectangle) {
	agent.T.Helper()
	_, file := drawChart(agent, kind, sql)
	picture, err := png.Decode(bytes.NewReader(file))
	require.NoError(agent.T, err)
	for x := range picture.Bounds().Dx() {
		for y := range picture.Bounds().Dy() {
			if color.RGBAModel.Convert(picture.At(x, y)) != (color.RGBA{G: 0x72, B: 0xB2, A: 255}) {
				continue
			}
			pixel, last := image.Rect(x, y, x+1, y+1), len(marks)-1
			if last < 0 || x > marks[last].Max.X+2 {
				marks = append(marks, pixel)
			} else {
				marks[last] = marks[last].Union(pixel)
			}
		}
	}
	return marks
}

func TestCharts(t *testing.T) {
	t.Parallel()
	harness.Also(t, harness.ThroughServe)
	db := harness.Start(t, "call_timeout", "5min") // Drawing is slow under -race.
	reader, saver := db.Agent("reader"), db.AgentWith("saver", "export_max_bytes", "1MB")

	t.Run("the reply has the first rows, and a link for a role that may export", func(t *testing.T) {
		const sql = "SELECT g, g * g FROM generate_series(1, 2000) g"
		reply, _ := drawChart(reader.In(t), "line", sql)
		assert.Equal(t, []int{20, 2000}, []int{len(reply.Rows), reply.RowCount})
		assert.Zero(t, reply.File)
		reply, picture := drawChart(saver.In(t), "line", sql)
		assert.Equal(t, string(picture), saver.In(t).Get(reply.File.URL).Body)
		assert.Contains(t, saver.In(t).OK("query", args{"sql": sql, "chart": "line", "save_as": "csv"}), `.csv"`)
		reply, _ = drawChart(db.AgentWith("cramped", "export_max_bytes", "1kB").In(t), "line", sql)
		assert.Zero(t, reply.File)
		assert.Contains(t, reply.Hint, "The picture has no file")
	})
	t.Run("the picture is true to the values", func(t *testing.T) {
		bars := marksOf(reader.In(t), "bar", "VALUES ('a', 100), ('b', 50), ('c', NULL), ('d', 75)")
		require.Len(t, bars, 3)
		assert.InDelta(t, bars[0].Dy(), 2*bars[1].Dy(), 4, "bars start at zero")
		for _, kind := range []string{"bar", "scatter"} {
			marks := marksOf(reader.In(t), kind, "VALUES (date '2025-01-05', 1), ('2025-01-01', 2), ('2025-01-02', 3)")
			require.Len(t, marks, 3)
			assert.InDelta(t, 3*(marks[1].Min.X-marks[0].Min.X), marks[2].Min.X-marks[1].Min.X, 4, "time is to scale")
		}
		assert.Len(t, marksOf(reader.In(t), "line", "VALUES (1, 5), (2, 5), (3, NULL), (4, 5), (5, 5)"), 2, "a null is a gap")
		assert.Len(t, marksOf(reader.In(t), "scatter", "VALUES (1, 5), (1, 6), (2, 5)"), 2, "a scatter may repeat an x")
	})
	t.Run("awkward values are drawn, with a note if something is missing", func(t *testing.T) {
		for sql, want := range map[string]string{
			"VALUES (0, 0.1)": "",
			"VALUES (1e-320::float8, 5e-324::float8), (1e300, 1e300)":                                      "",
			"VALUES (1, 9223372036854775806), (9e18, 9223372036854775807)":                                 "",
			"VALUES (date '4713-01-01 BC', 1), ('2000-01-01', 1), ('2000-01-02', 1), ('5874897-01-01', 2)": "",
			"VALUES (time '00:00', 1), ('00:00:00.000001', 1), ('24:00', 2)":                               "",
			"VALUES ('Ελλάδα', 1), ('Україна', 2), (E'a\\nb', 3), (NULL, 4), ('', 5), ('$x^2$', 6)":        "",
			"VALUES (1, 2, 'a')": "hold no numbers are not drawn",
			"VALUES ('東京', 1)":   "Some labels cannot be read",
			"VALUES ('a', 1), ('b', 'NaN'::numeric), ('c', 1e400)": "2 value(s) are not drawn",
		} {
			for _, kind := range []string{"bar", "line", "scatter", "pie"} {
				reply, _ := drawChart(reader.In(t), kind, sql)
				assert.Equal(t, want == "", reply.Hint == "", "%s: %s", sql, reply.Hint)
				assert.Contains(t, reply.Hint, want)
			}
		}
	})
	t.Run("what would mislead is refused", func(t *testing.T) {
		for _, refused := range [][3]string{
			{"line", "SELECT g, g FROM generate_series(1, 10001) g", "more than 10000 points"},
			{"line", "SELECT 1, g::text, g FROM generate_series(1, 13) g", "more than 12 series"},
			{"bar", "SELECT g, g, g FROM generate_series(1, 31) g", "more than 60 bars"},
			{"pie", "SELECT g, g FROM generate_series(1, 13) g", "more than 12 slices"},
			{"line", "VALUES (1, 'a', 1), (1, 'b', 1), (1, 'a', 2)", `x value "1" is repeated in series "a"`},
			{"line", "VALUES ('Jan', 'a', 1), ('Mar', 'a', 1), ('Jan', 'b', 1), ('Feb', 'b', 1), ('Mar', 'b', 1)", `different orders, as at "Mar"`},
			{"bar", "VALUES ('a', 1), ('a', 2)", "repeated"},
			{"pie", "VALUES ('a', 1), ('b', -2)", `negative slice "b"`},
			{"pie", "VALUES ('a', 1, 2)", "only one series"},
			{"pie", "VALUES ('a', 0)", "no number"},
			{"bar", "SELECT 1", "no number"},
			{"bar", "SELECT 1, 'a'", "no number"},
			{"bar", "SELECT 1, NULL::int", "no number"},
			{"bar", "SELECT 1, 1 WHERE false", "no number"},
		} {
			assert.Regexp(t, "(?s)"+refused[2]+".*HINT", reader.In(t).Fails("query", args{"sql": refused[1], "chart": refused[0]}))
		}
	})
}
