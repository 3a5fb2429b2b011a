package dbt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/specfile"
	"mcp_endpoint/gosrc/sqltext"
)

// maxPeriods is the longest window or offset that a metric can have.
const maxPeriods = 10_000

// operand is a translated measure or metric, perhaps with a filter.
type operand struct {
	member, filter string
	facts          []fact
	// overTime says that it has a window or an offset, and lacksWindows that it cannot be put in a window.
	overTime, lacksWindows bool
	// emptyIsZero says that without rows it is 0 for us, where dbt has null.
	emptyIsZero bool
}

func (o *operand) braced() string {
	if o.filter == "" {
		return "{" + o.member + "}"
	}
	return "{" + o.member + " | " + o.filter + "}"
}

func (o *operand) spec() any {
	if o.filter == "" {
		return o.member
	}
	return object{"member": o.member, "filter": o.filter}
}

// builder translates one metric. Its parts are hidden metrics, which are emitted only if the whole succeeds.
type builder struct {
	*translator
	metric
	result operand
	parts  []object
}

func (t *translator) emitMetrics(metrics []metric) {
	for _, m := range metrics {
		t.metrics[m.Name] = m
	}
	for _, m := range metrics {
		t.metricNamed(m.Name)
	}
}

// metricNamed translates a metric the first time that it is needed. It returns nil for one that is left out.
func (t *translator) metricNamed(name string) *operand {
	source, exists := t.metrics[name]
	if known, tried := t.translated[name]; tried || !exists {
		return known
	}
	t.translated[name] = nil // So a cycle ends here.
	b := builder{translator: t, metric: source, result: operand{member: name}}
	spec, err := b.build()
	t.leaveOut("metric", name, err)
	if err != nil {
		return nil
	}
	spec.with("name", name).with("hidden", source.Params.IsPrivate).with("description", cmp.Or(source.Description, source.Label))
	for _, part := range append(b.parts, spec) {
		t.emit(specfile.Metric, part.with("optional", true))
	}
	t.translated[name] = &b.result
	return &b.result
}

func (b *builder) build() (object, error) {
	if err := checkName(b.Name); err != nil {
		return nil, err
	}
	switch b.Type {
	case "simple":
		return b.simple()
	case "cumulative":
		return b.cumulative()
	case "derived":
		return b.derived()
	case "ratio":
		numerator, err := b.metricInput(b.Params.Numerator)
		if err != nil {
			return nil, err
		}
		denominator, err := b.metricInput(b.Params.Denominator)
		return ofKind("ratio", object{"numerator": numerator.spec(), "denominator": denominator.spec()}), err
	}
	return nil, fault.New("the type %q is not supported", b.Type)
}

func ofKind(kind string, settings object) object { return object{"kind": object{kind: settings}} }

// addPart returns the name of a new hidden metric. Two underscores are in none of dbt's names.
func (b *builder) addPart(spec object) string {
	name := fmt.Sprintf("%s__%d", b.Name, len(b.parts)+1)
	b.parts = append(b.parts, spec.with("name", name).with("hidden", true))
	return name
}

// use makes a measure or metric an operand of this one, with its own filter and the metric's.
func (b *builder) use(found *operand, in input) (used operand, err error) {
	if found == nil {
		return used, fault.New("it rests on %q, which is left out or missing", in.Name)
	} else if in.OffsetToGrain != "" {
		return used, fault.New("offset_to_grain is not supported")
	}
	used = *found
	used.overTime = used.overTime || in.Offset != nil || b.Type == "cumulative"
	used.filter, err = filterSQL(slices.Concat(in.Filter.Conditions, b.Filter.Conditions), &used, b.Grain)
	for _, f := range used.facts {
		if !slices.Contains(b.result.facts, f) {
			b.result.facts = append(b.result.facts, f)
		}
	}
	b.result.overTime, b.result.lacksWindows = b.result.overTime || used.overTime, b.result.lacksWindows || used.lacksWindows
	return used, err
}

func (b *builder) metricInput(in input) (operand, error) {
	used, err := b.use(b.metricNamed(in.Name), in)
	if err != nil || in.Offset == nil {
		return used, err
	}
	settings, err := in.Offset.spec()
	used.member, used.filter = b.addPart(ofKind("offset", settings.with("measure", used.spec()))), ""
	return used, err
}

func (l *length) grain() string { return strings.TrimSuffix(strings.ToLower(l.Grain), "s") }

func (l *length) spec() (object, error) {
	if l.Count < 1 || l.Count > maxPeriods {
		return object{}, fault.New("a window or offset has from 1 to %d periods", maxPeriods)
	}
	return object{"periods": l.Count, "grain": l.grain()}, checkGrain(l.grain(), grains)
}

