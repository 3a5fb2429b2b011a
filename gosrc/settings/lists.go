package settings

import (
	"fmt"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Split cuts a list at each separator that is outside double quotes, and trims the parts. It keeps the empty ones.
func Split(list, separators string) (parts []string) {
	start, quoted := 0, false
	for i, r := range list {
		if r == '"' {
			quoted = !quoted
		} else if !quoted && strings.ContainsRune(separators, r) {
			parts, start = append(parts, strings.TrimSpace(list[start:i])), i+1
		}
	}
	if last := strings.TrimSpace(list[start:]); last != "" {
		parts = append(parts, last)
	}
	return parts
}

var wellQuoted = regexp.MustCompile(`^"([^"]|"")+"$`)

// Unquote reads a part as Postgres reads a name, in double quotes or with none. Any other, or an empty one, is not valid.
func Unquote(part string) (text string, valid bool) {
	if wellQuoted.MatchString(part) {
		return strings.ReplaceAll(part[1:len(part)-1], `""`, `"`), true
	}
	return part, part != "" && !strings.Contains(part, `"`)
}

// entries reads a list whose entries are separated by commas or white space. One that is badly quoted stays as it is.
func entries(list string) []string {
	read := []string{}
	for _, part := range Split(list, ", \t\r\n") {
		if text, _ := Unquote(part); text != "" && part != `""` {
			read = append(read, text)
		}
	}
	return read
}

// ToolList says which tools are offered: those that each of its lists has.
type ToolList [][]string

var toolEntry = regexp.MustCompile(`^[A-Za-z0-9_*-]+$`)

// Set reads entries that are separated by commas.
func (l *ToolList) Set(list string) error {
	*l = ToolList{entries(list)}
	for _, entry := range entries(list) {
		if !toolEntry.MatchString(entry) {
			return fmt.Errorf("%q cannot name a tool; expected names separated by commas, as in 'query, find_*'", entry)
		}
	}
	return nil
}

// Has reports whether each list has an entry that stands for the tool, or for one of the toolsets that it is in.
// A pattern is never tried on a toolset: 'c*' must not bring in all of 'catalog'.
func (l *ToolList) Has(tool string, toolsets ...string) bool {
	fits := func(entry string) bool {
		matched, _ := path.Match(entry, tool) // Set admits no malformed pattern.
		return matched || entry == "*" || slices.Contains(toolsets, strings.ToLower(entry))
	}
	for _, list := range *l {
		if !slices.ContainsFunc(list, fits) {
			return false
		}
	}
	return len(*l) > 0
}

// Networks is a list of addresses and CIDR ranges.
type Networks []netip.Prefix

// Set reads entries that are separated by commas. After an error the list is unchanged.
func (n *Networks) Set(list string) error {
	var read Networks
	for _, entry := range entries(list) {
		network, err := netip.ParsePrefix(entry)
		if address, notOne := netip.ParseAddr(entry); notOne == nil {
			network, err = address.Prefix(address.BitLen())
		}
		if err != nil {
			return fmt.Errorf("%q is neither an IP address nor a range such as 10.0.0.0/8", entry)
		}
		if network != network.Masked() {
			return fmt.Errorf("%q could mean the address %s or the range %s; write one of those", entry, network.Addr(), network.Masked())
		}
		if address := network.Addr(); address.Is4In6() {
			network = netip.PrefixFrom(address.Unmap(), network.Bits()-96)
		}
		read = append(read, network)
	}
	*n = read
	return nil
}

// Has reports whether the address is in one of the ranges.
func (n *Networks) Has(address netip.Addr) bool {
	return slices.ContainsFunc(*n, func(network netip.Prefix) bool { return network.Contains(address.Unmap().WithZone("")) })
}

// within returns the addresses that both allow. An empty list allows any.
func (n *Networks) within(other Networks) Networks {
	if len(*n) == 0 || len(other) == 0 {
		return slices.Concat(*n, other)
	}
	both := Networks{{}} // This range has no address, and keeps the list from being empty.
	for _, own := range *n {
		for _, theirs := range other {
			if own.Overlaps(theirs) {
				both = append(both, slices.MaxFunc(Networks{own, theirs}, func(a, b netip.Prefix) int { return a.Bits() - b.Bits() }))
			}
		}
	}
	return both
}
