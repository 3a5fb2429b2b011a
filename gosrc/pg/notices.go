package pg

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

const maxNoticesSize = 4 << 10

// notices holds, up to a bound, what Postgres raised below the level of an error. Warnings come first and push out
// the rest. Among warnings the last are kept, because the commit's come last.
type notices struct {
	warnings, others []string
	size, dropped    int
}

// Notices returns them one to a line.
func (n *notices) Notices() string {
	lines := slices.Concat(n.warnings, n.others)
	if n.dropped > 0 {
		lines = append(lines, fmt.Sprintf("(%d more left out)", n.dropped))
	}
	return strings.Join(lines, "\n")
}

// Notice adds a line of the endpoint's own, which ranks as a warning.
func (n *notices) Notice(line string) { n.add(&n.warnings, line) }

func (n *notices) add(list *[]string, line string) {
	if len(line) > maxNoticesSize {
		line = strings.ToValidUTF8(line[:maxNoticesSize-len("...")], "") + "..."
	}
	*list = append(*list, line)
	for n.size += len(line) + 1; n.size > maxNoticesSize+1; n.dropped++ {
		if last := len(n.others) - 1; last >= 0 {
			line, n.others = n.others[last], n.others[:last]
		} else {
			line, n.warnings = n.warnings[0], n.warnings[1:]
		}
		n.size -= len(line) + 1
	}
}

func (c *Conn) readNotice() error {
	notice, err := c.report()
	if err != nil {
		return err
	}
	list := &c.others
	if notice.SeverityUnlocalized == "WARNING" {
		list = &c.warnings
	}
	shown := Error{PgError: pgconn.PgError{Message: notice.Severity + ": " + notice.Message, Detail: notice.Detail, Hint: notice.Hint}}
	c.add(list, shown.Error())
	return nil
}
