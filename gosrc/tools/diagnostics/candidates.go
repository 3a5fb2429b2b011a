package diagnostics

import (
	"regexp"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/sqltext"
)

const (
	maxIndexKeys = 3
	// maxKeysOfAUse bounds the combinations that are tried for one table in one statement.
	maxKeysOfAUse = 4
)

var (
	// Postgres prints a varchar column with a cast that an index does not need.
	castToText = regexp.MustCompile(`^\(([\w$]+|"[^"]*")\)::(?:pg_catalog\.)?text$`)
	extreme    = regexp.MustCompile(`^(?:min|max)\(([^()]+)\)$`)
	operators  = slices.Concat([]string{"=", "IS", "<", "<=", ">", ">="}, searchOperators)
	sortOrder  = regexp.MustCompile(`( DESC)?( NULLS (FIRST|LAST))?$`)
)

// planNode is a node of EXPLAIN (VERBOSE, FORMAT JSON), in which a column in a condition has the alias of its table.
type planNode struct {
	Cost          float64 `json:"Total Cost"`
	Schema, Alias string
	Relation      string `json:"Relation Name"`
	Index         string `json:"Index Name"`
	Filter        string
	IndexCond     string   `json:"Index Cond"`
	HashCond      string   `json:"Hash Cond"`
	MergeCond     string   `json:"Merge Cond"`
	JoinFilter    string   `json:"Join Filter"`
	SortKey       []string `json:"Sort Key"`
	Output        []string
	Plans         []planNode
}

func (n *planNode) walk(visit func(*planNode)) {
	visit(n)
	for i := range n.Plans {
		n.Plans[i].walk(visit)
	}
}

// scanned is a table as a plan names it.
type scanned struct{ schema, relation string }

// use is how a statement reads one table. Each key is a column or an expression, as CREATE INDEX takes it.
type use struct {
	table                 scanned
	equal, ranged, sorted []string
	searches              []search
}

// uses holds them by alias.
type uses map[string]*use

func usesOf(plan *planNode) uses {
	found := uses{}
	plan.walk(func(node *planNode) {
		if node.Relation != "" {
			found[node.Alias] = &use{table: scanned{node.Schema, node.Relation}}
		}
	})
	plan.walk(func(node *planNode) {
		for _, condition := range []string{node.Filter, node.IndexCond, node.HashCond, node.MergeCond, node.JoinFilter} {
			found.noteComparisons(condition, condition == node.IndexCond)
		}
		found.noteOrder(node.SortKey)
		for _, output := range node.Output {
			found.noteExtreme(output)
		}
	})
	return found
}

// noteComparisons relies on Postgres printing each comparison in brackets of its own, with spaces around the operator.
func (u uses) noteComparisons(condition string, indexed bool) {
	type group struct {
		start, operatorAt int
		operator          string
	}
	open := []group{{}}
	for offset, token := range sqltext.Scan(condition) {
		inner := &open[len(open)-1]
		switch {
		case token == "(":
			open = append(open, group{start: offset + 1})
		case token == ")" && len(open) > 1:
			if open = open[:len(open)-1]; inner.operator != "" {
				left, right := condition[inner.start:inner.operatorAt-1], condition[min(offset, inner.operatorAt+len(inner.operator)+1):offset]
				u.noteOperand(left, inner.operator)
				u.noteOperand(right, inner.operator)
				if !indexed {
					u.noteSearch(left, inner.operator, right)
				}
			}
		case inner.operator == "" && offset > inner.start && condition[offset-1] == ' ':
			if word, _, _ := strings.Cut(condition[offset:], " "); slices.Contains(operators, word) {
				inner.operator, inner.operatorAt = word, offset
			}
		}
	}
	// A boolean column is a condition by itself.
	for part := range strings.SplitSeq(condition, " AND ") {
		if use, key := u.keyOf(strings.TrimPrefix(strings.Trim(part, "()"), "NOT ")); use != nil && key[0] != '(' {
			use.equal = lists.AppendNew(use.equal, key)
		}
	}
}

