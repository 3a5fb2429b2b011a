package ingest

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"mcp_endpoint/gosrc/fault"
)

// maxRowCells keeps a row of nothing but delimiters from costing many times its size.
const maxRowCells = 32 << 10

// dialect is how a file marks its cells. Each mark is one character, and an empty quote or escape means that there is none.
type dialect struct{ delimiter, quote, escape string }

// record is one row as the file has it.
type record struct {
	span
	cells []cell
	// size counts the bytes of all its lines, and values its cells that are not empty.
	size, values int
	// joinsRows is true if quotes join several lines, of which each has the delimiters of a whole row.
	joinsRows bool
	// unwrapped is true if a cell was written as ="007".
	unwrapped bool
}

func (r record) clone() record {
	r.cells = slices.Clone(r.cells)
	return r
}

// recordReader splits text into records. encoding/csv would not do: it has one quote, no escape, and ends no line at a lone CR.
type recordReader struct {
	dialect
	record
	dropped   lineSet
	lines     *bufio.Scanner
	unescaper *strings.Replacer
	// moreLines counts the record's lines after its first, but for blank ones, and delimiters those that they hold.
	moreLines, delimiters int
}

func (l *layout) openCSV(delimiter string) *recordReader {
	r := &recordReader{dialect: dialect{delimiter, l.quote, l.escape}, dropped: l.dropped, lines: bufio.NewScanner(openText(l.File))}
	r.lines.Buffer(make([]byte, bufferSize), maxRowSize+bufferSize)
	r.lines.Split(scanLine)
	quote := cmp.Or(r.quote, `"`)
	r.unescaper = strings.NewReplacer(r.escape+r.escape, r.escape, r.escape+quote, quote, r.escape+r.delimiter, r.delimiter)
	return r
}

// scanLine finds a line with its ending: LF, CRLF, CR, or the CRCRLF that Python's csv module often writes on Windows.
func scanLine(data []byte, atEOF bool) (int, []byte, error) {
	end := slices.IndexFunc(data, func(b byte) bool { return b <= '\r' && (b == '\n' || b == '\r') })
	size := end + 1
	switch {
	case end < 0 && atEOF && len(data) > 0:
		size = len(data)
	case end < 0 || data[end] == '\r' && end+2 >= len(data) && !atEOF:
		return 0, nil, nil
	case bytes.HasPrefix(data[end:], []byte("\r\n")), bytes.HasPrefix(data[end:], []byte("\r\r\n")):
		size += bytes.IndexByte(data[end:], '\n')
	}
	return size, data[:size], nil
}

func (r *recordReader) nextLine() (string, error) {
	kept := r.dropped.skip(r.last + 1)
	for r.last++; r.last < kept && r.lines.Scan(); {
		r.last++
	}
	scanned := r.lines.Scan()
	line, err := r.lines.Text(), r.lines.Err()
	switch r.size += len(line); {
	case errors.Is(err, bufio.ErrTooLong) || r.size > maxRowSize+bufferSize:
		return "", r.tooLarge()
	case scanned && (err == nil || strings.HasSuffix(line, "\n") || strings.HasSuffix(line, "\r")):
		return line, nil
	case errors.Is(err, errNotText):
		return "", fmt.Errorf("line %d %w", r.last, err)
	}
	return "", cmp.Or(err, io.EOF)
}

// read moves to the next record, which may be empty. After errStrayQuote it can go on with the next line.
func (r *recordReader) read() (*record, error) {
	r.record, r.moreLines, r.delimiters = record{span: r.span, cells: r.cells[:0]}, 0, 0
	line, err := r.nextLine()
	r.first = r.last
	if err == nil {
		err = r.split(line)
	}
	r.joinsRows = r.moreLines > 0 && strings.Count(line, r.delimiter) == len(r.cells)-1 && r.delimiters == r.moreLines*(len(r.cells)-1)
	return &r.record, err
}

