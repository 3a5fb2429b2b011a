package report

import (
	"encoding/json"
	"math"
	"strconv"

	"mcp_endpoint/gosrc/rawjson"
	"mcp_endpoint/gosrc/tools"
)

const (
	// fetchRows is the size of a batch, and so the most items that are built and then find no room.
	fetchRows = 100
	// defaultMaxText keeps one long comment from crowding out the other items.
	defaultMaxText = 500
)

// List gathers JSON items until its room is used up.
type List struct {
	Items []json.RawMessage
	// Total counts the items that exist, gathered or not.
	Total int
	// Room is the bytes left, and MaxText the length at which a text in an item is cut.
	Room, MaxText   int
	full, shortened bool
}

// NewList returns an empty list that may fill the reply.
func NewList(call *tools.Call) *List {
	return &List{Items: []json.RawMessage{}, Room: Room(call), MaxText: min(defaultMaxText, max(leastText, Room(call)/4))}
}

// Add appends an item if it fits. After one that does not, none is added, so the list has no gaps.
func (l *List) Add(item []byte) error {
	if l.full {
		return nil
	}
	value, err := compact(item)
	if err != nil {
		return err
	}
	cut := abridger{maxText: l.MaxText, maxItems: math.MaxInt}
	item = cut.append(nil, "", value)
	if l.full = len(item) >= l.Room; !l.full {
		l.Items, l.Room = append(l.Items, item), l.Room-len(item)-len(",")
		l.shortened = l.shortened || cut.totals != nil
	}
	return nil
}

// AddValue adds an item that is not JSON yet.
func (l *List) AddValue(value any) error {
	item, err := rawjson.Marshal(value)
	if err != nil {
		return err
	}
	return l.Add(item)
}

// Size is the bytes that the items take.
func (l *List) Size() (size int) {
	for _, item := range l.Items {
		size += len(item) + len(",")
	}
	return size
}

// Read adds the rows of a query, each of which is the total and an item.
// It goes through a cursor, so that items past the end of the room are never built.
func (l *List) Read(call *tools.Call, sql string, args ...any) error {
	call.Conn.Queue("DECLARE items NO SCROLL CURSOR FOR "+sql, args...)
	for more := true; more; {
		fetched, err := call.Conn.Each(l.addRow, "FETCH "+strconv.Itoa(fetchRows)+" FROM items")
		if err != nil {
			return err
		}
		more = fetched == fetchRows && !l.full
	}
	call.Conn.Queue("CLOSE items")
	call.Rows = int64(len(l.Items))
	return nil
}

func (l *List) addRow(row [][]byte) (err error) {
	if l.Total, err = strconv.Atoi(string(row[0])); err != nil {
		return err
	}
	return l.Add(row[1])
}

// Ending gives the hint narrow if items were left out, and the hint whole if texts were cut.
func (l *List) Ending(narrow, whole string) Ending {
	switch {
	case len(l.Items) < l.Total:
		return Ending{Truncated: true, Hint: "Only the first " + strconv.Itoa(len(l.Items)) + " are shown. " + narrow}
	case l.shortened:
		return Ending{Truncated: true, Hint: "Texts that end in " + ellipsis + " are cut. " + whole}
	}
	return Ending{}
}
