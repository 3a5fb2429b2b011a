package tools

import (
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"

	"mcp_endpoint/gosrc/memory"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/rawjson"
)

const (
	// shortCell is the size as JSON up to which a cell is never cut, and so the least that is left of one that is.
	shortCell = 100
	cutMark   = `…[+%d bytes]"`
	// fitterCopies is how much memory the fitter needs for a byte of its rows: two until they are cut, and one to join them.
	fitterCopies = 3
)

// fitter gathers rows that must fit in a number of bytes. It cuts the longest cells first, all to the same size,
// and refuses a row only when that would take a cell below shortCell.
type fitter struct {
	columns []pg.Column
	room    int
	// out pays for the fitter's memory. paid is how many bytes of rows that covers so far.
	out  *memory.Text
	paid int
	// dropped is set once a row is left out.
	dropped bool
	// plain is the text of the rows without their long cells, and ends says where each row ends in it.
	plain []byte
	ends  []int
	long  []longCell
	// longSize is what the long cells take now, and level the size that they have been cut to so far.
	longSize, level int
}

// longCell is a cell that may be cut. It belongs at an offset in the fitter's plain text.
type longCell struct {
	offset, column int
	// json is the value or, once it is cut, its start as a string with the mark.
	json rawjson.Value
	// whole is 0 until it is cut, and then the bytes that its text had.
	whole int
}

func newFitter(out *memory.Text, columns []pg.Column, room int) *fitter {
	return &fitter{out: out, columns: columns, room: room, level: max(room, shortCell)}
}

// add takes a row, unless it cannot be made to fit.
func (f *fitter) add(row rawjson.Value) error {
	more := max(0, min(len(row), f.room-f.paid))
	if err := f.out.Reserve(fitterCopies * more); err != nil {
		return err
	}
	f.paid += more
	if len(f.ends) > 0 {
		f.plain = append(f.plain, ',')
	}
	f.plain = append(f.plain, '[')
	column := 0
	for cell := range row.Elements() {
		if column > 0 {
			f.plain = append(f.plain, ',')
		}
		switch {
		case len(cell) > shortCell && !cell.IsNumber() && f.columns[column].Codec.Name != "numeric":
			f.keep(longCell{offset: len(f.plain), column: column, json: cell})
		case len(f.plain) <= f.room: // Or the row is dropped anyway.
			f.plain = append(f.plain, cell...)
		}
		column++
	}
	f.plain = append(f.plain, ']')
	f.ends = append(f.ends, len(f.plain))
	if f.leastSize() > f.room {
		f.dropRow()
		return memory.ErrFull
	}
	return nil
}

func (f *fitter) keep(cell longCell) {
	cell.cut(f.level)
	cell.json = slices.Clone(cell.json)
	f.long = append(f.long, cell)
	// More rows can only lower the level, so cutting now loses nothing, and bounds the memory.
	f.longSize += len(cell.json)
	if f.longSize > 2*max(f.room, len(f.long)*shortCell) {
		f.cutToFit()
	}
}

func (f *fitter) leastSize() int { return len(f.plain) + len(f.long)*shortCell }

func (f *fitter) dropRow() {
	end := 0
	f.ends, f.dropped = f.ends[:len(f.ends)-1], true
	if len(f.ends) > 0 {
		end = f.ends[len(f.ends)-1]
	}
	f.plain = f.plain[:end]
	for last := len(f.long) - 1; last >= 0 && f.long[last].offset > end; last-- {
		f.longSize, f.long = f.longSize-len(f.long[last].json), f.long[:last]
	}
}

// shrink makes the rows fit in less room.
func (f *fitter) shrink(room int) {
	for f.room = room; f.leastSize() > room && len(f.ends) > 0; {
		f.dropRow()
	}
	f.cutToFit()
}

// cutToFit finds the highest level at which the rows fit.
func (f *fitter) cutToFit() {
	f.level = shortCell + sort.Search(f.level-shortCell, func(above int) bool {
		size := len(f.plain)
		for _, cell := range f.long {
			size += min(len(cell.json), shortCell+above+1)
		}
		return size > f.room
	})
	f.longSize = 0
	for i := range f.long {
		f.long[i].cut(f.level)
		f.longSize += len(f.long[i].json)
	}
}

// cut keeps the start of a string's text, or of the JSON of any other value.
func (c *longCell) cut(size int) {
	if len(c.json) <= size {
		return
	}
	switch {
	case !c.json.IsString():
		c.json, c.whole = rawjson.AppendString(nil, strings.ToValidUTF8(string(c.json[:size]), "")), len(c.json)
	case c.whole == 0:
		_, c.whole, _ = c.json.Start(math.MaxInt)
	}
	start, kept, _ := c.json.Start(size - len(fmt.Sprintf(cutMark, c.whole)))
	c.json = fmt.Appendf(start, cutMark, c.whole-kept)
}

func (f *fitter) cutColumns() (names []string) {
	cut := make([]bool, len(f.columns))
	for _, cell := range f.long {
		cut[cell.column] = cut[cell.column] || cell.whole > 0
	}
	for i, column := range f.columns {
		if cut[i] {
			names = append(names, column.Name)
		}
	}
	return names
}

// between joins the rows with commas, and puts them between two texts.
func (f *fitter) between(start, end []byte) []byte {
	text, done := append(make([]byte, 0, len(start)+len(f.plain)+f.longSize+len(end)), start...), 0
	for _, cell := range f.long {
		text, done = append(append(text, f.plain[done:cell.offset]...), cell.json...), cell.offset
	}
	return append(append(text, f.plain[done:]...), end...)
}
