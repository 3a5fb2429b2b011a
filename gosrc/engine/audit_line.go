package engine

import (
	"encoding/json"
	"errors"
	"net/url"
	"strconv"
	"strings"
	"time"

	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/rawjson"
)

const (
	// maxNameSize is Postgres's own bound on a name, and one more for a tool's.
	maxNameSize = 64
	// maxLoggedText bounds SQL or arguments, once escaped. With the longest names, a line still fits the supervisor's 8 kB.
	maxLoggedText = 4000
)

// auditLine is what the log says about a call. It never holds an error's text, which can quote any value in the database.
type auditLine struct {
	Role          string      `json:"role"`
	Database      string      `json:"database"`
	Client        string      `json:"client"`
	Tool          string      `json:"tool"`
	DurationMS    json.Number `json:"duration_ms"`
	Rows          int64       `json:"rows"`
	Outcome       string      `json:"outcome"`
	SQLState      *string     `json:"sqlstate"`
	PID           *uint32     `json:"pid"`
	RowsChanged   *int64      `json:"rows_changed"`
	SchemaChanged *bool       `json:"schema_changed"`
	Subject       *string     `json:"subject"`
	TraceID       *string     `json:"trace_id"`
	SQL           string      `json:"sql,omitempty"`
	Arguments     string      `json:"arguments,omitempty"`
}

func lineOf(j *job, duration time.Duration, err error) string {
	line := auditLine{
		Role: loggable(j.caller.Role), Database: loggable(j.caller.Database), Client: j.caller.Address, Tool: loggable(j.name),
		DurationMS: json.Number(strconv.FormatFloat(duration.Seconds()*1000, 'f', 3, 64)),
		Outcome:    outcome(err), SQLState: orNull(pg.Code(err)),
		Subject: orNull(withoutNUL(j.caller.Subject)), TraceID: orNull(j.request.TraceID()),
	}
	if err == nil {
		line.Rows = j.call.Rows
	}
	line.RowsChanged, line.SchemaChanged = whatWasChanged(j, err)
	if j.call.Conn != nil && j.session != nil {
		line.PID = &j.session.PID
	}
	if j.LogSQL && j.session != nil {
		line.SQL, line.Arguments = whatWasAsked(j)
	}
	text, _ := rawjson.Marshal(line) // Strings and numbers always encode.
	// Plain ASCII reads the same in a log of any encoding.
	return rawjson.ASCII(text)
}

// whatWasChanged returns nil for what it does not know. An error proves nothing, as a procedure can commit as it goes.
func whatWasChanged(j *job, err error) (rows *int64, schema *bool) {
	switch changed := j.changed; {
	case err == nil && (j.tool == nil || !j.commits()):
		return new(int64), new(bool)
	case err != nil && !errors.Is(err, pg.ErrOutcomeUnknown), changed == nil, !changed.Counted:
		return nil, nil
	case changed.HasUncounted():
		return nil, &changed.SchemaChanged
	default:
		return new(changed.Rows()), &changed.SchemaChanged
	}
}

// whatWasAsked returns the SQL that a built-in tool was given, or else the arguments as JSON text.
func whatWasAsked(j *job) (sql, arguments string) {
	if sql := j.call.Args.String("sql"); sql != "" && j.tool == j.builtins[j.name] {
		return bounded(sql), ""
	}
	var members []string
	size := 0
	for name, value := range j.request.Arguments.Members() {
		if name == "url" && value.IsString() {
			value = rawjson.AppendString(nil, withoutSecrets(value.String()))
		}
		member := string(rawjson.AppendString(nil, bounded(name))) + ":" + string(value[:min(len(value), maxLoggedText)])
		if members, size = append(members, member), size+len(member); size > maxLoggedText {
			break
		}
	}
	return "", bounded("{" + strings.Join(members, ",") + "}")
}

// withoutSecrets leaves out the parts of a URL where passwords and signatures go.
func withoutSecrets(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return "..."
	}
	return (&url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path}).String()
}

// bounded cuts text where its escaped form would pass maxLoggedText.
func bounded(text string) string {
	size := 0
	for i, r := range text {
		switch {
		case r > 0xffff:
			size += len(`\ud83d\ude00`)
		case strings.ContainsRune("\"\\\n\r\t", r):
			size += len(`\n`)
		case r < ' ' || r > '~':
			size += len(`\u00e9`)
		default:
			size++
		}
		if size > maxLoggedText {
			return withoutNUL(text[:i]) + "..."
		}
	}
	return withoutNUL(text)
}

func loggable(name string) string { return withoutNUL(shortened(name)) }

// withoutNUL removes what jsonb cannot hold: one such line would fail a query over the whole log.
func withoutNUL(text string) string { return strings.ReplaceAll(text, "\x00", "?") }

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// asciiJSON quotes a name for a line of the log.
func asciiJSON(name string) string { return rawjson.ASCII(rawjson.AppendString(nil, loggable(name))) }

func shortened(name string) string {
	if len(name) <= maxNameSize {
		return name
	}
	return name[:maxNameSize] + "..."
}
