package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"mcp_endpoint/gosrc/pgjson"
	"mcp_endpoint/gosrc/rawjson"
	"mcp_endpoint/gosrc/tools"
)

const (
	// fetchRows is the size of a batch, and so the most items that are built and then find no room.
	fetchRows = 100
	// defaultMaxText keeps one long comment from crowding out the other items.
	defaultMaxText = 500
)

// List gathers JSON items, until it has more than a reply can hold.
type List struct {
	Items []json.RawMessage
	// Total counts the items that exist, gathered or not.
	Total int
	// Room is the bytes left, and MaxText the length at which a text in an item is cut.
	Room, MaxText int
	shortened     bool
}

// NewList returns an empty list that may fill the reply.
func NewList(call *tools.Call) *List {
	return &List{Items: []json.RawMessage{}, Room: Room(call), MaxText: min(defaultMaxText, max(leastText, Room(call)/6))}
}

// Add appends a copy of an item if it fits. After one that does not, none is added, so the list has no gaps.
func (l *List) Add(item rawjson.Value) {
	if l.Room < 0 {
		return
	}
	cut := abridger{maxText: l.MaxText, maxItems: math.MaxInt}
	item = cut.append(nil, "", item)
	l.Room -= len(item) + len(",")
	if l.Room >= 0 {
		l.Items, l.shortened = append(l.Items, json.RawMessage(item)), l.shortened || cut.totals != nil
	}
}

// AddValue adds an item made of strings and finite numbers, and counts it in the total.
func (l *List) AddValue(value any) {
	l.Total++
	if l.Room >= 0 {
		item, _ := rawjson.Marshal(value) // Those always encode.
		l.Add(item)
	}
}

// Within returns the list with as many of its first items as fit in room.
func (l List) Within(room int) *List {
	for i, item := range l.Items {
		room -= len(item) + len(",")
		if room < 0 {
			l.Items = l.Items[:i]
			break
		}
	}
	return &l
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
		more = fetched == fetchRows && l.Room >= 0
	}
	call.Conn.Queue("CLOSE items")
	return nil
}

func (l *List) addRow(row [][]byte) (err error) {
	l.Add(row[1])
	l.Total, err = strconv.Atoi(string(row[0]))
	return err
}

// Listing has the keys and the hints of a reply that holds one list.
type Listing struct {
	Key, CountKey string
	// Narrow and Whole are the arguments of Ending. Hint, if set, replaces both.
	Narrow, Whole, Hint string
	Note                string
	// Others are lesser lists, by key. Each may take a quarter of the room, and an empty one is left out.
	Others map[string]*List
}

// Write makes the list the result.
func (l *List) Write(call *tools.Call, listing Listing) error {
	return call.Fit(Room(call), func(room int) ([]byte, error) {
		var others []byte
		var othersEnding Ending
		for _, key := range slices.Sorted(maps.Keys(listing.Others)) {
			if other := listing.Others[key].Within(room / 4); other.Total > 0 {
				others = fmt.Appendf(others, `,%q:%s`, key, other.Array())
				othersEnding = cmp.Or(othersEnding, other.Ending("That applies to "+key+". "+listing.Narrow, ""))
			}
		}
		shown := l.Within(room - len(others))
		call.Rows = int64(len(shown.Items))
		ending := cmp.Or(shown.Ending(listing.Narrow, listing.Whole), othersEnding)
		ending.Hint = cmp.Or(listing.Hint, ending.Hint)
		return withMembers(fmt.Appendf(nil, `{%q:%s,%q:%d%s}`, listing.Key, shown.Array(), listing.CountKey, l.Total, others), struct {
			Note string `json:"note,omitempty"`
			Ending
		}{listing.Note, ending})
	})
}

// Array is the items as JSON.
func (l *List) Array() []byte {
	array := []byte("[")
	for _, item := range l.Items {
		array = append(pgjson.AppendComma(array), item...)
	}
	return append(array, ']')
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
