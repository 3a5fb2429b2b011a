package pg

import (
	"bytes"
	"math"
	"net"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"mcp_endpoint/gosrc/memory"
	"mcp_endpoint/gosrc/pgjson"
)

// recording is a socket that plays back what Postgres would send.
type recording struct {
	net.Conn
	answers bytes.Buffer
}

func (r *recording) Read(p []byte) (int, error)  { return r.answers.Read(p) }
func (r *recording) Write(p []byte) (int, error) { return len(p), nil }

// playBack returns a connection in a block, with a memory budget of 1 MB.
func playBack(t *testing.T, answers ...pgproto3.BackendMessage) *Conn {
	socket := new(recording)
	for _, message := range answers {
		encoded, err := message.Encode(nil)
		require.NoError(t, err)
		socket.answers.Write(encoded)
	}
	conn := &Conn{backend: &backend{wire: newWire(socket), options: new(Options)}, ctx: t.Context(), transaction: block, mode: ReadWrite}
	conn.lease = memory.NewBudget(1 << 20).Lease()
	return conn
}

func textRows(texts ...string) (answers []pgproto3.BackendMessage) {
	for _, text := range texts {
		answers = append(answers, &pgproto3.DataRow{Values: [][]byte{[]byte(text), nil}})
	}
	return append(answers, &pgproto3.CommandComplete{CommandTag: []byte("SELECT 9")})
}

// shelf keeps each row's first cell. It is full at "full", and cannot read "odd" until the type is known.
type shelf struct {
	conn *Conn
	room int
	kept string
}

func (s *shelf) Room() int { return s.room }

func (s *shelf) Take(cells [][]byte) error {
	switch text := string(cells[0]); {
	case text == "full":
		return memory.ErrFull
	case text == "odd" && s.conn.types.Unknown([]uint32{20001}) != nil:
		return &pgjson.UnknownTypeError{OID: 20001}
	case cells[1] == nil:
		s.kept += text
	}
	return nil
}

func TestRowsReachTheSinkUpToACap(t *testing.T) {
	huge := strings.Repeat("x", 2<<20)
	lookUp := textRows(`[{"oid": 20001, "name": "mood", "kind": "text"}]`)
	for name, c := range map[string]struct {
		rows   []string
		bounds Bounds
		kept   string
		want   Outcome
	}{
		"just at the cap":     {[]string{"a", "b"}, Bounds{MaxRows: 2}, "ab", Outcome{2, 9, NoCap}},
		"one more":            {[]string{"a", "b", "c"}, Bounds{MaxRows: 2}, "ab", Outcome{2, 0, RowCap}},
		"run to the end":      {[]string{"a", "b", "c"}, Bounds{MaxRows: 1, Finish: true}, "a", Outcome{1, 9, RowCap}},
		"no gap":              {[]string{"a", "full", "c"}, Bounds{MaxRows: 9, Finish: true}, "a", Outcome{1, 9, ByteCap}},
		"too large to read":   {[]string{"a", huge}, Bounds{MaxRows: 9}, "a", Outcome{1, 0, ByteCap}},
		"held, in order":      {[]string{"a", "odd", "c"}, Bounds{MaxRows: 9}, "aoddc", Outcome{3, 9, NoCap}},
		"held past a cap":     {[]string{"odd", "b", "c"}, Bounds{MaxRows: 2}, "oddb", Outcome{2, 9, RowCap}},
		"held and then full":  {[]string{"odd", "full", "c"}, Bounds{MaxRows: 9}, "odd", Outcome{1, 9, ByteCap}},
		"held and not wanted": {[]string{"odd", "b"}, Bounds{MaxRows: 1, Whole: true}, "", Outcome{0, 0, RowCap}},
	} {
		conn := playBack(t, append(textRows(c.rows...), lookUp...)...)
		sink := &shelf{conn: conn, room: 1000}
		outcome, err := (&Statement{conn: conn}).Run(sink, c.bounds)
		require.NoError(t, err, name)
		assert.Equal(t, c.want, outcome, name)
		assert.Equal(t, c.kept, sink.kept, name)
	}

	conn := playBack(t, textRows(huge)...)
	_, err := (&Statement{conn: conn}).Run(&shelf{room: math.MaxInt}, Bounds{MaxRows: 1})
	assert.ErrorIs(t, err, memory.ErrBusy)
}

func TestColumnsHaveTheirTypes(t *testing.T) {
	field := func(oid uint32, modifier int32) pgproto3.FieldDescription {
		return pgproto3.FieldDescription{Name: []byte("c"), DataTypeOID: oid, TypeModifier: modifier}
	}
	statement, err := playBack(t, &pgproto3.ParseComplete{}, &pgproto3.RowDescription{Fields: []pgproto3.FieldDescription{
		field(pgtype.NumericOID, 655366), field(pgtype.NumericArrayOID, 329730), field(pgtype.NumericOID, -1), field(pgtype.VarcharOID, 14),
	}}).Describe("TABLE t")
	require.NoError(t, err)
	for i, want := range [][]any{{10, 2, true}, {5, -2, true}, {0, 0, false}, {0, 0, false}} {
		precision, scale, declared := statement.Columns[i].Digits()
		assert.Equal(t, want, []any{precision, scale, declared})
	}

	_, err = playBack(t, &pgproto3.RowDescription{Fields: []pgproto3.FieldDescription{field(790, -1)}}).Describe("TABLE t")
	assert.ErrorContains(t, err, `column "c": type money`)
	_, err = playBack(t, &pgproto3.NoData{}).Describe("/* */ commit")
	assert.ErrorIs(t, err, ErrTransactionControl)
}

func TestAHugeNoticeIsCutAndNeverHeld(t *testing.T) {
	notice := &pgproto3.NoticeResponse{Severity: "NOTICE", Message: strings.Repeat("é", 2<<20)}
	conn := playBack(t, append([]pgproto3.BackendMessage{notice}, textRows()...)...)
	affected, err := conn.Exec("SELECT")
	require.NoError(t, err)
	assert.EqualValues(t, 9, affected)
	assert.Regexp(t, `^NOTICE: é{1000}é{1000}é{0,100}\.\.\.$`, conn.Notices())
}

func TestOnlyAQueryWithoutAParsedTimeKeepsItsPlan(t *testing.T) {
	for sql, keeps := range map[string]bool{
		"SELECT now()": true, "WITH a AS (SELECT 1) TABLE a": true, "SELECT 'now'::date": false, "SELECT '[Today,)'::daterange": false, "SHOW all": false,
	} {
		conn := playBack(t)
		conn.keepingPlans = true
		parsed, _ := conn.recall(sql)
		assert.Equal(t, keeps, parsed.name != "", sql)
	}
}

func TestArgumentsAreBoundAsText(t *testing.T) {
	assert.Nil(t, argumentText(nil))
	assert.Equal(t, []byte{}, argumentText(""), "empty is not NULL")
	assert.Equal(t, `{"a,b","\""}`, string(argumentText([]string{"a,b", `"`})))
	assert.Equal(t, "true", string(argumentText(true)))
}
