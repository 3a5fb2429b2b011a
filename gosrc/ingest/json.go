package ingest

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"mcp_endpoint/gosrc/rawjson"
)

// maxKeysSize bounds the keys that are remembered as headers.
const maxKeysSize = 1 << 20

// jsonReader reads an array of objects, or objects one after another.
type jsonReader struct {
	text    *textReader
	ahead   *bufio.Reader
	decoder *json.Decoder
	inArray bool
	object  json.RawMessage
	count   int

	keys     []string
	keysSize int
	columns  map[string]int
	// lastSeen holds, for each column, the count at which its key last appeared.
	lastSeen []int
	row      []cell
}

func newJSONReader(ctx context.Context, file *File) (*jsonReader, error) {
	text, err := newTextReader(ctx, file)
	if err != nil {
		return nil, err
	}
	r := &jsonReader{text: text, ahead: bufio.NewReaderSize(text, bufferSize), columns: map[string]int{}}
	if file.SkipRows != nil {
		if err := skipLines(r.ahead, text, *file.SkipRows); err != nil {
			return nil, err
		}
	}
	start, _ := r.ahead.Peek(bufferSize) // An error comes again with the next read.
	r.decoder, r.inArray = json.NewDecoder(r.ahead), bytes.HasPrefix(bytes.TrimSpace(start), []byte("["))
	if r.inArray {
		_, err = r.decoder.Token()
	}
	return r, err
}

func (r *jsonReader) headers() []string { return r.keys }

func (r *jsonReader) place() string { return fmt.Sprintf("record %d", r.count) }

func (r *jsonReader) next() ([]cell, error) {
	r.text.startRow()
	r.count++
	if r.inArray && !r.decoder.More() {
		return nil, r.endArray()
	}
	if err := r.decoder.Decode(&r.object); err != nil {
		return nil, r.explain(err)
	}
	object := rawjson.Value(r.object)
	if !object.IsObject() {
		return nil, fmt.Errorf("%s is not an object: expected an array of objects, or one object on each line", r.place())
	}
	clear(r.row)
	for key, value := range object.Members() {
		column, err := r.column(key)
		if err == nil {
			r.row[column], err = jsonCell(value)
		}
		if err != nil {
			return nil, fmt.Errorf("%s, key %.100q: %w", r.place(), key, err)
		}
	}
	return r.row, nil
}

// endArray returns io.EOF if the array closes and nothing follows it.
func (r *jsonReader) endArray() error {
	if _, err := r.decoder.Token(); err != nil {
		return r.explain(err)
	}
	r.inArray = false
	if _, err := r.decoder.Token(); err != nil {
		return r.explain(err)
	}
	return errors.New("more follows the array: expected one array of objects, or one object on each line")
}

func (r *jsonReader) explain(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) && r.inArray {
		return fmt.Errorf("the JSON is cut short at %s", r.place())
	}
	if _, malformed := errors.AsType[*json.SyntaxError](err); !malformed {
		return err
	}
	unparsed, _ := io.ReadAll(r.decoder.Buffered())
	unread, _ := r.ahead.Peek(r.ahead.Buffered())
	line := r.text.line - bytes.Count(bytes.TrimLeft(unparsed, ", \t\r\n"), []byte("\n")) - bytes.Count(unread, []byte("\n"))
	return fmt.Errorf("%s, from line %d, is not valid JSON: %w", r.place(), line, err)
}

func (r *jsonReader) column(key string) (int, error) {
	column, known := r.columns[key]
	if !known {
		if r.keysSize += len(key); r.keysSize > maxKeysSize {
			return 0, fmt.Errorf("the keys take more than %d MiB", maxKeysSize>>20)
		}
		if column = len(r.keys); column == maxColumns {
			return 0, errTooManyColumns
		}
		r.columns[key], r.keys, r.lastSeen, r.row = column, append(r.keys, key), append(r.lastSeen, 0), append(r.row, cell{})
	}
	if r.lastSeen[column] == r.count {
		return 0, errors.New("the object has it twice")
	}
	r.lastSeen[column] = r.count
	return column, nil
}

func jsonCell(value rawjson.Value) (cell, error) {
	text, err := value.Text()
	switch {
	case err != nil:
		return cell{}, fmt.Errorf("the value %w", err)
	case value.IsNull():
		return cell{}, nil
	case strings.IndexByte(text, 0) >= 0:
		return cell{}, errors.New(`the value holds \u0000, which Postgres cannot store`)
	case value.IsString():
		return cell{stringCell, text}, nil
	case value.IsNumber():
		return cell{numberCell, text}, nil
	case value.IsArray() || value.IsObject():
		return cell{nestedCell, text}, nil
	}
	return cell{booleanCell, text}, nil
}
