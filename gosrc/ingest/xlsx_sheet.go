package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"mcp_endpoint/gosrc/fault"
)

// maxSheetRows is well past Excel's own limit, which some programs ignore.
const maxSheetRows = 1 << 24

// sheetReader gives each row of a sheet as the line of that number, also the empty ones that the file omits.
type sheetReader struct {
	record
	book   *workbook
	layout *layout
	tags   *part
	// ahead is the number of the row whose tag was read last.
	ahead int
	// unpacked counts the bytes of all cells, since a shared string can be used any number of times.
	unpacked int64
}

func newSheetReader(book *workbook, chosen sheet, found *layout) *sheetReader {
	return &sheetReader{book: book, layout: found, tags: book.open(chosen.part)}
}

func (r *sheetReader) read() (*record, error) {
	line := r.layout.dropped.skip(r.last + 1)
	r.record = record{span: span{line, line}, cells: r.cells[:0]}
	for r.ahead < line {
		if !r.tags.next(0) {
			r.first = r.ahead + 1
			return &r.record, cmp.Or(r.tags.failure(), io.EOF)
		}
		switch name := r.tags.Name.Local; {
		case name == "mergeCell":
			r.layout.note("The sheet has merged cells. The first cell of each has the value, and the others are null.")
		case (name == "row" || name == "col") && r.tags.isSet("hidden"):
			r.layout.note("The sheet has hidden rows or columns, which were read like the others.")
		}
		if r.tags.Name.Local == "row" {
			number, _ := strconv.Atoi(r.tags.attr("r"))
			if number = cmp.Or(number, r.ahead+1); number <= r.ahead || number > maxSheetRows {
				return &r.record, fault.New("the sheet is damaged: row %d follows row %d", number, r.ahead).WithHint(saveAsXLSX)
			}
			r.ahead = number
		}
	}
	if r.ahead > line {
		return &r.record, nil
	}
	return &r.record, r.readCells()
}

func (r *sheetReader) readCells() error {
	for depth, column := r.tags.depth, 0; r.tags.next(depth); {
		if r.tags.Name.Local != "c" {
			continue
		}
		column = cmp.Or(columnNumber(r.tags.attr("r")), column+1)
		value, err := r.readCell()
		r.size, r.unpacked = r.size+len(value.text), r.unpacked+int64(len(value.text))
		switch {
		case r.tags.err != nil || err == nil && value.kind == nullCell:
		case err != nil:
			return fault.New("line %d, column %d %w", r.first, column, err)
		case column <= len(r.cells):
			return fault.New("the sheet is damaged: the cells of line %d are out of order", r.first).WithHint(saveAsXLSX)
		case column > maxColumns:
			return fmt.Errorf("line %d: %w", r.first, errTooManyColumns)
		case r.size > maxRowSize:
			return fmt.Errorf("line %d: %w", r.first, errPartSize)
		case r.unpacked > r.book.maxBytes:
			return TooLarge(r.book.maxBytes)
		default:
			r.cells, r.values = append(append(r.cells, make([]cell, column-1-len(r.cells))...), value), r.values+1
		}
	}
	return r.tags.failure()
}

// columnNumber gives 28 for AB7, and 0 if there are no letters.
func columnNumber(reference string) (number int) {
	for _, letter := range strings.ToUpper(strings.TrimRight(reference, "0123456789")) {
		number = min(number*26+int(letter-'A'+1), maxColumns+1)
	}
	return number
}

func (r *sheetReader) readCell() (_ cell, err error) {
	kind := r.tags.attr("t")
	style, _ := strconv.ParseUint(cmp.Or(r.tags.attr("s"), "0"), 10, 31)
	text, formula, stored := r.tags.content()
	switch {
	case text == "" && formula && (kind != "str" || !stored):
		return cell{}, fault.New("has a formula whose value was never stored").WithHint("Open it in a spreadsheet program, and save it again.")
	case text == "":
		return cell{}, nil
	case kind == "b":
		return cell{kind: booleanCell, text: strconv.FormatBool(text == "1" || text == "true")}, nil
	case kind == "d":
		return textOf(untypedCell, text, false), nil
	case kind == "s":
		text, err = r.book.sharedString(text)
	case kind == "" || kind == "n":
		number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil || math.IsNaN(number-number) {
			break
		}
		switch {
		case int(style) >= len(r.book.formats) || r.book.formats[style] == 0:
		case r.book.formats[style] == padsWithZeros:
			r.layout.note("The sheet shows some numbers with leading zeros, which it does not store. lpad() puts them back.")
		case math.Abs(number) < maxSerial:
			return r.book.dateCell(number, r.book.formats[style]), nil
		}
		if !isBigint(text) { // 1.1 is stored as 1.1000000000000001.
			text = strconv.FormatFloat(number, 'f', -1, 64)
		}
		return cell{kind: numberCell, text: text}, nil
	}
	if strings.Contains(text, "\x00") {
		err = errors.New("holds a NUL, which Postgres cannot store")
	}
	return textOf(textCell, text, true), err
}
