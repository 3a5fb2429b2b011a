package ingest

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"mcp_endpoint/gosrc/fault"
)

const bufferSize = 64 << 10

var (
	errNotText = fault.New("has a NUL, or bytes that are not text in this encoding").
			WithHint("Name the file's encoding in options.encoding, such as windows-1252, macintosh or utf-16le.")
	errSkipsAll = errors.New("options.skip_rows skips the whole file")
)

// openText gives a file as UTF-8. It gives all the text before a fault, so that its caller knows the line.
func openText(file *File) io.Reader {
	decoder, unknown := decoderFor(file.Encoding)
	content, err := unpack(file)
	if err := cmp.Or(unknown, err); err != nil {
		return &textReader{err: err}
	}
	return &textReader{source: transform.NewReader(http.MaxBytesReader(nil, content, file.MaxBytes), decoder)}
}

func decoderFor(name string) (transform.Transformer, error) {
	named, err := htmlindex.Get(cmp.Or(name, "utf-8"))
	if err != nil {
		return nil, fmt.Errorf("options.encoding: %.40q is unknown; use a name such as windows-1252, utf-16le or shift_jis", name)
	}
	if named == unicode.UTF8 {
		named = encoding.Nop // Its decoder would replace invalid bytes, which must be an error.
	}
	return transform.Chain(unicode.BOMOverride(named.NewDecoder()), validator{}), nil
}

// validator is encoding.UTF8Validator, which goes byte by byte, behind a much faster check of each whole block.
type validator struct{ transform.NopResetter }

func (validator) Transform(dst, src []byte, atEOF bool) (int, int, error) {
	if len(dst) >= len(src) && utf8.Valid(src) {
		return copy(dst, src), len(src), nil
	}
	return encoding.UTF8Validator.Transform(dst, src, atEOF)
}

func unpack(file *File) (io.ReadCloser, error) {
	content := io.NewSectionReader(file.Data, 0, file.Size)
	var magic [4]byte
	_, _ = content.ReadAt(magic[:], 0) // An error comes again with the next read.
	switch {
	case string(magic[:]) == "PK\x03\x04":
		return nil, errors.New("the file is a zip archive or a workbook; unpack it, or set 'format' to xlsx")
	case string(magic[:2]) != "\x1f\x8b":
		return io.NopCloser(content), nil
	}
	unpacked, err := gzip.NewReader(content)
	if err != nil {
		return nil, fmt.Errorf("cannot unpack the file: %w", err)
	}
	return unpacked, nil
}

// textReader refuses NUL, which Postgres cannot store, and puts the libraries' errors into the user's terms.
type textReader struct {
	source io.Reader
	err    error
}

// Read fills p, since a bufio.Scanner searches a long line from its start after every read.
func (r *textReader) Read(p []byte) (n int, _ error) {
	for n < len(p) && r.err == nil {
		var more int
		more, r.err = r.source.Read(p[n:])
		n += more
	}
	if nul := bytes.IndexByte(p[:n], 0); nul >= 0 {
		n, r.err = nul, errNotText
	}
	if capped, ok := errors.AsType[*http.MaxBytesError](r.err); ok {
		r.err = TooLarge(capped.Limit)
	} else if errors.Is(r.err, encoding.ErrInvalidUTF8) {
		r.err = errNotText
	} else if errors.Is(r.err, io.ErrUnexpectedEOF) {
		r.err = errors.New("the compressed file is cut short")
	}
	return n, r.err
}
