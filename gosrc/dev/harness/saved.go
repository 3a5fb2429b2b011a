package harness

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/stretchr/testify/require"
)

// Saved is the reply to a call with save_as or chart.
type Saved struct {
	Columns, Types []string
	Rows           [][]json.RawMessage
	RowCount       int `json:"row_count"`
	Hint           string
	File           struct {
		URL, Path string
		Size      int       `json:"size_bytes"`
		Expires   time.Time `json:"expires_at"`
	}
}

// Save saves the result of a query, and downloads it.
func (a *Agent) Save(format, sql string) (Saved, string) {
	a.T.Helper()
	saved := Decode[Saved](a.T, a.OK("query", Args{"sql": sql, "save_as": format}))
	file := a.Get(saved.File.URL)
	require.Equal(a.T, http.StatusOK, file.Status, file.Body)
	require.Equal(a.T, saved.File.Size, len(file.Body))
	return saved, file.Body
}

// Get follows a link, with no login.
func (a *Agent) Get(url string, headers ...string) Reply {
	a.T.Helper()
	reply, err := Send(a.T.Context(), a.Client, http.MethodGet, url, "", headers...)
	require.NoError(a.T, err)
	return reply
}

// Log is what the program has logged.
func (b *beside) Log() string { return b.program.Log() }
