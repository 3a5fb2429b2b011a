package catalog

import (
	"regexp"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/tools"
)

var (
	// zonedClock finds a time of day with an offset, a Z or a zone's name after it.
	zonedClock = regexp.MustCompile(`(?i)(:\d\d|T\d{4,6})(\.\d*)?\s*([ap]m\s*)?(\d{4}\s*)?([-+]\s*\d|z|[a-z]{3})`)
	// Postgres reads such a time as one of these types, and drops the zone with no error.
	zonelessType = regexp.MustCompile(`^((timestamp|time) without time zone|(pg_catalog\.)?ts(multi)?range)(\[\])?$`)
)

// checkZones refuses an argument that would lose its time zone.
func (d *definition) checkZones(call *tools.Call) error {
	for _, param := range d.params {
		base := param.Type
		if !zonelessType.MatchString(base) && !param.hasUserType() {
			continue
		}
		if text, _ := param.text(call.Args[param.Name]).(string); !zonedClock.MatchString(text) {
			continue
		}
		if param.hasUserType() { // It may be a domain.
			err := call.Conn.QueryJSON(&base, "SELECT pg_catalog.to_json(element) FROM aidb_private.element_type($1)", param.Type)
			if err != nil {
				return err
			}
		}
		if zonelessType.MatchString(base) {
			return fault.New("argument '%s' has a time zone or offset, which type %s would drop", param.Name, base).
				WithHint("Give the time as the database keeps it, without a zone, as in 2025-03-01T23:00:00.")
		}
	}
	return nil
}
