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
	"sync"
	"unicode"

	"codeberg.org/go-fonts/liberation/liberationsansregular"
	"golang.org/x/image/font/opentype"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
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
	// colours are Okabe and Ito's, and then four of Paul Tol's. Both sets were made for colour-blind readers.
	colours = []uint32{0x0072B2, 0xE69F00, 0x009E73, 0xCC79A7, 0x56B4E9, 0xD55E00, 0x000000, 0xF0E442, 0x332288, 0x882255, 0x999933, 0xBBBBBB}
	shapes  = []draw.GlyphDrawer{draw.CircleGlyph{}, draw.BoxGlyph{}, draw.PyramidGlyph{}, draw.RingGlyph{}, draw.CrossGlyph{}}
)

// lettering loads the font on first use. gonum's package plot is avoided, since it loads twelve as every process starts.
var lettering = sync.OnceValue(func() text.Style {
	face, _ := opentype.Parse(liberationsansregular.TTF) // It is built in.
	sans := font.Font{Typeface: "Sans", Size: 10}
	return text.Style{Color: color.Black, Font: sans, YAlign: text.YCenter, Handler: text.Plain{Fonts: font.NewCache(font.Collection{{Font: sans, Face: face}})}}
})

func write(area draw.Canvas, label string, x, y vg.Length, align text.XAlignment, angle float64) {
	style := lettering()
	style.XAlign, style.Rotation = align, angle
	area.FillText(style, vg.Point{X: x, Y: y}, label)
}

func widest(labels []string) vg.Length {
	return slices.Max(append(lists.Map(labels, lettering().Width), 0))
}

// pen draws one series or slice.
func pen(i int) draw.GlyphStyle {
	rgb := color.NRGBA{R: uint8(colours[i] >> 16), G: uint8(colours[i] >> 8), B: uint8(colours[i]), A: 255}
	return draw.GlyphStyle{Color: rgb, Radius: 2.8, Shape: shapes[i%len(shapes)]}
}

