package semantic

import (
	"regexp"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/sqltext"
)

// equality matches a term of a condition that compares two columns, either of which may be cast.
var equality = regexp.MustCompile(`^("[^"]+"(?:::\w+)?)(=|(?i:operator)\(\w+\.=\))("[^"]+"(?:::\w+)?)$`)

// link is a relationship, which can be followed from either end.
type link struct {
	owner, target *Model
	// Relationship is empty if the caller cannot see it.
	Relationship
	// manyOwners says that a row of the target may match several of the owner, and manyTargets the reverse.
	manyOwners, manyTargets bool
	// names has model.relationship for each declaration of it.
	names []string
}

func newLink(owner, target *Model, relationship Relationship) *link {
	return &link{
		owner: owner, target: target, Relationship: relationship,
		manyOwners: isFromMany(relationship.Kind), manyTargets: isToMany(relationship.Kind),
		names: []string{owner.Name + "." + relationship.Name},
	}
}

func isFromMany(kind string) bool { return strings.HasPrefix(kind, "many_") }

func isToMany(kind string) bool { return strings.HasSuffix(kind, "_many") }

// linksBetween returns the links that either model declares to the other, each once.
func linksBetween(a, b *Model) (links []*link) {
	if a.Name > b.Name {
		a, b = b, a
	}
	for _, ends := range [][2]*Model{{a, b}, {b, a}} {
		for i, target := range ends[0].Targets {
			if target != ends[1].Name {
				continue
			}
			var relationship Relationship
			if ends[0].State == Readable {
				relationship = ends[0].Relationships[i]
			}
			added := newLink(ends[0], ends[1], relationship)
			if same := slices.IndexFunc(links, added.sameAs); same >= 0 {
				links[same].merge(added)
			} else {
				links = append(links, added)
			}
		}
	}
	return links
}

// merge takes in another declaration of the link. If the two disagree, the cautious one holds.
func (l *link) merge(other *link) {
	l.manyOwners = l.manyOwners || other.fansOutTo(l.owner)
	l.manyTargets = l.manyTargets || other.fansOutTo(l.target)
	l.names = append(l.names, other.names...)
}

func (l *link) is(other *link) bool { return other != nil && l.names[0] == other.names[0] }

func (l *link) other(end *Model) *Model {
	if end == l.owner {
		return l.target
	}
	return l.owner
}

// fansOutTo reports whether a row at the other end may match several rows of this model.
func (l *link) fansOutTo(end *Model) bool {
	if end == l.owner {
		return l.manyOwners
	}
	return l.manyTargets
}

// condition returns On with each column replaced.
func (l *link) condition(replace func(model *Model, column string) string) string {
	var out strings.Builder
	tokens := sqltext.Tokens(l.On)
	for i := 0; i < len(tokens); i++ {
		model, dot := l.modelCalled(tokens[i]), nextToken(tokens, i)
		column := nextToken(tokens, dot)
		after := nextToken(tokens, column)
		// A schema may have a model's name: what follows it then is a function or an operator.
		if model != nil && after < len(tokens) && tokens[dot] == "." && tokens[after] != "(" && !strings.ContainsAny(tokens[column][:1], "=<>~@*") {
			out.WriteString(replace(model, tokens[column]))
			i = column
		} else {
			out.WriteString(tokens[i])
		}
	}
	return out.String()
}

func (l *link) modelCalled(token string) *Model {
	switch sqltext.FoldName(token) {
	case "this":
		return l.owner
	case sqltext.FoldName(l.target.Name), sqltext.FoldName(l.target.Alias):
		return l.target
	}
	return nil
}

// sameAs reports whether two links between one pair of models say the same, as when each end declares it.
func (l *link) sameAs(other *link) bool {
	return l.owner.State != Readable || l.target.State != Readable || l.Link != "" && l.Link == other.Link
}

// keyOf returns the columns of one end that the condition sets equal to columns of the other.
func (l *link) keyOf(end *Model) (key []string) {
	own := `"` + end.Name + "."
	condition := l.condition(func(model *Model, column string) string {
		return sqltext.QuoteIdent(model.Name + "." + sqltext.FoldName(column))
	})
	for _, term := range conjuncts(sqltext.Tokens(condition)) {
		parts := equality.FindStringSubmatch(term)
		if parts == nil || strings.Count(term, own) != 1 {
			continue
		}
		for _, side := range []string{parts[1], parts[3]} {
			// A cast could make two values of the key equal.
			if strings.HasPrefix(side, own) && strings.HasSuffix(side, `"`) {
				key = including(key, `"`+side[len(own):])
			}
		}
	}
	return key
}

// Neighbour is a relationship as one of its ends sees it.
type Neighbour struct {
	Name        string `json:"name,omitempty"`
	Kind        string `json:"kind"`
	Target      string `json:"target"`
	Description string `json:"description,omitempty"`
}

// Neighbours lists the usable models that a model is related to, whichever end declares it.
func (c *Catalog) Neighbours(model *Model) ([]Neighbour, error) {
	g, err := c.linked()
	if err != nil {
		return nil, err
	}
	var names []string
	if at, exists := slices.BinarySearch(g.names, model.Name); exists {
		names = lists.Map(g.neighbours[at], func(i int) string { return g.names[i] })
	}
	if err := c.Need(Wanted{Outlines: names}); err != nil {
		return nil, err
	}
	amount := map[bool]string{false: "one", true: "many"}
	neighbours := []Neighbour{}
	for _, name := range names {
		other := c.Models[name]
		if other == nil || other.State != Readable {
			continue
		}
		for _, link := range linksBetween(model, other) {
			neighbour := Neighbour{Kind: amount[link.fansOutTo(model)] + "_to_" + amount[link.fansOutTo(other)], Target: name}
			for _, own := range model.Relationships {
				if slices.Contains(link.names, model.Name+"."+own.Name) {
					neighbour.Name, neighbour.Description = own.Name, own.Description
				}
			}
			neighbours = append(neighbours, neighbour)
		}
	}
	return neighbours, nil
}
