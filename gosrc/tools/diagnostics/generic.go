package diagnostics

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/sqltext"
	"mcp_endpoint/gosrc/tools"
	"mcp_endpoint/gosrc/tools/report"
)

const (
	ambiguousFunction = "42725"
	undefinedFunction = "42883"
	datatypeMismatch  = "42804"
	indeterminateType = "42P18"
	groupingError     = "42803"

	castHint     = "Give the parameter a type, as in $1::date."
	groupingHint = "Where an expression is repeated in GROUP BY, give both the same parameter."

	maxParameters = 65535
	// maxGuesses bounds the tries at the types of a statement's parameters. Each wrong one is an error in the server's log.
	maxGuesses = 20
)

// nullsSQL gives an argument for each parameter of a prepared statement. A plain NULL would break a domain's NOT NULL.
const nullsSQL = `SELECT pg_catalog.json_agg(CASE WHEN typtype OPERATOR(pg_catalog.=) 'd'
		THEN pg_catalog.format('(NULL::%s[])[1]', type) ELSE 'NULL' END ORDER BY position)
	FROM pg_catalog.pg_prepared_statements, pg_catalog.unnest(parameter_types) WITH ORDINALITY AS each (type, position), pg_catalog.pg_type
	WHERE name OPERATOR(pg_catalog.=) $1 AND oid OPERATOR(pg_catalog.=) type`

var (
	// pg_stat_statements puts a parameter in place of each constant, even where the grammar takes none.
	typedConstant = regexp.MustCompile(`(?i)\b(interval|date|(?:timestamp|time)(?:tz|\s+with(?:out)?\s+time\s+zone)?|uuid|jsonb?|numeric|text)\s+$`)
	extractField  = regexp.MustCompile(`(?i)\bextract\s*\(\s*$`)
	fromKeyword   = regexp.MustCompile(`(?i)^\s+from\b`)
	// What EXECUTE runs is counted under the text of its PREPARE.
	preparation = regexp.MustCompile(`(?is)^\s*prepare\s+(?:"[^"]*"|[^\s("]+)\s*(?:\(.*?\))?\s*as\b`)
	parameterIn = regexp.MustCompile(`\$\d+`)
)

// subject is a statement that is ready to follow EXPLAIN.
type subject struct {
	sql string
	// generic is set for a statement with parameters. Its plan is the one for any values.
	generic bool
}

// newSubject checks a caller's statement. One with parameters is prepared under the number, which works on every version,
// while EXPLAIN (GENERIC_PLAN) needs 16 and the simple protocol.
func newSubject(call *tools.Call, sql string, number int) (subject, error) {
	if err := call.Conn.ReserveArgs(len(sql)); err != nil { // It is copied into the statements that are sent.
		return subject{}, err
	}
	sql, count := withValidParameters(strings.TrimPrefix(sql, preparation.FindString(sql)))
	if count == 0 {
		_, err := call.Conn.Check(sql)
		return subject{sql: sql}, err
	}
	if count > maxParameters {
		return subject{}, fmt.Errorf("a statement can have at most %d parameters", maxParameters)
	}
	statement := preparer{call: call, name: "mcp_endpoint_" + strconv.Itoa(number), sql: sql, types: slices.Repeat([]string{"unknown"}, count)}
	if err := statement.prepare(); err != nil {
		return subject{}, err
	}
	var nulls []string
	call.Conn.Queue("SET LOCAL plan_cache_mode = force_generic_plan")
	if err := call.Conn.QueryJSON(&nulls, nullsSQL, statement.name); err != nil {
		return subject{}, err
	}
	prepared := subject{sql: "EXECUTE " + statement.name + "(" + strings.Join(nulls, ", ") + ")", generic: true}
	return prepared, prepared.keepPartitions(call)
}

// explain shows each line of the plan to visit.
func (s subject) explain(call *tools.Call, options string, visit func(line []byte) error) error {
	if s.generic {
		call.Conn.Queue("DISCARD PLANS") // A cached plan would not see a hypothetical index.
	}
	// With a list of options in place, the grammar lets the statement add none of its own.
	_, err := call.Conn.Each(func(row [][]byte) error { return visit(row[0]) }, "EXPLAIN ("+options+") "+s.sql)
	return err
}