// drawLegend takes the room that it needs from the right of the area.
func (c *Chart) drawLegend(area *draw.Canvas, title string, labels []string) {
	const line = 15
	left := area.Max.X - max(line+widest(labels), lettering().Width(title))
	write(*area, title, left, area.Max.Y-line/2, text.XLeft, 0)
	for i, label := range labels {
		mark, y := pen(i), area.Max.Y-line/2-line*vg.Length(i+1)
		mark.Radius = 4
		if c.kind == "bar" || c.kind == "pie" {
			mark.Radius, mark.Shape = 5.5, draw.BoxGlyph{}
		}
		area.DrawGlyphNoClip(mark, vg.Point{X: left + 5, Y: y})
		write(*area, label, left+line, y, text.XLeft, 0)
	}
	area.Max.X = left - margin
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
	area := draw.Crop(draw.New(canvas), margin, -margin, margin, -margin)
	if c.kind == "pie" {
		c.drawPie(area, ys)
	} else {
		slices.Sort(xs)
		c.drawAxes(area, slices.Compact(xs), ys)
	}
	if c.undrawn > 0 {
		note = fmt.Sprintf("%d value(s) are not drawn, as they or their x are null, infinite or not a number. ", c.undrawn)
	}
	if !c.named && len(c.numbers)+1 < len(c.Columns) {
		note += "Columns after the first that hold no numbers are not drawn. " + shapeHint + " "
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
func (c *Chart) label(name string, most int) string {
	runes, face := []rune(strings.Join(strings.Fields(name), " ")), lettering().Handler.Cache().Lookup(lettering().Font, 0)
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

func (c *Chart) drawPie(area draw.Canvas, ys []float64) {
	own, total, angle := c.series[0], 0.0, math.Pi/2
	for _, y := range ys {
		total += y
	}
	share := func(name string) float64 { return own.y[c.places[name]][0] / total }
	c.drawLegend(&area, c.label(own.name+" by "+c.Columns[0].Name, maxTitle), lists.Map(c.categories(), func(name string) string {
		return c.label(name, maxLabel) + ": " + strings.Replace(fmt.Sprintf("%.1f%%", 100*share(name)), "NaN%", "no value", 1)
	}))
	centre, radius := area.Center(), min(area.Size().X, area.Size().Y)/2
	for i, name := range c.categories() {
		if turn := -2 * math.Pi * share(name); turn < 0 {
			area.SetColor(pen(i).Color)
			area.Fill(vg.Path{{Type: vg.MoveComp, Pos: centre}, {Type: vg.ArcComp, Pos: centre, Radius: radius, Start: angle, Angle: turn}})
			angle += turn
		}
	}
}

func (c *Chart) drawAxes(area draw.Canvas, xs, ys []float64) {
	names := lists.Map(c.series, func(own *series) string { return c.label(own.name, maxLabel) })
	if c.named {
		c.drawLegend(&area, c.label(c.Columns[1].Name, maxLabel), names)
		names = []string{c.Columns[2].Name}
	} else if len(names) > 1 {
		c.drawLegend(&area, "", names)
	}
	if c.kind == "bar" {
		ys = append(ys, 0)
	}
	slices.Sort(ys)
	y := around(ys, 0)
	if c.kind == "bar" && ys[0] == 0 {
		y.low = 0
	}
	y.title = c.label(strings.Join(names, ", "), maxTitle)
	y.markNumbers(ys)
	x, gap := c.xAxis(xs)
	frame := drawFrame(area, x, y)
	for i := range c.series {
		c.drawSeries(frame, i, gap, func(atX, atY float64) vg.Point { return vg.Point{X: frame.X(x.share(atX)), Y: frame.Y(y.share(atY))} })
	}
}

// xAxis also returns the least distance between two of its values.
func (c *Chart) xAxis(xs []float64) (x axis, gap float64) {
	span := xs[len(xs)-1] - xs[0]
	gap = cmp.Or(span, 1)
	for i := 1; i < len(xs); i++ {
		gap = min(gap, xs[i]-xs[i-1])
	}
	x = around(xs, gap*max(0.6, 2-span/gap/2)) // A few bars do not fill the whole width.
	switch {
	case c.places != nil:
		for every := range slices.Chunk(c.categories(), (len(xs)-1)/maxMarks+1) {
			x.ticks, x.labels = append(x.ticks, c.places[every[0]]), append(x.labels, c.label(every[0], maxLabel))
		}
	case !c.hasTimeAxis():
		x = around(xs, 0)
		x.markNumbers(xs)
	case span > 1.5*maxTicks*gap:
		x.markTimes(slices.DeleteFunc(calendar(x.low, x.high), func(at float64) bool { return at < x.low || at > x.high }), c.Columns[0].Codec)
	default:
		x.markTimes(xs, c.Columns[0].Codec)
	}
	x.title = c.label(c.Columns[0].Name, maxTitle)
	if c.places == nil && c.Columns[0].Codec.Kind == pgjson.Timestamptz {
		x.title += " (UTC)"
	}
	return x, gap
}

// drawFrame draws the axes, and returns what they leave for the values. Labels that would run into each other are slanted.
func drawFrame(area draw.Canvas, x, y axis) draw.Canvas {
	frame := draw.Crop(area, 2*margin+widest(y.labels), 0, 3*margin, 0)
	style, room := lettering(), frame.Size().X
	for i := 1; i < len(x.ticks); i++ {
		room = min(room, frame.Size().X*vg.Length(x.share(x.ticks[i])-x.share(x.ticks[i-1])))
	}
	style.XAlign = text.XCenter
	if widest(x.labels)+margin/2 > room {
		style.Rotation, style.XAlign, style.Font.Size = math.Pi/4, text.XRight, max(6, min(9, room*0.75))
	}
	for i, label := range x.labels {
		box, at := style.Rectangle(label), frame.X(x.share(x.ticks[i]))
		frame.Min.X += max(0, area.Min.X-at-box.Min.X)
		frame.Max.X -= max(0, at+box.Max.X-area.Max.X)
		frame.Min.Y = max(frame.Min.Y, area.Min.Y+2*margin-box.Min.Y)
	}
	line := draw.LineStyle{Color: color.Black, Width: 0.5}
	for i, label := range x.labels {
		at := frame.X(x.share(x.ticks[i]))
		area.StrokeLine2(line, at, frame.Min.Y, at, frame.Min.Y-3)
		area.FillText(style, vg.Point{X: at, Y: frame.Min.Y - 9}, label)
	}
	for i, label := range y.labels {
		at := frame.Y(y.share(y.ticks[i]))
		area.StrokeLine2(draw.LineStyle{Color: color.NRGBA{A: 36}, Width: 0.5}, frame.Min.X, at, frame.Max.X, at)
		write(area, label, frame.Min.X-5, at, text.XRight, 0)
	}
	area.StrokeLines(line, []vg.Point{{X: frame.Min.X, Y: frame.Max.Y}, frame.Min, {X: frame.Max.X, Y: frame.Min.Y}})
	write(area, x.title, frame.Center().X, area.Min.Y+margin/3, text.XCenter, 0)
	write(area, y.title, frame.Min.X-widest(y.labels)-1.5*margin, frame.Center().Y, text.XCenter, math.Pi/2)
	return frame
}

func (c *Chart) drawSeries(area draw.Canvas, i int, gap float64, place func(x, y float64) vg.Point) {
	own, pen := c.series[i], pen(i)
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
				area.DrawGlyphNoClip(pen, place(x, y))
			}
		}
	}
}
