package chart

import (
	"bytes"
	"cmp"
	"fmt"
	"image/color"
	"image/png"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/pgjson"
)

const (
	// Lengths are in points, of which each is two pixels.
	width, height, margin, dpi = 600, 360, 12, 144
	drawingMemory              = 12 << 20
	// maxLabel and maxTitle are in characters. maxMarks is how many turned labels, or dots on a line, fit along the x axis.
	maxLabel, maxTitle, maxMarks = 32, 44, 60
)

var (
	sans = font.Font{Typeface: "Liberation", Variant: "Sans", Size: 10}
	// colours are Okabe and Ito's, and then four of Paul Tol's. Both sets were made for colour-blind readers.
	colours = []uint32{0x0072B2, 0xE69F00, 0x009E73, 0xCC79A7, 0x56B4E9, 0xD55E00, 0x000000, 0xF0E442, 0x332288, 0x882255, 0x999933, 0xBBBBBB}
	shapes  = []draw.GlyphDrawer{draw.CircleGlyph{}, draw.BoxGlyph{}, draw.PyramidGlyph{}, draw.RingGlyph{}, draw.CrossGlyph{}}
)

// pen draws one series or slice.
type pen struct {
	draw.GlyphStyle
	solid bool
}

func (c *Chart) pen(i int) pen {
	rgb := color.NRGBA{R: uint8(colours[i] >> 16), G: uint8(colours[i] >> 8), B: uint8(colours[i]), A: 255}
	return pen{draw.GlyphStyle{Color: rgb, Radius: 2.8, Shape: shapes[i%len(shapes)]}, c.kind == "bar" || c.kind == "pie"}
}

// Thumbnail draws the pen's mark in the legend.
func (p pen) Thumbnail(area *draw.Canvas) {
	p.Radius = 4
	if p.solid {
		p.Radius, p.Shape = 5.5, draw.BoxGlyph{}
	}
	area.DrawGlyphNoClip(p.GlyphStyle, area.Center())
}

// Close draws the picture.
func (c *Chart) Close() (note string, err error) {
	var xs, ys []float64
	for _, own := range c.series {
		for x, values := range own.y {
			xs, ys = append(xs, x), append(ys, values...)
		}
	}
	ys = slices.DeleteFunc(ys, math.IsNaN)
	if len(ys) == 0 || c.kind == "pie" && slices.Max(ys) == 0 {
		return "", fault.New("the result has no number to draw").WithHint("Run it without chart to see its rows.")
	}
	canvas := vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(dpi))
	area, legend := draw.Crop(draw.New(canvas), margin, -margin, margin, -margin), plot.NewLegend()
	legend.TextStyle.Font, legend.Top, legend.Left, legend.Padding, legend.ThumbnailWidth = sans, true, true, 4, 12
	if c.kind == "pie" {
		c.drawPie(area, &legend, ys)
	} else {
		slices.Sort(xs)
		c.drawAxes(area, &legend, slices.Compact(xs), ys)
	}
	if c.undrawn > 0 {
		note = fmt.Sprintf("%d value(s) are not drawn, as they or their x are null, infinite or not a number. ", c.undrawn)
	}
	if c.lacksGlyphs {
		note += "Some labels cannot be read, as the font has only Latin, Greek and Cyrillic letters."
	}
	var packed bytes.Buffer
	err = png.Encode(&packed, canvas.Image())
	c.PNG = packed.Bytes()
	return strings.TrimSpace(note), err
}

// label makes one line of a text, and leaves out its middle if it is long.
func (c *Chart) label(text string, most int) string {
	runes, face := []rune(strings.Join(strings.Fields(text), " ")), font.DefaultCache.Lookup(sans, sans.Size)
	if len(runes) > most {
		runes = slices.Concat(runes[:most*2/3], []rune("…"), runes[len(runes)-most/3+1:])
	}
	for i, r := range runes {
		// The font has Hebrew, but it would be drawn from the left.
		if glyph, _ := face.Face.GlyphIndex(nil, r); glyph == 0 || unicode.Is(unicode.Hebrew, r) {
			runes[i], c.lacksGlyphs = '□', true
		}
	}
	return string(runes)
}

func (c *Chart) categories() []string {
	return slices.SortedFunc(maps.Keys(c.places), func(a, b string) int { return int(c.places[a] - c.places[b]) })
}

func (c *Chart) drawPie(area draw.Canvas, legend *plot.Legend, ys []float64) {
	own, total, angle := c.series[0], 0.0, math.Pi/2
	for _, y := range ys {
		total += y
	}
	const radius = height/2 - 2*margin
	centre := vg.Point{X: radius + 2*margin, Y: height / 2}
	legend.Add(c.label(own.name+" by "+c.Columns[0].Name, maxTitle))
	for i, name := range c.categories() {
		share := own.y[c.places[name]][0] / total
		legend.Add(c.label(name, maxLabel)+": "+strings.Replace(fmt.Sprintf("%.1f%%", 100*share), "NaN%", "no value", 1), c.pen(i))
		if share > 0 {
			slice := vg.Path{{Type: vg.MoveComp, Pos: centre}, {Type: vg.ArcComp, Pos: centre, Radius: radius, Start: angle, Angle: -2 * math.Pi * share}}
			area.SetColor(c.pen(i).Color)
			area.Fill(slice)
			angle -= 2 * math.Pi * share
		}
	}
	legend.Draw(draw.Crop(area, 2*radius+3*margin, 0, 0, -margin))
}

