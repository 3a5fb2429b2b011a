package main

import (
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// workload is a call, how many clients make it at once, and what it must return.
type workload struct {
	name string
	// In arguments and sql, KEY stands for a track's id and SERIAL for a number that no other call has.
	tool, arguments, sql string
	clients              int
	turn                 time.Duration
	// The first column counts up from firstValue. With a KEY, it is the name of that track instead.
	column           string
	rows, firstValue int
}

const (
	tracks    = 3500
	lookUpSQL = "SELECT t.name, al.title, ar.name AS artist, t.price FROM track t JOIN album al USING (album_id) " +
		"JOIN artist ar USING (artist_id) WHERE t.track_id = "
	playSQL = "UPDATE track SET plays = plays + 1 WHERE track_id = %s RETURNING name"
)

func sqlWorkload(name, tool, sql string) workload {
	return workload{name: name, tool: tool, arguments: fmt.Sprintf(`{"sql":%q}`, sql), sql: sql}
}

func (w workload) returning(column string, rows, firstValue int) workload {
	w.column, w.rows, w.firstValue = column, rows, firstValue
	return w
}

func (w workload) alone() *workload {
	w.name, w.clients, w.turn = w.name+", ms", 1, 200*time.Millisecond
	return &w
}

func (w workload) crowded() *workload {
	w.name, w.clients, w.turn = w.name+", 16 clients, calls/s", 16, 2*time.Second
	return &w
}

var (
	small  = sqlWorkload("small call", "execute_sql", "SELECT 41 + 1 AS answer").returning("answer", 1, 42)
	lookUp = workload{name: "look-up tool", tool: "find_track", arguments: `{"id":KEY}`, sql: lookUpSQL + "KEY"}
	newSQL = sqlWorkload("new SQL", "query", lookUpSQL+"KEY /* SERIAL */")

	smallCall, smallCalls   = small.alone(), small.crowded()
	lookUpCall, lookUpCalls = lookUp.alone(), lookUp.crowded()
	newSQLCall, newSQLCalls = newSQL.alone(), newSQL.crowded()

	smallTool = workload{name: "small tool", tool: "add_one", arguments: `{"n":41}`, sql: small.sql}.returning("answer", 1, 42).alone()
	writeCall = workload{name: "writing tool", tool: "play_track", arguments: `{"id":KEY}`, sql: fmt.Sprintf(playSQL, "KEY")}.alone()
	manyRows  = sqlWorkload("10,000 rows", "execute_sql", "SELECT * FROM wide").returning("id", 10000, 1).alone()

	workloads = []*workload{smallCall, smallTool, lookUpCall, writeCall, newSQLCall, manyRows, smallCalls, lookUpCalls, newSQLCalls}
)

func (w *workload) keyed() bool { return w.column == "" }

var serial atomic.Int64

// fill makes the text of the next call from a template, and returns the name of the track that it asks for.
func fill(template string) (text, track string) {
	n := serial.Add(1)
	key := strconv.FormatInt(n*7919%tracks+1, 10)
	return strings.Replace(strings.Replace(template, "KEY", key, 1), "SERIAL", strconv.FormatInt(n, 10), 1), "Track " + key + "."
}

func (w *workload) check(rows int, firstColumn func(row int) string) error {
	if rows != w.rows {
		return fmt.Errorf("got %d rows, not %d", rows, w.rows)
	}
	for row := range rows {
		if got := firstColumn(row); got != strconv.Itoa(w.firstValue+row) {
			return fmt.Errorf("row %d has %s = %s", row, w.column, got)
		}
	}
	return nil
}
