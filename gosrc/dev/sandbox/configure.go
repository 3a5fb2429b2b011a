package sandbox

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

const endpointPortSetting = "edb.endpoints_mcp_port"

func (c *Cluster) defaultSettings() map[string]string {
	return map[string]string{
		"shared_preload_libraries": "mcp_endpoint",
		"listen_addresses":         "127.0.0.1",
		"port":                     strconv.Itoa(c.Port),
		"unix_socket_directories":  c.SocketDir,
		endpointPortSetting:        strconv.Itoa(c.EndpointPort),
		"fsync":                    "off",
		"timezone":                 "UTC",
		"log_timezone":             "UTC",
		"lc_messages":              "C",
		// This keeps shared memory segments in the data directory, so that none is left behind by a killed server.
		"dynamic_shared_memory_type": "mmap",
	}
}

// Configure adds to the settings and asks a running server to reload them. It
// does not wait until they apply. Port and EndpointPort follow their settings.
func (c *Cluster) Configure(settings map[string]string) error {
	maps.Copy(c.settings, settings)
	if port, err := strconv.Atoi(settings["port"]); err == nil {
		c.Port = port
	}
	if port, err := strconv.Atoi(settings[endpointPortSetting]); err == nil {
		c.EndpointPort = port
	}

	var file strings.Builder
	escape := strings.NewReplacer(`'`, `''`, `\`, `\\`, "\n", `\n`)
	for _, name := range slices.Sorted(maps.Keys(c.settings)) {
		fmt.Fprintf(&file, "%s = '%s'\n", name, escape.Replace(c.settings[name]))
	}
	return c.replaceAndReload("postgresql.conf", file.String())
}

// SetHBA replaces pg_hba.conf and asks a running server to reload it.
func (c *Cluster) SetHBA(content string) error {
	return c.replaceAndReload("pg_hba.conf", content+"\n")
}

func (c *Cluster) replaceAndReload(name, content string) error {
	// A reload that is still under way must not see half a file.
	path := filepath.Join(c.DataDir, name)
	if err := c.installation.account.writeFile(path+".new", []byte(content)); err != nil {
		return err
	}
	if err := syscall.Rename(path+".new", path); err != nil {
		return err
	}
	if !c.postmaster.running() {
		return nil
	}
	return c.postmaster.process.Signal(syscall.SIGHUP)
}
