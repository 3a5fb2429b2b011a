package ingest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

const (
	maxHintKeys  = 6
	maxHintPaths = 5
)

// hintAtRows suggests options.rows_at for an object, of which it may be given only the start. It is empty if nothing there looks like rows.
func hintAtRows(object []byte) string {
	finder := rowFinder{decoder: json.NewDecoder(bytes.NewReader(object))}
	finder.decoder.UseNumber()
	_ = finder.value(nil) // What was found before an error stands.
	if finder.paths == nil {
		return ""
	}
	hint := "For a row for each item of an array inside it, set options.rows_at to " + strings.Join(finder.paths, " or ")
	if finder.paths[0] == `"features"` {
		hint += ", or format to geojson"
	}
	return hint + "."
}

// rowFinder collects the paths to arrays of objects and to arrays of arrays.
type rowFinder struct {
	decoder *json.Decoder
	paths   []string
}

// value reads the value that the keys lead to.
func (f *rowFinder) value(keys []string) error {
	if len(keys) > maxHintKeys {
		return f.decoder.Decode(new(json.RawMessage))
	}
	token, err := f.decoder.Token()
	switch token {
	case json.Delim('{'):
		err = f.members(keys)
	case json.Delim('['):
		err = f.elements(keys)
	default:
		return err
	}
	if err == nil {
		_, err = f.decoder.Token()
	}
	return err
}

func (f *rowFinder) members(keys []string) error {
	for f.decoder.More() {
		key, err := f.decoder.Token()
		if err != nil {
			return err
		}
		if err := f.value(append(keys, fmt.Sprint(key))); err != nil {
			return err
		}
	}
	return nil
}

func (f *rowFinder) elements(keys []string) error {
	var element json.RawMessage
	for first := true; f.decoder.More(); first = false {
		if err := f.decoder.Decode(&element); err != nil {
			return err
		}
		if first && (element[0] == '{' || element[0] == '[') && len(f.paths) < maxHintPaths {
			f.paths = append(f.paths, fmt.Sprintf("%.100q", strings.Join(keys, ".")))
		}
	}
	return nil
}
