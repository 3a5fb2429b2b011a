package ingest

import (
	"errors"
	"fmt"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/rawjson"
)

// maxKeysSize bounds the keys that are remembered as headers.
const maxKeysSize = 1 << 20

// jsonReader makes a row of each record of a JSON file.
type jsonReader struct {
	*jsonRecords
	// features is true for GeoJSON, and bare for an array whose elements are not objects, which is one column.
	features, bare bool

	keys     []string
	keysSize int
	columns  map[jsonKey]int
	// lastSeen holds, for each column, the count at which its key last appeared.
	lastSeen []int
	row      []cell
}

// jsonKey keeps a feature's own members, such as id, apart from its properties of the same name.
type jsonKey struct {
	name      string
	ofFeature bool
}

func newJSONReader(file *File) (*jsonReader, error) {
	records, err := newJSONRecords(file)
	return &jsonReader{jsonRecords: records, features: file.Format == GeoJSON, columns: map[jsonKey]int{}}, err
}

func (r *jsonReader) headers() []string { return r.keys }

func (r *jsonReader) next() ([]cell, error) {
	record, err := r.read()
	if err != nil {
		return nil, err
	}
	clear(r.row)
	if r.count == 1 {
		r.bare = r.inArray && !r.features && !record.IsObject() && !record.IsNull()
	}
	switch {
	case r.bare:
		err = r.set(jsonKey{name: "value"}, record)
	case !record.IsObject() && r.count == 1 && !r.inArray:
		err = fault.New("the file starts with neither an object nor an array").WithHint(ifCSV)
	case !record.IsObject():
		err = fmt.Errorf("%s is not an object: expected an array of objects, or one object on each line", r.place())
	case r.features:
		err = r.setFeature(record)
	default:
		err = r.setMembers(record)
	}
	return r.row, err
}

func (r *jsonReader) setMembers(object rawjson.Value) error {
	for name, value := range object.Members() {
		if err := r.set(jsonKey{name: name}, value); err != nil {
			return err
		}
	}
	return nil
}

// setFeature puts a feature's properties first, then its geometry and any other members.
func (r *jsonReader) setFeature(feature rawjson.Value) error {
	for name, value := range feature.Members() {
		if name == "properties" {
			if err := r.setMembers(value); err != nil {
				return err
			}
		}
	}
	for name, value := range feature.Members() {
		if name == "properties" && (value.IsObject() || value.IsNull()) || name == "type" && value.String() == "Feature" {
			continue
		}
		if err := r.set(jsonKey{name, true}, value); err != nil {
			return err
		}
	}
	return nil
}

func (r *jsonReader) set(key jsonKey, value rawjson.Value) error {
	column, err := r.column(key)
	if err == nil {
		r.row[column], err = jsonCell(value)
	}
	if err != nil {
		return fmt.Errorf("%s, key %.100q: %w", r.place(), key.name, err)
	}
	return nil
}

func (r *jsonReader) column(key jsonKey) (int, error) {
	column, known := r.columns[key]
	if !known {
		if r.keysSize += len(key.name); r.keysSize > maxKeysSize {
			return 0, fmt.Errorf("the keys take more than %d MiB", maxKeysSize>>20)
		}
		if column = len(r.keys); column == maxColumns {
			return 0, errTooManyColumns
		}
		r.columns[key], r.keys, r.lastSeen, r.row = column, append(r.keys, key.name), append(r.lastSeen, 0), append(r.row, cell{})
	}
	if r.lastSeen[column] == r.count {
		return 0, errors.New("the object has it twice")
	}
	r.lastSeen[column] = r.count
	return column, nil
}

func (r *jsonReader) inspect([]cell, []*textColumn) {}

func (r *jsonReader) review(columns []*textColumn) (notes []string) {
	geometry, hasGeometry := r.columns[jsonKey{"geometry", true}]
	for _, c := range columns {
		if hasGeometry && c.index == geometry && c.values == 0 && c.chosen.SQL == "" {
			c.Type = "jsonb" // No cell shows it.
		}
	}
	if len(r.leftOut) > 0 {
		notes = append(notes, fmt.Sprintf("Only the rows at %.100q were read. Keys that were left out include %.100q.", r.rowsAt, r.leftOut))
	}
	if r.count == 1 && r.rowsAt == "" && !r.startsWithArray {
		if hint := hintAtRows(r.record); hint != "" {
			notes = append(notes, "The file is one object, so it is one row. "+hint)
		}
	}
	return notes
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
		return cell{kind: stringCell, text: text}, nil
	case value.IsNumber():
		return cell{kind: numberCell, text: text}, nil
	case value.IsArray() || value.IsObject():
		return cell{kind: nestedCell, text: text}, nil
	}
	return cell{kind: booleanCell, text: text}, nil
}