func (r *recordReader) split(rest string) (err error) {
	for more := true; more; {
		var text string
		rest = r.skipSpace(rest)
		quoted := r.startsWithQuote(rest)
		if !quoted {
			text, rest, more = r.cut(rest, r.delimiter)
		} else if text, rest, err = r.cutQuoted(rest[len(r.quote):]); err != nil {
			return err
		} else if rest, more = strings.CutPrefix(r.skipSpace(rest), r.delimiter); !more && rest != "" {
			return strayQuote(r.first, r.delimiter)
		}
		made := textOf(untypedCell, text, quoted)
		// A formula that is only a string is how a program keeps a spreadsheet from reading 007 as 7.
		if inner, ok := strings.CutPrefix(made.text, `="`); ok && inner != "" && strings.IndexByte(inner, '"') == len(inner)-1 {
			made, r.unwrapped = textOf(textCell, inner[:len(inner)-1], true), true
		}
		r.cells, r.values = append(r.cells, made), r.values+min(len(made.text), 1)
		if len(r.cells) > maxRowCells {
			return r.tooLarge()
		}
	}
	return nil
}

// startsWithQuote looks at the first byte first, which saves a call for nearly every cell.
func (r *recordReader) startsWithQuote(text string) bool {
	return text != "" && r.quote != "" && text[0] == r.quote[0] && strings.HasPrefix(text, r.quote)
}

func (r *recordReader) skipSpace(text string) string {
	if text != "" && text[0] > ' ' && text[0] <= '~' {
		return text
	}
	return strings.TrimLeftFunc(text, func(c rune) bool { return unicode.IsSpace(c) && string(c) != r.delimiter })
}

// cut is strings.Cut that heeds the escape.
func (r *recordReader) cut(text, mark string) (before, after string, found bool) {
	if r.escape == "" && len(mark) == 1 { // Nearly every cell comes this way.
		if i := strings.IndexByte(text, mark[0]); i >= 0 {
			return text[:i], text[i+1:], true
		}
		return text, "", false
	}
	for i := 0; i < len(text); i++ {
		if strings.HasPrefix(text[i:], mark) {
			return r.unescaper.Replace(text[:i]), text[i+len(mark):], true
		}
		if strings.HasPrefix(text[i:], r.escape) {
			i += len(r.escape)
		}
	}
	return r.unescaper.Replace(text), "", false
}

// cutQuoted reads a cell from after its opening quote to after its closing one, over as many lines as that takes.
func (r *recordReader) cutQuoted(rest string) (text, after string, err error) {
	var joined strings.Builder
	for err == nil {
		part, after, closed := r.cut(rest, r.quote)
		if closed && !r.startsWithQuote(after) {
			return joined.String() + part, after, nil
		}
		joined.WriteString(part)
		if closed {
			joined.WriteString(r.quote)
			rest = after[len(r.quote):]
			continue
		}
		rest, err = r.nextLine()
		if strings.TrimSpace(rest) != "" {
			r.moreLines, r.delimiters = r.moreLines+1, r.delimiters+strings.Count(rest, r.delimiter)
		}
	}
	if errors.Is(err, io.EOF) {
		err = strayQuote(r.first, r.delimiter)
	}
	return "", "", err
}

var errStrayQuote = errors.New("has a stray or unclosed quote")

func strayQuote(line int, delimiter string) error {
	return fault.New("line %d %w, when split at %q", line, errStrayQuote, delimiter).
		WithHint(`Set options.escape to "\\" if the file writes a quote as \", or options.quote to "none" if quotes are only text. `+
			`If the line is no row, add "%d" to options.drop_lines. Otherwise options.delimiter may be wrong.`, line)
}

func (r *recordReader) tooLarge() error {
	return fault.New("the row that reaches line %d is over the limit of %d MiB or %d cells", r.last, maxRowSize>>20, maxRowCells).
		WithHint("If a quote is left open, set options.quote or options.escape.")
}
