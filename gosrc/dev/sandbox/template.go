package sandbox

import (
	"errors"
	"path/filepath"
)

// Contents is what database postgres holds when a cluster starts.
type Contents string

const (
	// Nothing is the database as initdb leaves it.
	Nothing Contents = ""
	// Extension is the result of CREATE EXTENSION.
	Extension Contents = "extension"
	// Managed is the result of "mcp-endpoint install", run by the database's owner. That is role keeper,
	// with password sesame and the rights that a provider gives in place of a superuser's.
	Managed Contents = "managed"
)

// template returns a data directory to copy, which is many times quicker than making one.
func (in *Installation) template(options Options) (string, error) {
	name := digest(append([]string{string(options.Contents)}, options.InitdbArgs...)...)
	dir := filepath.Join(in.entry.Name(), "template-"+name)
	return dir, makeOnce(dir, func() error {
		fill := func(c *Cluster) error { return c.initdb(options.InitdbArgs) }
		if options.Contents != Nothing {
			fill = func(c *Cluster) error { return c.copyTemplate(Options{InitdbArgs: options.InitdbArgs}) }
		}
		c, err := in.launch(Options{InMemory: true, Settings: map[string]string{"edb.endpoints_mcp_enabled": "off"}}, fill)
		if err != nil {
			return err
		}
		err = errors.Join(c.add(options.Contents), c.Stop("fast"), in.account.syncDir(c.DataDir, dir))
		return errors.Join(err, c.Remove())
	})
}

func (c *Cluster) initdb(extraArgs []string) error {
	// Small WAL segments leave less to copy.
	args := []string{"--pgdata", c.DataDir, "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync", "--wal-segsize=1"}
	_, err := run(c.Command("initdb", append(args, extraArgs...)...))
	return err
}

func (c *Cluster) add(contents Contents) (err error) {
	switch contents {
	case Extension:
		_, err = c.Exec("postgres", "CREATE EXTENSION mcp_endpoint")
	case Managed:
		_, err = c.Exec("postgres", `CREATE ROLE keeper LOGIN CREATEROLE CREATEDB PASSWORD 'sesame'
			IN ROLE pg_monitor, pg_signal_backend, pg_read_all_data, pg_write_all_data; ALTER DATABASE postgres OWNER TO keeper`)
		if err != nil {
			return err
		}
		install := c.Command("mcp-endpoint", "install")
		install.Env = append(install.Env, "PGDATABASE=postgres", "PGUSER=keeper", "PGPASSWORD=sesame")
		_, err = run(install)
	}
	return err
}

func (c *Cluster) copyTemplate(options Options) error {
	template, err := c.installation.template(options)
	if err != nil {
		return err
	}
	c.sparePrefix = filepath.Join(filepath.Dir(c.Dir), "spare-"+digest(template)+"-")
	err = c.takeSpare()
	if err != nil {
		return err
	}
	return c.installation.account.syncDir(template, c.DataDir)
}
