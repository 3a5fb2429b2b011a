package harness

func (a *Agent) BackendPID() string {
	a.T.Helper()
	return a.SQL("SELECT pg_backend_pid()")
}

// OnOneConnection repeats steps until all of them fell within one connection's short life.
func (a *Agent) OnOneConnection(steps func()) {
	a.T.Helper()
	Eventually(a.T, "the steps share a connection", func() bool { return a.SharesConnection(steps) })
}

// SharesConnection runs steps once, and reports whether one kept connection served from before them until after.
func (a *Agent) SharesConnection(steps func()) bool {
	a.T.Helper()
	before := a.BackendPID()
	steps()
	return a.BackendPID() == before
}
