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

// checkZones refuses an argument, or a field of one, that would lose its time zone.
func checkZones(call *tools.Call, params []parameter, given any) error {
	if elements, isArray := given.([]any); isArray {
		for _, element := range elements {
			err := checkZones(call, params, element)
			if err != nil {
				return err
			}
		}
	}
	args, _ := given.(tools.Args)
	for _, param := range params {
		err := param.checkZone(call, args[param.Name])
		if err != nil {
			return err
		}
	}
	return nil
}

func (p parameter) checkZone(call *tools.Call, arg any) error {
	base := p.Type
	switch {
	case p.Fields != nil:
		return checkZones(call, p.Fields, arg)
	case !zonelessType.MatchString(base) && !p.hasUserType():
		return nil
	}
	if text, _ := p.text(arg).(string); !zonedClock.MatchString(text) {
		return nil
	}
	if p.hasUserType() { // It may be a domain.
		err := call.Conn.QueryJSON(&base, "SELECT pg_catalog.to_json(element) FROM aidb_private.element_type($1)", p.Type)
		if err != nil {
			return err
		}
	}
	if !zonelessType.MatchString(base) {
		return nil
	}
	return fault.New("argument '%s' has a time zone or offset, which type %s would drop", p.Name, base).
		WithHint("Give the time as the database keeps it, without a zone, as in 2025-03-01T23:00:00.")
}
