package ingest

import (
	"archive/zip"
	"bufio"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"strconv"
	"strings"

	"mcp_endpoint/gosrc/fault"
)

const (
	// maxListSize bounds each part of a workbook that is held in memory, and maxDirectorySize the list of its parts.
	maxListSize      = 32 << 20
	maxDirectorySize = 4 << 20

	saveAsXLSX = "Open it in a spreadsheet program, and save it as .xlsx without a password."
	// compoundFile starts both an .xls file and an encrypted workbook.
	compoundFile = "\xd0\xcf\x11\xe0"
)

var (
	errNotWorkbook = fault.New("the file is not an .xlsx workbook, or is cut short").WithHint(saveAsXLSX + " If it is text, set 'format' to csv.")
	errPartSize    = fmt.Errorf("a row or a tag is over the limit of %d MiB", maxRowSize>>20)

	// escapedUnit is how a workbook writes a character that XML lacks.
	escapedUnit = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)
)

// archive holds a workbook's parts by their names in lower case.
type archive map[string]*zip.File

// rationed is a file of which only so many more bytes may be read.
type rationed struct {
	io.ReaderAt
	left int64
}

func (r *rationed) ReadAt(p []byte, offset int64) (int, error) {
	if r.left -= int64(len(p)); r.left < 0 {
		return 0, errors.New("the workbook has too many parts")
	}
	return r.ReaderAt.ReadAt(p, offset)
}

// openArchive goes by the sizes that the parts declare, to which archive/zip holds them.
func openArchive(file *File) (archive, error) {
	var magic [len(compoundFile)]byte
	_, _ = file.Data.ReadAt(magic[:], 0) // An error comes again with the next read.
	if string(magic[:]) == compoundFile {
		return nil, fault.New("the workbook is in the old .xls format, or is encrypted").WithHint(saveAsXLSX)
	}
	data := &rationed{file.Data, maxDirectorySize}
	packed, err := zip.NewReader(data, file.Size)
	if errors.Is(err, zip.ErrFormat) {
		return nil, errNotWorkbook
	} else if err != nil {
		return nil, err
	}
	data.left = 1 << 62
	parts, room := archive{}, uint64(file.MaxBytes)
	for _, part := range packed.File {
		if part.UncompressedSize64 > room {
			return nil, fault.New("once unpacked, %w", TooLarge(file.MaxBytes))
		}
		room -= part.UncompressedSize64
		parts[partName("", part.Name)] = part
	}
	return parts, nil
}

// partName resolves a link from a part in a folder.
func partName(folder, target string) string {
	if target = strings.ReplaceAll(target, `\`, "/"); !path.IsAbs(target) {
		target = path.Join("/", folder, target)
	}
	return strings.ToLower(target)
}

// scan shows each tag of a small part to visit. A missing part has none.
func (a archive) scan(name string, visit func(*part)) error {
	if a[name] == nil {
		return nil
	}
	if a[name].UncompressedSize64 > maxListSize {
		return fmt.Errorf("the workbook's part %.100q is over the limit of %d MiB", name, maxListSize>>20)
	}
	tags := a.open(name)
	for tags.next(0) {
		visit(tags)
	}
	return tags.failure()
}

// part walks through the tags of one XML file in a workbook. It stops at the first error.
type part struct {
	xml.StartElement
	name    string
	decoder *xml.Decoder
	// limit is renewed for each token, since the decoder holds a token whole.
	limit io.LimitedReader
	depth int
	// chars gathers the characters since it was last emptied, but only those in v and t, which hold values.
	chars  []byte
	gather bool
	err    error
}

func (a archive) open(name string) *part {
	p := &part{name: name, err: errors.New("it is missing")}
	if a[name] != nil {
		p.limit.R, p.err = a[name].Open()
		p.decoder = xml.NewDecoder(bufio.NewReaderSize(&p.limit, bufferSize))
	}
	return p
}

// next moves to the next opening tag. It stops when the element at the given depth closes, or for 0 at the end.
func (p *part) next(within int) bool {
	for p.err == nil {
		var token xml.Token
		p.limit.N = maxRowSize + bufferSize
		if token, p.err = p.decoder.RawToken(); p.limit.N == 0 || len(p.chars) > maxRowSize {
			p.err = errPartSize
		}
		switch token := token.(type) {
		case xml.StartElement:
			p.StartElement, p.depth, p.gather = token, p.depth+1, token.Name.Local == "v" || token.Name.Local == "t"
			return p.err == nil
		case xml.EndElement:
			if p.depth, p.gather = p.depth-1, false; p.depth < within {
				return false
			}
		case xml.CharData:
			if p.gather {
				p.chars = append(p.chars, token...)
			}
		}
	}
	return false
}

// failure is nil if the part was read to its proper end, or is still being read.
func (p *part) failure() error {
	if errors.Is(p.err, io.EOF) && p.depth != 0 {
		p.err = io.ErrUnexpectedEOF
	}
	if p.err == nil || errors.Is(p.err, io.EOF) {
		return nil
	}
	return fault.New("cannot read the workbook's part %.100q: %w", p.name, p.err).WithHint(saveAsXLSX)
}

func (p *part) attr(name string) string {
	for _, attr := range p.Attr {
		if attr.Name.Local == name {
			return attr.Value
		}
	}
	return ""
}

func (p *part) isSet(name string) bool { return p.attr(name) == "1" || p.attr(name) == "true" }

// content reads the current cell or shared string to its end, and tells whether it has a formula and a value.
func (p *part) content() (text string, formula, stored bool) {
	p.chars = p.chars[:0]
	for depth := p.depth; p.next(depth); {
		formula, stored = formula || p.Name.Local == "f", stored || p.gather
		switch p.Name.Local {
		case "is": // Some programs put another value before an inline string.
			p.chars = p.chars[:0]
		case "rPh": // How to pronounce the text is no part of it.
			for depth := p.depth; p.next(depth); {
				p.gather = false
			}
		}
	}
	if text = string(p.chars); strings.Contains(text, "_x") {
		text = escapedUnit.ReplaceAllStringFunc(text, func(unit string) string {
			code, _ := strconv.ParseUint(unit[2:6], 16, 16)
			return string(rune(code))
		})
	}
	return text, formula, stored
}
