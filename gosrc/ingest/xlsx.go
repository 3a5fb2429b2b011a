package ingest

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/lists"
)

// workbook is what the sheets of an .xlsx file share.
//
// excelize's stream of rows would not do: it gives no cell's type, ends in silence at damaged XML, and holds the whole file in memory.
type workbook struct {
	archive
	maxBytes int64
	sheets   []sheet
	from1904 bool
	// formats has the kind of number that each style shows.
	formats []numberFormat
	// texts holds the shared strings end to end, and offsets where each starts, in eight bytes.
	texts, offsets Scratch
}

type sheet struct {
	name, part string
	hidden     bool
}

// findSheet opens a workbook, picks its sheet, and returns the first rows of that.
func (l *layout) findSheet() (*split, error) {
	book, err := openWorkbook(l.File)
	if err != nil {
		return nil, err
	}
	chosen, err := book.choose(l.Sheet)
	l.open = func() recordSource { return newSheetReader(book, chosen, l).read }
	return l.sample(l.open(), ""), err
}

func openWorkbook(file *File) (*workbook, error) {
	parts, err := openArchive(file)
	if err != nil {
		return nil, err
	}
	root, err := parts.links("/")
	main := root["officeDocument"]
	if err != nil || parts[main] == nil || path.Ext(main) != ".xml" {
		return nil, cmp.Or[error](err, errNotWorkbook)
	}
	links, err := parts.links(main)
	if err != nil {
		return nil, err
	}
	book := &workbook{archive: parts, maxBytes: file.MaxBytes}
	err = parts.scan(main, func(tag *part) {
		switch tag.Name.Local {
		case "workbookPr":
			book.from1904 = book.from1904 || tag.isSet("date1904")
		case "sheet":
			book.sheets = append(book.sheets, sheet{tag.attr("name"), links["#"+tag.attr("id")], strings.HasSuffix(tag.attr("state"), "idden")})
		}
	})
	return book, cmp.Or(err, book.readFormats(links["styles"]), book.spillStrings(links["sharedStrings"], file.Scratch))
}

// links gives the parts that a part refers to, by the last word of their type and by # and their id.
func (a archive) links(from string) (map[string]string, error) {
	folder, name := path.Split(from)
	links := map[string]string{}
	return links, a.scan(folder+"_rels/"+name+".rels", func(tag *part) {
		target := partName(folder, tag.attr("Target"))
		links[path.Base(tag.attr("Type"))], links["#"+tag.attr("Id")] = target, target
	})
}

// choose takes the named sheet, or the only visible one that holds a value.
func (w *workbook) choose(name string) (sheet, error) {
	fitting := slices.DeleteFunc(slices.Clone(w.sheets), func(s sheet) bool {
		return name != "" && !strings.EqualFold(s.name, name) || name == "" && (s.hidden || !w.holdsValue(s))
	})
	problem := "several sheets hold data"
	switch {
	case len(fitting) == 1:
		return fitting[0], nil
	case name != "":
		problem, fitting = fmt.Sprintf("the workbook has no sheet %.100q, only these", name), w.sheets
	case len(fitting) == 0:
		problem, fitting = "none of these sheets is visible and holds a value", w.sheets
	}
	names := lists.Map(fitting, func(s sheet) string { return fmt.Sprintf("%.100q", s.name) })
	return sheet{}, fault.New("%s: %s", problem, lists.JoinSome(names, 4*noteRoom)).WithHint("Set options.sheet to the name of one.")
}

// holdsValue is true for a damaged sheet too, so that no other is taken in its place.
func (w *workbook) holdsValue(s sheet) bool {
	for rows := newSheetReader(w, s, new(layout)); ; {
		if found, err := rows.read(); err != nil || found.values > 0 {
			return !errors.Is(err, io.EOF)
		}
	}
}

// spillStrings keeps the shared strings out of memory, as they may be most of the workbook.
func (w *workbook) spillStrings(name string, scratch func() (Scratch, error)) (err error) {
	if w.archive[name] == nil {
		return nil
	}
	if w.texts, err = scratch(); err != nil {
		return err
	}
	if w.offsets, err = scratch(); err != nil {
		return err
	}
	tags, texts, offsets := w.open(name), bufio.NewWriter(w.texts), bufio.NewWriter(w.offsets)
	for start, more := 0, true; more; { // The writers keep their errors for Flush.
		_, _ = offsets.Write(binary.LittleEndian.AppendUint64(offsets.AvailableBuffer(), uint64(start)))
		for more = tags.next(0); more && tags.Name.Local != "si"; {
			more = tags.next(0)
		}
		text, _, _ := tags.content()
		_, _ = texts.WriteString(text)
		start += len(text)
	}
	return cmp.Or(tags.failure(), texts.Flush(), offsets.Flush())
}

func (w *workbook) sharedString(number string) (string, error) {
	var ends [16]byte
	index, err := strconv.ParseUint(strings.TrimSpace(number), 10, 32)
	if err == nil && w.offsets != nil {
		_, err = w.offsets.ReadAt(ends[:], 8*int64(index))
	}
	if err != nil || w.offsets == nil {
		return "", errors.New("refers to a text that the workbook lacks")
	}
	start := binary.LittleEndian.Uint64(ends[:])
	text := make([]byte, binary.LittleEndian.Uint64(ends[8:])-start)
	_, err = w.texts.ReadAt(text, int64(start))
	return string(text), err
}
