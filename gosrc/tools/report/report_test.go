package report

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/memory"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/settings"
	"mcp_endpoint/gosrc/tools"
)

// replyUnder returns what write makes the result under a cap.
func replyUnder(t *testing.T, size int, write func(*tools.Call) error) string {
	call := &tools.Call{Out: memory.NewBudget(1 << 20).Lease().Text(), Limits: &settings.Calls{Policy: settings.Policy{MaxResultBytes: size}}}
	require.NoError(t, write(call))
	reply := bytes.Join(slices.Collect(call.Out.Chunks()), nil)
	require.LessOrEqual(t, len(reply), size)
	require.True(t, json.Valid(reply), string(reply))
	return string(reply)
}

func TestAListLosesItsLastItemsAndSaysSo(t *testing.T) {
	listOf := func(items ...string) func(*tools.Call) error {
		return func(call *tools.Call) error {
			list := NewList(call)
			for _, item := range items {
				list.AddValue(item)
			}
			return list.Write(call, Listing{Key: "items", CountKey: "count", Narrow: "Narrow.", Whole: "Look."})
		}
	}
	long := strings.Repeat("x", 140)
	whole := `{"items":["a","` + long + `","c"],"count":3,"truncated":false}`
	assert.Equal(t, whole, replyUnder(t, len(whole), listOf("a", long, "c")))
	assert.Equal(t, `{"items":["a"],"count":3,"truncated":true,"hint":"Only the first 1 are shown. Narrow."}`,
		replyUnder(t, len(whole)-1, listOf("a", long, "c")))
	assert.Regexp(t, `^\{"items":\["(é\\"){124}é…"\],"count":1,"truncated":true,"hint":"Texts that end in … are cut. Look."\}$`,
		replyUnder(t, 9000, listOf(strings.Repeat(`é"`, 999))))
}

func TestAnObjectIsWholeOrGivesItsTotals(t *testing.T) {
	value := map[string]any{"names": slices.Repeat([]string{"name"}, 500), "text": strings.Repeat("é", 400)}
	whole, _ := json.Marshal(value)
	write := func(call *tools.Call) error { return WriteObject(call, value, "Search.") }
	assert.Equal(t, string(whole), replyUnder(t, len(whole), write))
	for size := 300; size < len(whole); size += 97 {
		reply := replyUnder(t, size, write)
		assert.Greater(t, len(reply), size-40)
		assert.Regexp(t, `"truncated":true,"hint":"Search.","totals":\{("names":500,)?"text":400\}\}$`, reply)
	}
}

func TestMinorArraysGiveWay(t *testing.T) {
	numbers := "[" + strings.Repeat("1, ", 99) + "1]"
	text, err := Object{JSON: []byte(`{"major": ` + numbers + `, "minor": ` + numbers + "}"), Minor: []string{"minor"}}.Within(300)
	require.NoError(t, err)
	assert.Contains(t, string(text), `"totals":{"minor":100}`)
}

func TestAdviceNeverReplacesPostgresOwn(t *testing.T) {
	failed := func(hint string) error {
		return fault.New("statement 2: %w", &pg.Error{PgError: pgconn.PgError{Message: "no", Code: LockNotAvailable, Hint: hint}})
	}
	assert.EqualError(t, Advise(failed(""), LockNotAvailable, "100% ours"), "statement 2: no\nHINT: 100% ours\nSQLSTATE: 55P03")
	assert.ErrorContains(t, Advise(failed("theirs"), LockNotAvailable, "ours"), "HINT: theirs")
	assert.NotContains(t, Advise(failed(""), ReadOnlyTransaction, "ours").Error(), "ours")
	assert.NoError(t, Advise(nil, LockNotAvailable, "ours"))
}
