package settings

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

// ReadReported returns the policy that Postgres reported at a login. After an error, it has the values that could be read.
func ReadReported(reported map[string]string) (Policy, error) {
	var missing error
	values := map[string]string{}
	for _, full := range PolicyNames {
		name := strings.TrimPrefix(full, Prefix)
		if value, found := reported[full]; found {
			values[name] = value
		} else {
			missing = errors.Join(missing, Invalid(name, errors.New("the server did not report it")))
		}
	}
	policy, err := Defaults[Policy]().With(nil, values)
	return policy, errors.Join(missing, err)
}

// Changed returns the reported policy settings that are not at their defaults, by their short names.
func Changed(reported map[string]string) map[string]string {
	changed := map[string]string{}
	for f := range fields(&Policy{}) {
		if value, found := reported[Prefix+f.name]; found && f.plain(value) != f.Get("default") {
			changed[f.name] = value
		}
	}
	return changed
}

// Typed returns the settings whose flags were given.
func Typed(flags *pflag.FlagSet) (names []string) {
	flags.Visit(func(flag *pflag.Flag) { names = append(names, strings.ReplaceAll(flag.Name, "-", "_")) })
	return names
}

// With applies each layer's values, which are written as for ALTER ROLE. A setting that is in firm, or in an earlier
// layer, can only become stricter. After an error, the policy has the values that could be read.
func (p Policy) With(firm []string, layers ...map[string]string) (Policy, error) {
	var failures error
	firm = slices.Clone(firm)
	for _, layer := range layers {
		unread := maps.Clone(layer)
		for f := range fields(&p) {
			text, given := layer[f.name]
			if !given {
				continue
			}
			delete(unread, f.name)
			before := reflect.ValueOf(f.value).Elem().Interface()
			err := f.set(f.plain(text))
			if err != nil {
				failures = errors.Join(failures, Invalid(f.name, err))
			}
			if slices.Contains(firm, f.name) {
				f.tighten(before)
			}
			firm = append(firm, f.name)
		}
		for name := range unread {
			failures = errors.Join(failures, fmt.Errorf("this program does not know the setting %q", name))
		}
	}
	return p, errors.Join(failures, Check(&p))
}

var (
	quantity = regexp.MustCompile(`^\s*(\S*[0-9.])\s*([A-Za-z]*)\s*$`)
	// The units that Postgres takes, in milliseconds and in bytes.
	timeUnits = map[string]float64{"": 1, "us": 1e-3, "ms": 1, "s": 1e3, "min": 60e3, "h": 3600e3, "d": 86400e3}
	sizeUnits = map[string]float64{"": 1, "B": 1, "kB": 1 << 10, "MB": 1 << 20, "GB": 1 << 30, "TB": 1 << 40}
	booleans  = map[string]string{
		"true": "on", "t": "on", "yes": "on", "y": "on", "1": "on", "on": "on",
		"false": "off", "f": "off", "no": "off", "n": "off", "0": "off", "off": "off",
	}
)

// plain turns a value as it was written into the form that set takes. What it cannot read, it leaves for set to refuse.
func (f field) plain(written string) string {
	units := sizeUnits
	switch f.value.(type) {
	case *bool:
		return cmp.Or(booleans[strings.ToLower(written)], written)
	case *string:
		return strings.ToLower(written)
	case *time.Duration:
		units = timeUnits
	case *int, *int64:
	default:
		return written
	}
	parts := quantity.FindStringSubmatch(written)
	if parts == nil {
		return written
	}
	number, err := strconv.ParseFloat(parts[1], 64)
	if err != nil || units[parts[2]] == 0 {
		return written
	}
	if parts[2] != "" {
		number *= units[parts[2]] / units[f.Get("unit")]
	}
	return strconv.FormatFloat(math.Round(number), 'f', 0, 64)
}

// tighten makes the setting allow only what the other value allows too.
func (f field) tighten(other any) {
	switch value := f.value.(type) {
	case *ToolList:
		*value = append(*value, other.(ToolList)...)
	case *Networks:
		*value = value.within(other.(Networks))
	default:
		own, rival := reflect.ValueOf(value).Elem(), reflect.ValueOf(other)
		if f.laxity(rival) < f.laxity(own) {
			own.Set(rival)
		}
	}
}

// laxity orders a setting's values, the strictest first. Choices are listed from the laxest.
func (f field) laxity(value reflect.Value) int64 {
	switch {
	case fmt.Sprint(value) == f.Get("laxest"):
		return math.MaxInt64
	case value.CanInt():
		return value.Int()
	}
	return -int64(slices.Index(strings.Fields(f.Get("choices")), value.String()))
}
