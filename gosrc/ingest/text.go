package ingest

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	bufferSize = 64 << 10
	// maxRowDelimiters keeps a row of nothing but delimiters from costing many times its size.
	maxRowDelimiters = 256 << 10
)

// textReader gives a file as valid UTF-8, within the limits on a file and on a row.
type textReader struct {
	source io.Reader
	// replaces is true for a decoder that writes U+FFFD in place of invalid bytes.
	replaces bool
	format   Format
	// line is the line that reading has reached, ahead of any buffer.
	line                   int
	delimiter              []byte
	rowSize, rowDelimiters int
}

func newTextReader(ctx context.Context, file *File) (*textReader, error) {
	named, err := htmlindex.Get(cmp.Or(file.Encoding, "utf-8"))
	if err != nil {
		return nil, fmt.Errorf("options.encoding: %.40q is unknown; use a name such as windows-1252, utf-16le or shift_jis", file.Encoding)
	}
	content := bufio.NewReaderSize(&cappedReader{ctx, io.NewSectionReader(file.Data, 0, file.Size), file.MaxBytes, 0}, bufferSize)
	if startsWith(content, "\x1f\x8b") {
		unzipped, err := gzip.NewReader(content)
		if err != nil {
			return nil, fmt.Errorf("cannot unpack the file: %w", err)
		}
		content = bufio.NewReaderSize(&cappedReader{ctx, unzipped, file.MaxBytes, 0}, bufferSize)
	}
	if startsWith(content, "PK\x03\x04") {
		return nil, errors.New("the file is a zip archive or a workbook; unpack it, or save it as CSV")
	}
	decoder := transform.Transformer(named.NewDecoder())
	if named == unicode.UTF8 {
		decoder = transform.Nop
	}
	return &textReader{
		source:   transform.NewReader(content, transform.Chain(unicode.BOMOverride(decoder), new(lineEnds), encoding.UTF8Validator)),
		replaces: named != unicode.UTF8 || startsWith(content, "\xff\xfe") || startsWith(content, "\xfe\xff"),
		format:   file.Format,
		line:     1,
	}, nil
}

func startsWith(content *bufio.Reader, prefix string) bool {
	start, _ := content.Peek(len(prefix)) // An error comes again with the next read.
	return string(start) == prefix
}

func (r *textReader) Read(p []byte) (int, error) {
	n, err := r.source.Read(p[:min(len(p), bufferSize)])
	bad := bytes.IndexByte(p[:n], 0)
	if bad < 0 && r.replaces {
		bad = bytes.Index(p[:n], []byte("\uFFFD"))
	}
	if bad >= 0 {
		n, err = bad, encoding.ErrInvalidUTF8
	}
	r.line += bytes.Count(p[:n], []byte("\n"))
	if r.rowSize += n; r.delimiter != nil {
		r.rowDelimiters += bytes.Count(p[:n], r.delimiter)
	}
	switch {
	case errors.Is(err, encoding.ErrInvalidUTF8):
		err = fmt.Errorf("line %d has a NUL, or bytes that are not text in this encoding\n"+
			"HINT: Name the file's encoding in options.encoding, such as windows-1252 or utf-16le.", r.line)
	case r.rowSize > maxRowSize+bufferSize && r.format == JSON:
		err = fmt.Errorf("the object that reaches line %d is over the limit of %d MiB for a row\n"+
			"HINT: The rows must be the file's outermost array, or one object on each line.", r.line, maxRowSize>>20)
	case r.rowSize > maxRowSize+bufferSize || r.rowDelimiters > maxRowDelimiters:
		err = fmt.Errorf("the row that reaches line %d is over the limit of %d MiB or %d delimiters; is a quote left open?",
			r.line, maxRowSize>>20, maxRowDelimiters)
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("the compressed file is cut short")
	}
	if err != nil && !errors.Is(err, io.EOF) {
		r.source = failedReader{err} // A buffer reports an error once and then reads on.
	}
	return n, err
}

// startRow renews the allowance for one row.
func (r *textReader) startRow() { r.rowSize, r.rowDelimiters = 0, 0 }

// lineEnds turns a lone carriage return outside quotes into a newline, as encoding/csv ends a line with nothing else.
type lineEnds struct{ quotes int }

func (l *lineEnds) Reset() { l.quotes = 0 }

func (l *lineEnds) Transform(dst, src []byte, atEOF bool) (_, _ int, err error) {
	n := copy(dst, src)
	if n < len(src) {
		err = transform.ErrShortDst
	} else if !atEOF && bytes.HasSuffix(src, []byte("\r")) {
		n, err = n-1, transform.ErrShortSrc
	}
	counted := 0
	for at := 0; ; {
		found := bytes.IndexByte(src[at:n], '\r')
		if found < 0 {
			break
		}
		if at += found + 1; at < len(src) && src[at] == '\n' {
			continue
		}
		if l.quotes, counted = l.quotes+bytes.Count(src[counted:at], []byte(`"`)), at; l.quotes%2 == 0 {
			dst[at-1] = '\n'
		}
	}
	l.quotes += bytes.Count(src[counted:n], []byte(`"`))
	return n, n, err
}

type failedReader struct{ err error }

func (f failedReader) Read([]byte) (int, error) { return 0, f.err }

// cappedReader fails past a number of bytes, and once its context has ended.
type cappedReader struct {
	ctx            context.Context
	source         io.Reader
	maxBytes, read int64
}

func (c *cappedReader) Read(p []byte) (int, error) {
	if c.ctx.Err() != nil {
		return 0, context.Cause(c.ctx)
	}
	n, err := c.source.Read(p)
	if c.read += int64(n); c.read > c.maxBytes {
		return 0, TooLarge(c.maxBytes)
	}
	return n, err
}