// source is what a simple or cumulative metric aggregates. Older manifests name a measure, and newer ones do without.
func (b *builder) source() (operand, error) {
	if in := b.Params.Measure; in != nil {
		return b.use(b.measures[in.Name], *in)
	} else if b.Params.Aggregate == nil {
		return b.metricInput(b.Params.Cumulative.Metric)
	}
	own := *b.Params.Aggregate
	own.Name, own.Expr = b.Name, cmp.Or(b.Params.Expr, own.Expr)
	at := slices.IndexFunc(b.models, func(m *model) bool { return m.Name == own.Model })
	if at < 0 {
		return b.use(nil, input{Name: own.Model})
	}
	added, err := b.models[at].addMeasure(own)
	if err != nil {
		return operand{}, err
	}
	return b.use(added, input{})
}

func (b *builder) filling() filling {
	if in := b.Params.Measure; in != nil {
		return filling{in.FillsGaps || b.Params.FillsGaps, cmp.Or(in.NullsAs, b.Params.NullsAs)}
	}
	return b.Params.filling
}

// filled is a derived metric that gives an operand's value, or fill_nulls_with.
func (b *builder) filled(from operand) (object, error) {
	expr, fill := from.braced(), b.filling().NullsAs
	if fill != "" && fill != "0" && from.emptyIsZero {
		return nil, fault.New("fill_nulls_with is %s, and an empty sum or count is 0 here", fill)
	} else if fill != "" {
		expr = fmt.Sprintf("coalesce(%s, %s)", expr, fill)
	}
	return ofKind("derived", object{"expr": expr}), nil
}

func (b *builder) simple() (object, error) {
	from, err := b.source()
	if err != nil {
		return nil, err
	}
	b.result.emptyIsZero = from.emptyIsZero
	spec, err := b.filled(from)
	if err != nil {
		return nil, err
	}
	return spec.with("fill_gaps", b.filling().FillsGaps), nil
}

func (b *builder) cumulative() (object, error) {
	from, err := b.source()
	if err != nil {
		return nil, err
	}
	params := b.Params.Cumulative
	trailing, toDate, periodAgg := cmp.Or(params.Trailing, b.Params.Trailing), strings.ToLower(cmp.Or(params.ToDate, b.Params.ToDate)), cmp.Or(params.PeriodAgg, "first")
	// dbt has a row for a day with an empty window only if it joins the time spine.
	hasEveryDay := b.filling().FillsGaps || b.metrics[params.Metric.Name].Params.FillsGaps
	settings, grain := object{"measure": from.spec(), "period_agg": periodAgg}.with("skip_empty", !hasEveryDay), "day"
	if trailing != nil {
		var span object
		span, err = trailing.spec()
		settings["window"], grain = object{"trailing": span}, trailing.grain()
	} else if toDate != "" {
		settings["window"], grain, err = object{"grain_to_date": object{"grain": toDate}}, toDate, checkGrain(toDate, grains)
	} else if periodAgg == "last" {
		delete(settings, "skip_empty") // A running total's last day is empty only if all are.
	}
	switch own := from.facts[0].elements[from.facts[0].time].Params.Grain; {
	case err != nil:
		return nil, err
	case from.lacksWindows:
		return nil, fault.New("a percentile or a non-additive measure cannot be put in a window")
	case !stepsAlike(own, grain, periodAgg, trailing != nil):
		return nil, fault.New("dbt moves its window by the %s, and we would by the day", own)
	case hasEveryDay && periodAgg == "last" && trailing != nil && own == "day" && slices.Index(grains, grain) > slices.Index(grains, "week"):
		return nil, fault.New("dbt's month up to April 30 begins on March 31, and ours on April 1")
	case b.filling().NullsAs == "":
		return ofKind("cumulative", settings), nil
	}
	return b.filled(operand{member: b.addPart(ofKind("cumulative", settings)), emptyIsZero: from.emptyIsZero})
}

// stepsAlike reports whether dbt shows the same window for a longer period as we do.
// It picks among steps of the time's own grain, and we among days, or hours for a window of hours.
func stepsAlike(own, windowGrain, periodAgg string, isTrailing bool) bool {
	isCoarse := slices.Index(grains, own) > slices.Index(grains, "day")
	return own == "day" || own == "hour" && windowGrain == "hour" || periodAgg == "last" && !isTrailing ||
		isCoarse && (periodAgg == "first" || periodAgg == "last" && windowGrain == own)
}

func (b *builder) derived() (object, error) {
	operands := map[string]string{}
	for _, in := range b.Params.Metrics {
		used, err := b.metricInput(in)
		if err != nil {
			return nil, err
		}
		operands[sqltext.LowerASCII(cmp.Or(in.Alias, in.Name))] = used.braced()
	}
	plain := withoutComments(b.Params.Expr)
	expr := replaceColumns(plain, func(name string) string { return cmp.Or(operands[sqltext.FoldName(name)], name) })
	if expr == plain {
		return nil, fault.New("its expression names none of its metrics")
	}
	return ofKind("derived", object{"expr": expr}), checkSQL(b.Params.Expr)
}
