package ingest

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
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
	// size counts the bytes of all its lines.
	size int
	// spaced is true under an empty row.
	spaced bool
	// looseQuote is true if a quote stands in a cell that does not start with one, as in 27".
	looseQuote bool
	// joinsRows is true if quotes join several lines, of which each has the delimiters of a whole row.
	joinsRows bool
	// unwrapped is true if a cell was written as ="007".
	unwrapped bool
}

// recordReader splits text into records. encoding/csv would not do: it has one quote, no escape, and ends no line at a lone CR.
type recordReader struct {
	dialect
	record
	dropped   lineSet
	lines     *bufio.Scanner
	unescaper *strings.Replacer
	// sampling is true while the layout is sought. Only then is looseQuote worth a search of each cell.
	sampling  bool
	firstLine string
	// delimiters is how many each line of the record has, once it has several, or -1 if they differ.
	delimiters int
}

func newRecordReader(text io.Reader, marks dialect, dropped lineSet) *recordReader {
	r := &recordReader{dialect: marks, dropped: dropped, lines: bufio.NewScanner(text)}
	r.lines.Buffer(make([]byte, bufferSize), maxRowSize+bufferSize)
	r.lines.Split(scanLine)
	quote := cmp.Or(r.quote, `"`)
	r.unescaper = strings.NewReplacer(r.escape+r.escape, r.escape, r.escape+quote, quote, r.escape+r.delimiter, r.delimiter)
	return r
}

// scanLine finds a line with its ending, which is LF, CRLF or CR.
func scanLine(data []byte, atEOF bool) (int, []byte, error) {
	// Searching in steps keeps a file that has only one of the two from being searched to its end for the other.
	const step = 256
	for start := 0; start < len(data); start += step {
		part := data[start:min(start+step, len(data))]
		end := min(uint(bytes.IndexByte(part, '\n')), uint(bytes.IndexByte(part, '\r'))) // -1 becomes the greatest.
		if end > step {
			continue
		}
		size := start + int(end) + 1
		if data[size-1] == '\r' && size == len(data) {
			break
		}
		if data[size-1] == '\r' && data[size] == '\n' {
			size++
		}
		return size, data[:size], nil
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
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

// read moves to the next record, which may be empty. After a *strayQuote it can go on with the next line.
func (r *recordReader) read() (*record, error) {
	r.record = record{span: r.span, cells: r.cells[:0]}
	rest, err := r.nextLine()
	r.first, r.firstLine = r.last, rest
	if err == nil {
		err = r.split(rest)
	}
	return &r.record, err
}

func (r *recordReader) split(rest string) (err error) {
	hasQuotes := r.quote != "" && strings.Contains(rest, r.quote)
	for more := true; more; {
		var text string
		rest = r.skipSpace(rest)
		quoted := hasQuotes && r.startsWithQuote(rest)
		if !quoted {
			text, rest, more = r.cut(rest, r.delimiter)
			r.looseQuote = r.looseQuote || r.sampling && hasQuotes && strings.Contains(text, r.quote)
		} else if text, rest, err = r.cutQuoted(rest[len(r.quote):]); err != nil {
			return err
		} else if rest, more = strings.CutPrefix(r.skipSpace(rest), r.delimiter); !more && rest != "" {
			return &strayQuote{r.span, r.delimiter}
		}
		if r.cells = append(r.cells, r.cell(text, quoted)); len(r.cells) > maxRowCells {
			return r.tooLarge()
		}
	}
	r.joinsRows = r.last > r.first && r.delimiters == len(r.cells)-1
	return nil
}

func (r *recordReader) cell(text string, quoted bool) cell {
	made := textOf(untypedCell, text, quoted)
	// A formula that is only a string is how a program keeps a spreadsheet from reading 007 as 7.
	if inner, ok := strings.CutPrefix(made.text, `="`); ok && inner != "" && strings.IndexByte(inner, '"') == len(inner)-1 {
		r.unwrapped = true
		return textOf(textCell, inner[:len(inner)-1], true)
	}
	return made
}

// startsWithQuote looks at the first byte first, which saves a call for nearly every cell.
func (r *recordReader) startsWithQuote(text string) bool {
	return text != "" && text[0] == r.quote[0] && strings.HasPrefix(text, r.quote)
}

func (r *recordReader) skipSpace(text string) string {
	if text != "" && text[0] > ' ' && text[0] <= '~' {
		return text
	}
	return strings.TrimLeftFunc(text, func(c rune) bool { return unicode.IsSpace(c) && string(c) != r.delimiter })
}

// cut is strings.Cut that heeds the escape.
func (r *recordReader) cut(text, mark string) (before, after string, found bool) {
	if r.escape == "" && len(mark) == 1 { // Nearly every cell comes this way, which saves two calls.
		if i := strings.IndexByte(text, mark[0]); i >= 0 {
			return text[:i], text[i+1:], true
		}
		return text, "", false
	}
	if r.escape == "" {
		return strings.Cut(text, mark)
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
	for {
		part, after, closed := r.cut(rest, r.quote)
		switch {
		case r.startsWithQuote(after):
			joined.WriteString(part)
			joined.WriteString(r.quote)
			rest = after[len(r.quote):]
		case closed && joined.Len() == 0:
			return part, after, nil
		case closed:
			return joined.String() + part, after, nil
		default:
			joined.WriteString(part)
			if rest, err = r.continueRecord(); err != nil {
				return "", "", err
			}
		}
	}
}

// continueRecord reads another line of a quoted cell.
func (r *recordReader) continueRecord() (string, error) {
	if r.last == r.first {
		r.delimiters = strings.Count(r.firstLine, r.delimiter)
	}
	line, err := r.nextLine()
	if errors.Is(err, io.EOF) {
		return "", &strayQuote{r.span, r.delimiter}
	}
	if strings.TrimSpace(line) != "" && strings.Count(line, r.delimiter) != r.delimiters {
		r.delimiters = -1
	}
	return line, err
}

// strayQuote is the error for a quoted cell that does not end where a cell must.
type strayQuote struct {
	span
	delimiter string
}

func (s *strayQuote) Error() string { return s.Unwrap().Error() }

func (s *strayQuote) Unwrap() error {
	return fault.New("line %d has a stray or unclosed quote, when split at %q", s.first, s.delimiter).
		WithHint(`Set options.escape to "\\" if the file writes a quote as \", or options.quote to "none" if quotes are only text. `+
			`If the line is no row, add "%d" to options.drop_lines. Otherwise options.delimiter may be wrong.`, s.first)
}

func (r *recordReader) tooLarge() error {
	return fault.New("the row that reaches line %d is over the limit of %d MiB or %d cells", r.last, maxRowSize>>20, maxRowCells).
		WithHint("If a quote is left open, set options.quote or options.escape.")
}
