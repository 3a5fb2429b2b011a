package settings

import (
	"cmp"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"mcp_endpoint/gosrc/fault"
)

// field is one setting in a group such as Calls.
type field struct {
	reflect.StructTag
	name string
	// value points at the group's field.
	value any
}

func fields(group any) iter.Seq[field] {
	return func(yield func(field) bool) {
		whole := reflect.ValueOf(group).Elem()
		for _, declared := range reflect.VisibleFields(whole.Type()) {
			value := whole.FieldByIndex(declared.Index).Addr().Interface()
			if !declared.Anonymous && !yield(field{declared.Tag, declared.Tag.Get("name"), value}) {
				return
			}
		}
	}
}

// set takes a value as Postgres holds it: in the setting's base unit, and already in range.
func (f field) set(text string) (err error) {
	switch value := f.value.(type) {
	case *string:
		*value = text
	case *[]string:
		*value = entries(text)
	case interface{ Set(string) error }:
		err = value.Set(text)
	case *bool:
		*value = text == "on"
		if !*value && text != "off" {
			err = fmt.Errorf("%q is neither on nor off", text)
		}
	case *int:
		*value, err = strconv.Atoi(text)
	case *int64:
		if *value, err = strconv.ParseInt(text, 10, 64); f.Get("unit") == "kB" {
			*value <<= 10
		}
	case *time.Duration:
		*value, err = time.ParseDuration(text + "ms")
	}
	return err
}

// Defaults returns a group with every setting at its default.
func Defaults[Group any]() (group Group) {
	for f := range fields(&group) {
		_ = f.set(f.Get("default")) // A test reads them all.
	}
	return group
}

// Read fills each group, given by pointer, from the values that the supervisor sends. None may be missing.
func Read(values map[string]string, groups ...any) error {
	for _, group := range groups {
		for f := range fields(group) {
			text, sent := values[f.name]
			if !sent {
				return fmt.Errorf("the preloaded library has no setting %s%s: restart Postgres to load the new one", Prefix, f.name)
			}
			if err := f.set(text); err != nil {
				return Invalid(f.name, err)
			}
		}
	}
	return nil
}

// Invalid says which setting an error is about.
func Invalid(name string, err error) error { return fault.New("%s: %w", fault.Setting(name), err) }

// Check does for flags what Postgres does for settings: it refuses a value that is out of range.
func Check(group any) error {
	for f := range fields(group) {
		value, choices := reflect.ValueOf(f.value).Elem(), strings.Fields(f.Get("choices"))
		if len(choices) > 0 && !slices.Contains(choices, value.String()) {
			return fault.New("%s must be one of %s", fault.Setting(f.name), strings.Join(choices, ", "))
		}
		if least, err := strconv.ParseInt(f.Get("min"), 10, 64); err == nil && value.Int() < least {
			return fault.New("%s must be at least %d", fault.Setting(f.name), least)
		}
		if most, err := strconv.ParseInt(f.Get("max"), 10, 64); err == nil && value.Int() > most {
			return fault.New("%s must be at most %d", fault.Setting(f.name), most)
		}
	}
	return nil
}

// AddFlags offers each setting that has help as a flag. The group's present values are the defaults.
func AddFlags(flags *pflag.FlagSet, group any) {
	for f := range fields(group) {
		name, help := strings.ReplaceAll(f.name, "_", "-"), f.Get("help")
		if help == "" {
			continue
		}
		if f.Get("list") != "" {
			flags.Var(&listFlag{field: f}, name, help)
			continue
		}
		switch value := f.value.(type) {
		case *string:
			flags.StringVar(value, name, *value, help)
		case *bool:
			flags.BoolVar(value, name, *value, help)
			flags.Lookup(name).Value = switchFlag{flags.Lookup(name).Value}
		case *int:
			flags.IntVar(value, name, *value, help)
		case *int64:
			flags.Int64Var(value, name, *value, help)
		case *time.Duration:
			flags.DurationVar(value, name, *value, help)
		}
	}
}

// switchFlag also takes on and off, as its setting does.
type switchFlag struct{ pflag.Value }

func (s switchFlag) Set(text string) error {
	return s.Value.Set(cmp.Or(map[string]string{"on": "true", "off": "false"}[text], text))
}

// listFlag reads a list as its setting does. The first use replaces the default, and later ones add to that.
type listFlag struct {
	field
	given []string
}

func (l *listFlag) Set(text string) error {
	l.given = append(l.given, text)
	return l.set(strings.Join(l.given, ","))
}

func (l *listFlag) String() string {
	return strings.Trim(fmt.Sprint(reflect.ValueOf(l.value).Elem()), "[]")
}

func (l *listFlag) Type() string { return l.Get("list") }
