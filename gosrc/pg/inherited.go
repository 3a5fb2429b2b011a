package pg

import "maps"

// discardInherited drops what a pooler's earlier clients have left on the backend, and begins a transaction.
// That also drops what the pooler has set for this login, so the transaction sets it again.
func (l *Loan) discardInherited() {
	l.rollBack()
	l.queueDiscard()
	l.Begin(ReadOnly)
	l.RestoreEncoding()
	wanted := map[string]string{"DateStyle": l.Reported["DateStyle"], "TimeZone": l.Reported["TimeZone"]}
	maps.Copy(wanted, l.options.Server.template.RuntimeParams)
	wanted["application_name"] = l.application
	for name, value := range wanted {
		if value != "" && name != "options" && name != "client_encoding" {
			l.Queue("SELECT pg_catalog.set_config($1, $2, false)", name, value)
		}
	}
}
