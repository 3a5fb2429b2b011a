package semantic

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
)

// Metric is made of measures and other metrics. One of its kinds is set.
type Metric struct {
	Name, Description, Format string
	// Filter is SQL over the table of each measure below.
	Filter   string
	SQLType  string `json:"sql_type"`
	FillGaps bool   `json:"fill_gaps"`
	Hidden   bool
	Kind     struct {
		Ratio      *struct{ Numerator, Denominator Operand }
		Derived    *struct{ Expr string }
		Cumulative *Cumulative
		Offset     *Offset
		Share      *Share
	}
}

// Operand is a measure or metric, and perhaps a filter like a metric's.
type Operand struct{ Member, Filter string }

// UnmarshalJSON also takes the member's name alone.
func (o *Operand) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		return json.Unmarshal(text, &o.Member)
	}
	type object Operand
	return json.Unmarshal(text, (*object)(o))
}

func parseOperand(text string) Operand {
	member, filter, _ := strings.Cut(text, "|")
	return Operand{strings.TrimSpace(member), strings.TrimSpace(filter)}
}

func (o Operand) String() string {
	if o.Filter == "" {
		return "{" + o.Member + "}"
	}
	return "{" + o.Member + " | " + o.Filter + "}"
}

// Cumulative is a value over a window of periods.
type Cumulative struct {
	Measure   Operand
	Window    Window
	Agg       string
	PeriodAgg string `json:"period_agg"`
	// SkipEmpty makes PeriodAgg look only at the days whose window has a value.
	SkipEmpty bool `json:"skip_empty"`
}

func (k *Cumulative) agg() string { return cmp.Or(k.Agg, "sum") }

func (k *Cumulative) periodAgg() string { return cmp.Or(k.PeriodAgg, "last") }

// length is the most that the window covers, in a request of some grain.
func (k *Cumulative) length(grain string) length {
	switch window := k.Window; {
	case window.Trailing != nil:
		return length{whole(window.Trailing.Periods), cmp.Or(window.Trailing.Grain, grain)}
	case window.GrainToDate != nil:
		return length{1, window.GrainToDate.Grain}
	}
	return length{forever, "day"}
}

// Window is a running total, unless one of its fields is set.
type Window struct {
	GrainToDate *struct{ Grain string } `json:"grain_to_date"`
	Trailing    *struct {
		Periods json.Number
		Grain   string
	}
}

// UnmarshalJSON also takes "running_total".
func (w *Window) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		return nil
	}
	type object Window
	return json.Unmarshal(text, (*object)(w))
}

// Offset compares with an earlier period. By default it gives the value one period of the request's grain back.
type Offset struct {
	Measure       Operand
	Periods       json.Number
	Grain, Output string
}

func (k *Offset) length(grain string) length { return length{whole(k.Periods), cmp.Or(k.Grain, grain)} }

// Share is a value over its total within some of the request's dimensions.
type Share struct {
	Measure Operand
	Over    []string
}

// whole reads a count that the extension has checked, and that JSON may spell as 7.0. Without one it is 1.
func whole(count json.Number) int {
	number, _ := count.Float64()
	return max(1, int(number))
}

// Operands lists what the metric is made of, in the order in which it is written.
func (m *Metric) Operands() (operands []Operand) {
	switch kind := m.Kind; {
	case kind.Ratio != nil:
		return []Operand{kind.Ratio.Numerator, kind.Ratio.Denominator}
	case kind.Cumulative != nil:
		return []Operand{kind.Cumulative.Measure}
	case kind.Offset != nil:
		return []Operand{kind.Offset.Measure}
	case kind.Share != nil:
		return []Operand{kind.Share.Measure}
	case kind.Derived != nil:
		for _, token := range tokenize(kind.Derived.Expr) {
			if isBraced(token) {
				operands = append(operands, parseOperand(unbraced(token)))
			}
		}
	}
	return operands
}

// Formula says in one line what the metric computes.
func (m *Metric) Formula() (text string) {
	switch kind := m.Kind; {
	case kind.Ratio != nil:
		text = fmt.Sprintf("%s / %s", kind.Ratio.Numerator, kind.Ratio.Denominator)
	case kind.Derived != nil:
		text = kind.Derived.Expr
	case kind.Cumulative != nil:
		text = kind.Cumulative.formula()
	case kind.Offset != nil:
		text = kind.Offset.formula()
	case kind.Share != nil:
		text = fmt.Sprintf("share of %s in its total%s", kind.Share.Measure, clause(" for each ", kind.Share.Over, ", "))
	}
	if m.Filter != "" {
		text += " where " + m.Filter
	}
	return text
}

func (k *Cumulative) formula() string {
	text := k.Measure.String()
	if k.agg() != "sum" {
		text = k.Agg + " by period of " + text
	}
	switch window := k.Window; {
	case window.GrainToDate != nil:
		text += ", " + window.GrainToDate.Grain + " to date"
	case window.Trailing != nil:
		text += " over the last " + k.length("period").String()
	default:
		text += " over all periods so far"
	}
	if k.SkipEmpty {
		text += ", without days whose window is empty"
	}
	return text + map[string]string{"first": ", on a period's first day", "average": ", averaged over a period's days"}[k.PeriodAgg]
}

func (k *Offset) formula() string {
	earlier := fmt.Sprintf("%d %s(s) earlier", whole(k.Periods), cmp.Or(k.Grain, "period"))
	if k.Output == "" || k.Output == "value" {
		return fmt.Sprintf("%s %s", k.Measure, earlier)
	}
	return fmt.Sprintf("%s of %s against %s", k.Output, k.Measure, earlier)
}
