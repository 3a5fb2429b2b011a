package tools

import (
	"fmt"
	"slices"
	"sort"
	"unicode/utf8"

	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/rawjson"
)

const (
	// shortCell is the size as JSON up to which a cell is never cut, and so the least that is left of one that is.
	shortCell = 100
	cutMark   = `…[+%d bytes]"`
)

// fitter gathers rows that must fit in a number of bytes. It cuts the longest cells first, all to the same size,
// and refuses a row only when that would take a cell below shortCell.
type fitter struct {
	columns []pg.Column
	room    int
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
	// json is the value or, once bytes are omitted, its start as a string with the mark.
	json    []byte
	omitted int
}

func newFitter(columns []pg.Column, room int) *fitter {
	return &fitter{columns: columns, room: room, level: max(room, shortCell)}
}

// add takes a row, unless it cannot be made to fit.
func (f *fitter) add(row rawjson.Value) bool {
	if len(f.ends) > 0 {
		f.plain = append(f.plain, ',')
	}
	f.plain = append(f.plain, '[')
	column := 0
	for cell := range row.Elements() {
		if column > 0 {
			f.plain = append(f.plain, ',')
		}
		if len(cell) <= shortCell || cell.IsNumber() || f.columns[column].Codec.Name == "numeric" {
			f.plain = append(f.plain, cell...)
		} else {
			f.keep(longCell{offset: len(f.plain), column: column, json: cell})
		}
		column++
	}
	f.plain = append(f.plain, ']')
	if f.ends = append(f.ends, len(f.plain)); f.leastSize() > f.room {
		f.dropRow()
		return false
	}
	return true
}

func (f *fitter) keep(cell longCell) {
	cell.cut(f.level)
	cell.json = slices.Clone(cell.json)
	f.long = append(f.long, cell)
	// More rows can only lower the level, so cutting now loses nothing, and bounds the memory.
	if f.longSize += len(cell.json); f.longSize > 2*max(f.room, len(f.long)*shortCell) {
		f.cutToFit()
	}
}

func (f *fitter) leastSize() int { return len(f.plain) + len(f.long)*shortCell }

func (f *fitter) size() int { return len(f.plain) + f.longSize }

func (f *fitter) dropRow() {
	end := 0
	if f.ends = f.ends[:len(f.ends)-1]; len(f.ends) > 0 {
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
	value := c.json
	if c.omitted > 0 {
		value = append(value[:len(value)-len(fmt.Sprintf(cutMark, c.omitted))], '"')
	}
	text := rawjson.Value(value).String()
	room, kept := size-len(`"`)-len(fmt.Sprintf(cutMark, c.omitted+len(text))), 0
	for kept < len(text)-1 {
		_, width := utf8.DecodeRuneInString(text[kept:])
		if room -= rawjson.EscapedLen(text[kept : kept+width]); room < 0 || kept+width == len(text) {
			break
		}
		kept += width
	}
	c.omitted += len(text) - kept
	start := rawjson.AppendString(nil, text[:kept])
	c.json = fmt.Appendf(start[:len(start)-1], cutMark, c.omitted)
}

func (f *fitter) cutColumns() (names []string) {
	cut := make([]bool, len(f.columns))
	for _, cell := range f.long {
		cut[cell.column] = cut[cell.column] || cell.omitted > 0
	}
	for i, column := range f.columns {
		if cut[i] {
			names = append(names, column.Name)
		}
	}
	return names
}

// text is the rows as one JSON array.
func (f *fitter) text() []byte {
	rows, done := append(make([]byte, 0, f.size()+len("[]")), '['), 0
	for _, cell := range f.long {
		rows, done = append(append(rows, f.plain[done:cell.offset]...), cell.json...), cell.offset
	}
	return append(append(rows, f.plain[done:]...), ']')
}
