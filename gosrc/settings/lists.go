package settings

import (
	"fmt"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"
)

func entries(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune(", \t\r\n\"", r) })
}

// ToolList says which tools are offered. It is a pflag.Value.
type ToolList []string

var toolEntry = regexp.MustCompile(`^[A-Za-z0-9_*-]+$`)

// Set reads entries that are separated by commas.
func (l *ToolList) Set(list string) error {
	*l = entries(list)
	for _, entry := range *l {
		if !toolEntry.MatchString(entry) {
			return fmt.Errorf("%q cannot name a tool; expected names separated by commas, as in 'query, find_*'", entry)
		}
	}
	return nil
}

func (l *ToolList) String() string { return strings.Join(*l, ", ") }

// Type names the kind of value in a flag's help.
func (*ToolList) Type() string { return "names" }

// Has reports whether an entry stands for the tool or for its toolset.
// A pattern is never tried on the toolset: 'c*' must not bring in all of 'catalog'.
func (l *ToolList) Has(tool, toolset string) bool {
	return slices.ContainsFunc(*l, func(entry string) bool {
		matched, _ := path.Match(entry, tool) // Set admits no malformed pattern.
		return matched || entry == "*" || strings.EqualFold(entry, toolset)
	})
}

// Networks is a list of addresses and CIDR ranges. It is a pflag.Value.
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

func (n *Networks) String() string { return strings.Trim(fmt.Sprint([]netip.Prefix(*n)), "[]") }

// Type names the kind of value in a flag's help.
func (*Networks) Type() string { return "ranges" }

// Has reports whether the address is in one of the ranges.
func (n *Networks) Has(address netip.Addr) bool {
	return slices.ContainsFunc(*n, func(network netip.Prefix) bool { return network.Contains(address.Unmap().WithZone("")) })
}
