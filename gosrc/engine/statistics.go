package engine

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"time"
)

const (
	// maxStatisticsRows bounds aidb.stat_calls. Past it, the row that was called longest ago makes room.
	maxStatisticsRows = 5000
	statisticsDelay   = time.Second
)

// statistics counts calls, and keeps the counts in the file that aidb.stat_calls reads. A file works on a standby too.
type statistics struct {
	path string
	log  func(line string)

	mu   sync.Mutex
	rows map[statisticsKey]statisticsRow
	// due is set while a save is scheduled.
	due bool

	saving sync.Mutex
	failed bool
}

type statisticsKey struct {
	Role     byteaText `json:"role"`
	Database byteaText `json:"database"`
	Tool     byteaText `json:"tool"`
}

// byteaText is saved in the escape format of bytea. That is ASCII, so a database of any encoding can read the file.
type byteaText string

func (t byteaText) MarshalText() (escaped []byte, _ error) {
	for _, b := range []byte(t) {
		if b < ' ' || b > '~' || b == '\\' {
			escaped = fmt.Appendf(escaped, `\%03o`, b)
		} else {
			escaped = append(escaped, b)
		}
	}
	return escaped, nil
}

type statisticsRow struct {
	statisticsKey
	Calls    int64     `json:"calls"`
	Errors   int64     `json:"errors"`
	TotalUS  int64     `json:"total_us"`
	MaxUS    int64     `json:"max_us"`
	Rows     int64     `json:"rows"`
	Bytes    int64     `json:"bytes"`
	LastCall time.Time `json:"last_call"`
}

// KeepStatistics counts calls from zero, in the file at path. Call it before the first request.
func (e *Engine) KeepStatistics(path string) {
	counts := &statistics{path: path, log: e.audit.log, rows: map[statisticsKey]statisticsRow{}}
	counts.save()
	e.observers = append(e.observers, counts.count)
}

// count leaves out roles and tools that may be made up, so that no caller can push the real ones out.
// A call that asks the person counts once it has their answer.
func (s *statistics) count(call *record) {
	if !call.realRole || call.Outcome == outcomeAsked {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	key := statisticsKey{byteaText(call.Role), byteaText(call.Database), byteaText(call.Tool)}
	row, known := s.rows[key]
	if !known && !call.realTool {
		return
	}
	if !known && len(s.rows) >= maxStatisticsRows {
		s.forgetStalest()
	}
	row.statisticsKey, row.LastCall = key, time.Now().UTC()
	row.Calls++
	took := time.Duration(call.Duration).Microseconds()
	row.TotalUS, row.MaxUS = row.TotalUS+took, max(row.MaxUS, took)
	row.Rows, row.Bytes = row.Rows+call.Rows, row.Bytes+int64(call.bytes)
	if call.Outcome != outcomeOK {
		row.Errors++
	}
	s.rows[key] = row
	if !s.due {
		s.due = true
		time.AfterFunc(statisticsDelay, s.save)
	}
}

func (s *statistics) forgetStalest() {
	var stalest statisticsRow
	for _, row := range s.rows {
		if stalest.Calls == 0 || row.LastCall.Before(stalest.LastCall) {
			stalest = row
		}
	}
	delete(s.rows, stalest.statisticsKey)
}

// save replaces the file in one step, so that a reader never sees half of it.
func (s *statistics) save() {
	s.saving.Lock()
	defer s.saving.Unlock()
	s.mu.Lock()
	rows := slices.AppendSeq([]statisticsRow{}, maps.Values(s.rows))
	s.due = false
	s.mu.Unlock()

	text, _ := json.Marshal(rows) // Strings, numbers and times always encode.
	err := os.WriteFile(s.path+".new", text, 0o600)
	if err == nil {
		err = os.Rename(s.path+".new", s.path)
	}
	if err != nil && !s.failed {
		s.log("mcp_endpoint: aidb.stat_calls is out of date: " + err.Error())
	}
	s.failed = err != nil
}
