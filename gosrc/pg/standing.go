package pg

import (
	_ "embed"
	"encoding/json"
	"encoding/xml"
	"errors"
	"strings"
)

// installationSetting is how the library reports what made schema aidb. See extension/installation.c.
const installationSetting = "mcp_endpoint.installation"

//go:embed standing.sql
var standingSQL string

// Standing is what the catalogs said of a session's role at its login.
type Standing struct {
	Superuser bool
	// Member says whether the role is in aidb_users. It is nil if there is no such group.
	Member *bool
	// Owner means that the role owns schema aidb, or can act as its owner.
	Owner bool
	// Entries are what ALTER ROLE and ALTER DATABASE have set, as name=value. A later one outranks an earlier.
	Entries []string `xml:"table>row>entry"`
	// Stored is the policy that aidb.set_policy has stored, as a JSON object, if any.
	Stored string `xml:"table>row>settings"`
	// Obstacle says why a policy that may be stored could not be read.
	Obstacle string `xml:"table>row>obstacle"`
}

// readStanding begins a transaction and sets Standing. In the same round trip it gives visit the values
// of a select list over the session's row of pg_stat_get_activity.
func (l *Loan) readStanding(selectList string, visit func(row [][]byte) error) error {
	l.Begin(ReadOnly)
	l.control("SET LOCAL ROLE NONE")
	l.control("SET LOCAL search_path = pg_catalog, pg_temp")
	_, err := l.Each(func(row [][]byte) error {
		return errors.Join(visit(row), l.takeStanding(row[len(row)-1]))
	}, selectList+",\n"+standingSQL+"FROM pg_stat_get_activity(pg_backend_pid())")
	return err
}

func (l *Loan) takeStanding(value []byte) error {
	var read struct {
		Standing
		Answers []string
	}
	err := json.Unmarshal(value, &read)
	if err != nil {
		return err
	}
	l.Standing = &read.Standing
	return xml.Unmarshal([]byte("<all>"+strings.Join(read.Answers, "")+"</all>"), l.Standing)
}

// readLocalStanding does nothing where the settings that the library reported are the whole policy.
func (l *Loan) readLocalStanding() error {
	if made := l.Reported[installationSetting]; made != "" && made != "standalone" {
		return nil
	}
	err := l.readStanding("SELECT pid", func([][]byte) error { return nil })
	l.rollBack()
	return err
}

// JustFoundExtension reports whether this call's own login has found the extension at this version.
func (c *Conn) JustFoundExtension(version string) bool {
	return !c.reused && c.Reported[installationSetting] == version
}

// vetSuperuser refuses a remote superuser. pg_hba.conf cannot, because every call reaches it as a local one.
func (l *Loan) vetSuperuser(remote bool) error {
	mustAsk := remote
	if l.Standing != nil {
		mustAsk = l.Standing.Superuser
	}
	if !mustAsk {
		return nil
	}
	ungranted := true
	l.Begin(ReadOnly)
	err := l.QueryJSON(&ungranted, remoteSuperuserSQL)
	l.rollBack()
	switch {
	case err != nil || !ungranted:
		return err
	case remote:
		return Refusal("login refused: superuser %q may call only from loopback, unless it has been granted aidb_users directly", l.Role).
			WithHint("Use a role that is not a superuser.")
	case l.Standing.Member != nil:
		*l.Standing.Member = false // Postgres takes a superuser for a member of every role.
	}
	return nil
}
