package ingest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/rawjson"
)

const (
	// maxSkippedDepth bounds the decoder's stack, as encoding/json does for the values that it reads whole.
	maxSkippedDepth = 10_000
	maxLeftOut      = 10
)

var errRecordTooLarge = errors.New("the record is too large")

// jsonRecords streams the values that are a file's rows: those of an array, or one after another, or those at options.rows_at.
type jsonRecords struct {
	text    *meteredText
	decoder *json.Decoder
	record  json.RawMessage
	// count is the number of records read.
	count                    int
	startsWithArray, inArray bool

	rowsAt string
	// paths holds, for each object that reading is inside of, what remains of rowsAt.
	paths []string
	found bool
	// leftOut has the first keys that were passed on the way.
	leftOut []string
}

// meteredText counts lines, and fails once one record has taken more than a row may.
type meteredText struct {
	source           io.Reader
	line, recordSize int
}

func (m *meteredText) Read(p []byte) (int, error) {
	if m.recordSize > maxRowSize+bufferSize {
		return 0, errRecordTooLarge
	}
	n, err := m.source.Read(p[:min(len(p), bufferSize)])
	m.line, m.recordSize = m.line+bytes.Count(p[:n], []byte("\n")), m.recordSize+n
	if errors.Is(err, errNotText) {
		err = fmt.Errorf("line %d %w", m.line, err)
	}
	return n, err
}

func newJSONRecords(file *File) (_ *jsonRecords, err error) {
	lines := bufio.NewReaderSize(openText(file), bufferSize)
	r := &jsonRecords{text: &meteredText{source: lines, line: 1}, rowsAt: file.RowsAt}
	for file.SkipRows != nil && r.text.line <= *file.SkipRows {
		switch _, err := lines.ReadSlice('\n'); {
		case err == nil:
			r.text.line++
		case errors.Is(err, io.EOF):
			return nil, errSkipsAll
		case !errors.Is(err, bufio.ErrBufferFull):
			return nil, fmt.Errorf("line %d %w", r.text.line, err)
		}
	}
	r.decoder = json.NewDecoder(r.text)
	r.decoder.UseNumber()
	start, _ := lines.Peek(bufferSize) // An error comes again with the next read.
	if r.startsWithArray = bytes.HasPrefix(bytes.TrimSpace(start), []byte("[")); r.startsWithArray && r.rowsAt == "" {
		_, err = r.token()
		r.inArray = true
	} else if file.Format == GeoJSON && r.rowsAt == "" {
		r.rowsAt = "features"
	}
	return r, err
}

func (r *jsonRecords) place() string { return fmt.Sprintf("record %d", r.count) }

// read returns the next record, which is valid until the one after, or io.EOF.
func (r *jsonRecords) read() (rawjson.Value, error) {
	err := r.seek()
	if r.text.recordSize = 0; err == nil {
		err = r.decoder.Decode(&r.record)
	}
	if err != nil {
		return nil, r.explain(err)
	}
	r.count++
	return rawjson.Value(r.record), nil
}

// seek moves to where the next record starts.
func (r *jsonRecords) seek() (err error) {
	for err == nil {
		switch {
		case r.inArray && r.decoder.More(), !r.inArray && r.rowsAt == "" && !r.startsWithArray:
			return nil
		case r.inArray:
			_, err = r.token()
			r.inArray = err != nil
		case r.rowsAt == "":
			if _, err = r.token(); err == nil {
				err = errors.New("more follows the array: expected one array of objects, or one object on each line")
			}
		case len(r.paths) == 0:
			err = r.enter("", r.rowsAt)
		case r.decoder.More():
			err = r.nextMember()
		default:
			if _, err = r.token(); err == nil {
				r.paths = r.paths[:len(r.paths)-1]
			}
		}
	}
	return err
}

func (r *jsonRecords) token() (json.Token, error) {
	r.text.recordSize = 0
	return r.decoder.Token()
}

// nextMember goes into an object's next member if the path leads through it, and otherwise past it.
func (r *jsonRecords) nextMember() error {
	token, err := r.token()
	if err != nil {
		return err
	}
	key, _ := token.(string)
	path := r.paths[len(r.paths)-1]
	if key != path {
		rest, onPath := strings.CutPrefix(path, key+".")
		if !onPath {
			rest = ""
		}
		return r.enter(key, rest)
	}
	if token, err = r.token(); err == nil && token != json.Delim('[') {
		return fault.New("the value at %.100q is not an array", r.rowsAt).
			WithHint("In options.rows_at, join the keys that lead to the rows with dots.")
	}
	r.inArray, r.found = true, true
	return err
}

// enter goes into the next value if it is an object and there is a path to follow in it. Otherwise it skips the value, of any size.
func (r *jsonRecords) enter(key, path string) error {
	token, err := r.token()
	if token == json.Delim('{') && path != "" {
		r.paths = append(r.paths, path)
		return nil
	} else if err == nil && len(r.paths) == 0 {
		return fault.New("a value at the top of the file is not an object, so nothing in it is at %.100q", path).
			WithHint("Leave out options.rows_at.")
	}
	if key = fmt.Sprintf("%.*s", exampleSize, key); err == nil && token != "FeatureCollection" && len(r.leftOut) < maxLeftOut && !slices.Contains(r.leftOut, key) {
		r.leftOut = append(r.leftOut, key)
	}
	for depth := 0; err == nil; token, err = r.token() {
		switch token {
		case json.Delim('{'), json.Delim('['):
			depth++
		case json.Delim('}'), json.Delim(']'):
			depth--
		}
		if depth == 0 {
			return nil
		} else if depth > maxSkippedDepth {
			return fmt.Errorf("the JSON is nested deeper than %d levels", maxSkippedDepth)
		}
	}
	return err
}