func (c *Chart) drawAxes(area draw.Canvas, legend *plot.Legend, xs, ys []float64) {
	p, names := plot.New(), lists.Map(c.numbers, func(i int) string { return c.Columns[i].Name })
	p.X.Label.Text, p.Y.Label.Text = c.label(c.Columns[0].Name, maxTitle), c.label(strings.Join(names, ", "), maxTitle)
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Tick.Label.Font, axis.Label.Padding, axis.Tick.Length, axis.Padding = sans, sans, 6, 4, 0
	}
	if c.named {
		legend.Add(c.label(c.Columns[1].Name, maxLabel))
	}
	if c.named || len(c.series) > 1 {
		for i, own := range c.series {
			legend.Add(c.label(own.name, maxLabel), c.pen(i))
		}
		area.Max.X -= legend.Rectangle(area).Size().X + margin
		legend.Draw(draw.Crop(area, area.Size().X+margin, width, 0, 0))
	}
	if c.kind == "bar" {
		ys = append(ys, 0)
	}
	slices.Sort(ys)
	fit(&p.Y, ys, 0)
	if c.kind == "bar" && ys[0] == 0 {
		p.Y.Min = 0
	}
	yTicks := numberTicks(&p.Y, ys)
	gap := c.markX(&p.X, &area, xs)
	p.Y.Tick.Marker = yTicks
	p.Draw(area)

	area = p.DataCanvas(area)
	toX, toY := p.Transforms(&area)
	for _, tick := range yTicks {
		area.StrokeLine2(draw.LineStyle{Color: color.NRGBA{A: 36}, Width: 0.5}, area.Min.X, toY(tick.Value), area.Max.X, toY(tick.Value))
	}
	for i := range c.series {
		c.drawSeries(area, i, gap, func(x, y float64) vg.Point { return vg.Point{X: toX(x), Y: toY(y)} })
	}
}

// markX sets the range and the ticks of the x axis, and returns the least distance between two of its values.
func (c *Chart) markX(axis *plot.Axis, area *draw.Canvas, xs []float64) (gap float64) {
	span := xs[len(xs)-1] - xs[0]
	gap = cmp.Or(span, 1)
	for i := 1; i < len(xs); i++ {
		gap = min(gap, xs[i]-xs[i-1])
	}
	var ticks plot.ConstantTicks
	fit(axis, xs, gap*max(0.6, 2-span/gap/2)) // A few bars do not fill the whole width.
	switch {
	case c.places != nil:
		for every := range slices.Chunk(c.categories(), (len(xs)-1)/maxMarks+1) {
			ticks = append(ticks, plot.Tick{Value: c.places[every[0]], Label: c.label(every[0], maxLabel)})
		}
	case !c.hasTimeAxis():
		fit(axis, xs, 0)
		ticks = numberTicks(axis, xs)
	default:
		layout := time.DateTime + ".000000"
		if c.Columns[0].Codec.Name == "time" {
			layout = time.TimeOnly + ".000000"
		} else if c.Columns[0].Codec.Kind == pgjson.Timestamptz {
			axis.Label.Text += " (UTC)"
		}
		if span > 1.5*maxTicks*gap {
			xs = calendar(axis.Min, axis.Max)
		}
		ticks = timeTicks(xs, layout)
	}
	axis.Tick.Marker = ticks
	turnIfCrowded(axis, area, ticks)
	return gap
}

// turnIfCrowded slants labels that would run into each other, and makes room on the left for the first of them.
func turnIfCrowded(axis *plot.Axis, area *draw.Canvas, ticks []plot.Tick) {
	const yAxisWidth = 50
	style, length := &axis.Tick.Label, area.Size().X-yAxisWidth
	var overhang, room, widest vg.Length = 0, length, 0
	for i, tick := range ticks {
		if i > 0 {
			room = min(room, length*vg.Length(axis.Norm(tick.Value)-axis.Norm(ticks[i-1].Value)))
		}
		widest = max(widest, style.Width(tick.Label))
		overhang = max(overhang, style.Width(tick.Label)/math.Sqrt2-yAxisWidth-length*vg.Length(axis.Norm(tick.Value)))
	}
	if widest+4 > room {
		style.Rotation, style.XAlign, style.Font.Size = math.Pi/4, draw.XRight, max(6, min(9, room*0.75))
		area.Min.X += overhang
	}
}

func (c *Chart) drawSeries(area draw.Canvas, i int, gap float64, place func(x, y float64) vg.Point) {
	own, pen := c.series[i], c.pen(i)
	xs, barWidth := slices.Sorted(maps.Keys(own.y)), 0.8*gap/float64(len(c.series))
	if c.values > 500 {
		pen.Radius = 1.4
	}
	isGap := func(n int) bool { return n < 0 || n == len(xs) || math.IsNaN(own.y[xs[n]][0]) }
	for n, x := range xs {
		for _, y := range slices.DeleteFunc(slices.Clone(own.y[x]), math.IsNaN) {
			if c.kind == "line" && !isGap(n+1) {
				area.StrokeLines(draw.LineStyle{Color: pen.Color, Width: pen.Radius * 0.6}, []vg.Point{place(x, y), place(xs[n+1], own.y[xs[n+1]][0])})
			}
			switch left := x - 0.4*gap + float64(i)*barWidth; {
			case c.kind == "bar":
				bar := vg.Rectangle{Min: place(left, 0), Max: place(left+barWidth, y)}
				bar.Max.X = max(bar.Max.X, bar.Min.X+1) // Two times that are close would make every bar too thin to see.
				area.SetColor(pen.Color)
				area.Fill(bar.Path())
			case c.kind == "scatter" || len(xs) <= maxMarks || isGap(n-1) && isGap(n+1):
				area.DrawGlyphNoClip(pen.GlyphStyle, place(x, y))
			}
		}
	}
}