func (u uses) noteOperand(operand, operator string) {
	switch use, key := u.keyOf(operand); {
	case use == nil:
	case operator == "=" || operator == "IS":
		use.equal = lists.AppendNew(use.equal, key)
	case operator == "~~":
		use.ranged = lists.AppendNew(use.ranged, key+" text_pattern_ops")
	case !slices.Contains(searchOperators, operator):
		use.ranged = lists.AppendNew(use.ranged, key)
	}
}

// noteExtreme looks for min or max of a column. In a plan with one table, an output has no alias.
func (u uses) noteExtreme(output string) {
	match := extreme.FindStringSubmatch(output)
	if match == nil {
		return
	}
	if len(u) == 1 {
		for alias := range u {
			u.noteOperand(sqltext.QuoteIdent(alias)+"."+match[1], "<")
		}
	}
	u.noteOperand(match[1], "<")
}

// noteOrder keeps the leading sort keys that belong to one table. An index can be read backwards,
// so it needs their directions only if they differ.
func (u uses) noteOrder(sortKeys []string) {
	var sortedUse *use
	var plain, directed, orders []string
	for _, sortKey := range sortKeys[:min(len(sortKeys), maxIndexKeys)] {
		order := sortOrder.FindString(sortKey)
		use, key := u.keyOf(strings.TrimSuffix(sortKey, order))
		if use == nil || sortedUse != nil && use != sortedUse {
			break
		}
		sortedUse, plain, directed, orders = use, append(plain, key), append(directed, key+order), lists.AppendNew(orders, order)
	}
	if sortedUse == nil {
		return
	}
	if sortedUse.sorted = plain; len(orders) > 1 || strings.Contains(orders[0], "NULLS") {
		sortedUse.sorted = directed
	}
}

// keyOf turns an expression over the columns of one table into an index key. For any other it returns nil.
func (u uses) keyOf(expression string) (owner *use, key string) {
	var bare strings.Builder
	done, lastOffset, last := 0, 0, ""
	for offset, token := range sqltext.Scan(expression) {
		if sqltext.IsParameter(token) {
			return nil, ""
		}
		if next := u.of(sqltext.FoldName(last)); token == "." && next != nil {
			if owner != nil && next != owner {
				return nil, ""
			}
			bare.WriteString(expression[done:lastOffset])
			owner, done = next, offset+1
		}
		lastOffset, last = offset, token
	}
	key = castToText.ReplaceAllString(bare.String()+expression[done:], "$1")
	if len(sqltext.Tokens(key)) > 1 {
		key = "(" + key + ")"
	}
	return owner, key
}

// of finds an alias. That of a partitioned table has no scan, and is taken for its first partition.
func (u uses) of(alias string) *use {
	if first := u[alias+"_1"]; first != nil && u[alias] == nil {
		return first
	}
	return u[alias]
}

// keyLists are the indexes worth a try: each key alone, and keys tested for equality followed by one more, or by the order.
func (u *use) keyLists() (all [][]string) {
	equal, ranged := u.equal[:min(len(u.equal), maxKeysOfAUse)], u.ranged[:min(len(u.ranged), maxKeysOfAUse)]
	starts, ends := [][]string{nil}, [][]string{u.sorted}
	for i, key := range equal {
		starts = append(starts, []string{key})
		for _, second := range equal[i+1:] {
			starts = append(starts, []string{key, second})
		}
	}
	for _, key := range slices.Concat(equal, ranged) {
		ends = append(ends, []string{key})
	}
	for _, start := range starts {
		for _, end := range ends {
			if keys := lists.AppendNew(slices.Clone(start), end...); len(keys) > 0 {
				all = append(all, keys[:min(len(keys), maxIndexKeys)])
			}
		}
	}
	return all
}
