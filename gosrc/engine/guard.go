package engine

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"mcp_endpoint/gosrc/changes"
	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/pg"
	"mcp_endpoint/gosrc/sqltext"
	"mcp_endpoint/gosrc/tools"
)

// needsNoBlock holds the errors of a statement that cannot run in a transaction block, and of a COMMIT inside one.
var needsNoBlock = map[string]bool{"25001": true, "2D000": true}

const rowsSetting, ddlSetting fault.Setting = "max_rows_changed", "allow_ddl"

var errNotCounting = fault.New("this role's changes are limited, and they cannot be counted while track_counts is off").
	WithHint("A superuser can turn track_counts on.")

// isGuarded reports whether the call could commit more than its role's policy allows.
func (j *job) isGuarded() bool {
	return j.tool.Effect == tools.Writes && (!j.AllowDDL || j.confirmation.shown != nil || j.MaxRowsChanged >= 0 && !j.isOnlineUpkeep())
}

// isOnlineUpkeep reports whether the call is one statement that changes no row, and cannot run in the guard's block.
func (j *job) isOnlineUpkeep() bool {
	return j.tool.TakesSQL && j.tool.Mode() == pg.Implicit && sqltext.IsOnlineUpkeep(j.call.Args.SQL())
}

// refusePlainDDL refuses a schema change before it runs, since its locks would do harm even if the guard rolled it back.
// One that the person may confirm must run, or there would be nothing to show them.
func (j *job) refusePlainDDL(sql string) error {
	mayBeConfirmed := j.ConfirmChanges && (j.canAsk() || j.confirmation.shown != nil)
	if j.AllowDDL || !j.commits() || mayBeConfirmed || !sqltext.IsPlainlyDDL(sql) {
		return nil
	}
	return j.refuse(&changes.Summary{SchemaChanged: true})
}

// begin opens the tool's transaction, with a meter if the guard, the reply, the audit line or the metrics need one.
func (j *job) begin() (err error) {
	if j.loan == nil {
		return nil
	}
	mode := j.tool.Mode()
	recorded := j.tool.Effect == tools.Writes && (j.LogCalls == "writes" || j.LogCalls == "all" || j.metrics.Load() != nil)
	j.call.Meter = nil
	if !j.isGuarded() && !j.tool.ReportsChanges && !recorded {
		// A read-only tool of the catalog goes on in the transaction that found it.
		if mode != pg.ReadOnly || j.tool == j.builtins[j.name] {
			j.loan.Begin(mode)
		}
		return nil
	}
	if j.isGuarded() {
		mode = pg.ReadWrite // Or a procedure could commit its way past the guard.
	}
	j.call.Meter, err = changes.Start(j.loan, mode)
	if err != nil || j.tool.InBlock {
		return err
	}
	return j.call.Meter.Mark()
}

// guard measures what the call has changed, and keeps it from the commit if that is already more than it may.
func (j *job) guard() error {
	meter := j.call.Meter
	switch {
	case meter == nil:
		return nil
	case !j.commits():
		return j.noteBrokenLimits()
	}
	_, err := meter.Measure(j.isGuarded(), j.AllowDDL)
	if err != nil || !j.isGuarded() {
		return err
	}
	charged := meter.Chargeable()
	err = j.judge(charged)
	if !errors.Is(err, errAsking) || !meter.Pending() {
		return err
	}
	// The question must include what deferred triggers would do.
	j.confirmation.wanted = nil
	if j.AllowDDL || !charged.SchemaChanged {
		j.confirmation.probing = true
		return nil
	}
	_, err = meter.Rehearse() // The call may have written a trigger, which a COMMIT would have to trust.
	if err != nil {
		return err
	}
	return j.judge(meter.Chargeable())
}

func (j *job) noteBrokenLimits() error {
	_, err := j.call.Meter.Rehearse()
	if err != nil {
		return err
	}
	if broken := j.brokenLimits(j.call.Meter.Chargeable()); broken != "" {
		j.loan.Notice("NOTE: A real run would be over this role's limits: " + broken + ".")
	}
	return nil
}

// bound gives the commit the same limits as judge applies, so that they also hold for deferred triggers.
func (j *job) bound() *changes.Bound {
	switch shown := j.confirmation.shown; {
	case !j.isGuarded():
		return nil
	case j.confirmation.probing && shown == nil:
		return &changes.Bound{AlwaysStop: true}
	case shown != nil && j.ConfirmChanges:
		return &changes.Bound{Rows: -1, DDL: true, Shown: shown}
	default:
		return &changes.Bound{Rows: j.MaxRowsChanged, DDL: j.AllowDDL, Shown: shown}
	}
}

func (j *job) commitWithin(bound *changes.Bound) (err error) {
	j.changed, err = j.call.Meter.Commit(j.loan, bound)
	if errors.Is(err, changes.ErrOverBound) {
		return cmp.Or(j.judge(j.call.Meter.Chargeable()), err)
	}
	if err == nil && j.call.AfterCommit != nil {
		j.call.AfterCommit(j.changed)
	}
	return err
}

// judge returns nil if the changes may be committed, errAsking if the person must be asked first, or else the refusal.
func (j *job) judge(charged *changes.Summary) error {
	broken := j.brokenLimits(charged)
	switch shown := j.confirmation.shown; {
	case !charged.Counted:
		return errNotCounting
	case shown != nil && !charged.Within(shown):
		return fault.New("the call would now %s, which is more than the user confirmed", charged).
			WithHint("The data has changed meanwhile. Call again to ask again.")
	case broken == "", shown != nil && j.ConfirmChanges: // The policy may have changed since the question.
		return nil
	case j.ConfirmChanges && j.canAsk() && !j.risksPassword(charged):
		j.confirmation.wanted = charged
		return errAsking
	}
	return j.refuse(charged)
}

func (j *job) refuse(charged *changes.Summary) error {
	return fault.New("the call would %s, but %s", charged, j.brokenLimits(charged)).WithHint("%s", j.adviceOnRefusal(charged))
}

// brokenLimits says in words which limits the changes are over, if any.
func (j *job) brokenLimits(charged *changes.Summary) string {
	var broken []string
	switch limit := fmt.Sprintf("%s allows %d in all", j.spell(rowsSetting), j.MaxRowsChanged); {
	case j.MaxRowsChanged < 0:
	case charged.HasUncounted():
		broken = append(broken, limit+", and these rows cannot be counted")
	case charged.Rows() > int64(j.MaxRowsChanged):
		broken = append(broken, fmt.Sprintf("%s, not %d", limit, charged.Rows()))
	}
	if charged.SchemaChanged && !j.AllowDDL {
		broken = append(broken, j.spell(ddlSetting)+" is off")
	}
	return strings.Join(broken, ", and ")
}

func (j *job) adviceOnRefusal(charged *changes.Summary) string {
	if j.risksPassword(charged) {
		return tokenDDLAdvice
	}
	advice := "Check that you meant all of this. If so, tell the user: do not split it up to get past the limit."
	if j.ConfirmChanges {
		advice += " They could confirm it in a client that supports elicitation."
	}
	return advice
}

// explainBlock says why a statement that works in psql is in a transaction block here.
func (j *job) explainBlock(err error) error {
	if needsNoBlock[pg.Code(err)] && j.isGuarded() && !j.tool.InBlock {
		return fault.New("%w", err).
			WithHint("This role's changes are checked before they commit (%s, %s), so each call runs in a transaction block.", rowsSetting, ddlSetting)
	}
	return err
}
