package pg

import (
	"errors"
	"fmt"

	"mcp_endpoint/gosrc/pgjson"
)

// hand gives one row to Layout.Take, in place of writing it.
func (w *rowWriter) hand(body []byte) (err error) {
	row := append(w.handed[:0], '[')
	w.values = splitRow(w.values[:0], body)
	for i, value := range w.values {
		switch row, err = w.columns[i].Codec.Append(append(row, w.prefixes[i]...), value, w.MaxBytes); {
		case errors.Is(err, pgjson.ErrTooLarge):
			w.Exceeded = ByteCap
			return nil
		case err != nil:
			return fmt.Errorf("column %q: %w", w.columns[i].Name, err)
		}
	}
	row = append(row, ']')
	if err := w.out.Reserve(cap(row) - cap(w.handed)); err != nil {
		return err
	}
	w.handed = row
	taken, err := w.Take(row)
	if taken {
		w.Rows++
	} else {
		w.Exceeded = ByteCap
	}
	return err
}