// keepPartitions makes later plans show all partitions, if this one has lost any to the nulls that stand for its parameters.
func (s subject) keepPartitions(call *tools.Call) error {
	pruned := false
	err := s.explain(call, "COSTS OFF", func(line []byte) error {
		pruned = pruned || strings.HasPrefix(strings.TrimSpace(string(line)), "Subplans Removed:")
		return nil
	})
	if pruned {
		call.Conn.Queue("SET LOCAL enable_partition_pruning = off")
	}
	return err
}

// withValidParameters mends "interval $1" and "extract($1 FROM x)". It also returns the highest number of a parameter.
func withValidParameters(sql string) (mended string, count int) {
	const lookBack = 40
	var out strings.Builder
	done := 0
	for offset, token := range sqltext.Scan(sql) {
		if !sqltext.IsParameter(token) {
			continue
		}
		number, _ := strconv.Atoi(token[1:])
		count = max(count, number)
		before, end := sql[max(done, offset-lookBack):offset], offset+len(token)
		if match := typedConstant.FindStringSubmatch(before); match != nil {
			out.WriteString(sql[done:offset-len(match[0])] + token + "::" + match[1])
		} else if start, from := extractField.FindString(before), fromKeyword.FindString(sql[end:]); start != "" && from != "" {
			out.WriteString(sql[done:offset-len(start)] + "pg_catalog.extract(" + token + ",")
			end += len(from)
		} else {
			out.WriteString(sql[done:end])
		}
		done = end
	}
	return out.String() + sql[done:], count
}

// preparer finds types for the parameters that Postgres cannot infer, as in sum(CASE WHEN a THEN $1 ELSE $2 END).
type preparer struct {
	call      *tools.Call
	name, sql string
	types     []string
	tries     int
}

func (p *preparer) prepare() error {
	first := p.try()
	for failed := first; failed != nil; {
		reported, ok := errors.AsType[*pg.Error](failed)
		switch {
		case !ok:
			return failed
		case reported.Code == syntaxError:
			// The statement may be valid by itself, and only not one that PREPARE takes.
			if _, err := p.call.Conn.Check(p.sql); err != nil {
				return err
			}
			return errNoPlan
		}
		var guessed bool
		if guessed, failed = p.guess(reported); !guessed {
			return report.Advise(report.Advise(first, indeterminateType, castHint), groupingError, groupingHint)
		}
	}
	return nil
}

// try reports a position within the statement itself.
func (p *preparer) try() error {
	p.tries++
	start := "PREPARE " + p.name + " (" + strings.Join(p.types, ", ") + ") AS "
	err := p.call.Conn.Try(func() error {
		_, err := p.call.Conn.Exec(start + p.sql)
		return err
	})
	if reported, ok := errors.AsType[*pg.Error](err); ok {
		reported.Statement, reported.Position = p.sql, max(0, reported.Position-int32(len(start)))
	}
	return err
}

// guess gives one more parameter a type that gets Postgres past the error, and returns what it says then.
func (p *preparer) guess(failed *pg.Error) (guessed bool, next error) {
	if p.tries >= maxGuesses {
		return false, nil
	}
	if token := parameterIn.FindString(failed.Message); failed.Code == indeterminateType && p.declare(token, "pg_catalog.text") {
		return true, p.try()
	}
	if !slices.Contains([]string{ambiguousFunction, undefinedFunction, datatypeMismatch}, failed.Code) {
		return false, nil
	}
	position, counted := int32(1), 0
	for offset, token := range sqltext.Scan(p.sql) {
		position, counted = position+int32(utf8.RuneCountInString(p.sql[counted:offset])), offset
		if position < failed.Position || !sqltext.IsParameter(token) || p.tries >= maxGuesses || !p.declare(token, "integer") {
			continue
		}
		next := p.try()
		if reported, ok := errors.AsType[*pg.Error](next); !ok || reported.Code == indeterminateType || reported.Position > position {
			return true, next
		}
		p.types[parameterIndex(token)] = "unknown"
	}
	return false, nil
}

// declare gives a parameter a type, unless it has one.
func (p *preparer) declare(token, typeName string) bool {
	index := parameterIndex(token)
	if index < 0 || index >= len(p.types) || p.types[index] != "unknown" {
		return false
	}
	p.types[index] = typeName
	return true
}

func parameterIndex(token string) int {
	number, _ := strconv.Atoi(strings.TrimPrefix(token, "$"))
	return number - 1
}
