package pg

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"

	"github.com/jackc/pgpassfile"
	"github.com/jackc/pgx/v5/pgconn"

	"mcp_endpoint/gosrc/watch"
)

// Passfile has the passwords of the roles that tokens log in as, in libpq's format.
type Passfile struct {
	host, port string
	file       *watch.Files[*pgpassfile.Passfile]
}

// OpenPassfile fails on a file that cannot be used. If the file goes bad later, warn is told, and no token gets in meanwhile.
func (s *Server) OpenPassfile(path string, warn func(error)) (*Passfile, error) {
	// The template has hostaddr in the place of the host's name.
	config, err := pgconn.ParseConfig(s.dsn)
	if err != nil {
		return nil, withoutDSN(err)
	}
	passfile := &Passfile{host: config.Host, port: strconv.Itoa(int(config.Port))}
	if isSocket(config.Host) {
		passfile.host = "localhost"
	}
	passfile.file, err = watch.Open(func() (*pgpassfile.Passfile, error) {
		read, err := readPassfile(path)
		if err != nil {
			return nil, fmt.Errorf("--oauth-passfile: %w", err)
		}
		return read, nil
	}, warn, path)
	return passfile, err
}

// PasswordOf returns the password for a token's login, or the refusal of it.
func (p *Passfile) PasswordOf(login Login) (string, error) {
	entries, current := p.file.Load()
	if !current {
		return "", Refusal("login refused: --oauth-passfile cannot be used; the endpoint's log says why")
	}
	password := entries.FindPassword(p.host, p.port, login.Database, login.Role)
	if password == "" {
		return "", Refusal("login refused: a token cannot log in as role %.100q, which --oauth-passfile does not list for this server and database", login.Role).
			WithHint("Add a line *:*:*:role:password to that file.")
	}
	return password, checkClaimsFit(login.Token)
}

// readPassfile reads line by line, because the library passes over a malformed one. No error quotes the file.
func readPassfile(path string) (*pgpassfile.Passfile, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	// A group may read it, as that is how Kubernetes hands a secret to a process that is not root.
	if runtime.GOOS != "windows" && info.Mode().Perm()&0o027 != 0 {
		return nil, errors.New("other users have access to " + path + "; give it the mode 0600 or 0640")
	}
	all := new(pgpassfile.Passfile)
	for i, line := range strings.Split(strings.TrimPrefix(string(text), "\ufeff"), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		read, err := pgpassfile.ParsePassfile(strings.NewReader(line))
		if err != nil || len(read.Entries) != 1 || read.Entries[0].Password == "" {
			return nil, fmt.Errorf(`line %d of %s is not host:port:database:role:password, with \: for a colon in a field`, i+1, path)
		}
		all.Entries = append(all.Entries, read.Entries...)
	}
	return all, nil
}
