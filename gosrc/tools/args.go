package tools

import (
	"fmt"
	"math"
	"net/url"
	"strconv"
	"strings"

	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/rawjson"
)

// Args holds checked arguments by name; an omitted one is absent. A scalar is its exact text, so no number
// passes through a float. An array is a []any, an object is Args, and null, where it is kept, is nil.
type Args map[string]any

// Has reports whether the argument was given.
func (a Args) Has(name string) bool {
	_, given := a[name]
	return given
}

// String returns a scalar's text, or "".
func (a Args) String(name string) string {
	text, _ := a[name].(string)
	return text
}

// Bool returns a boolean argument, or otherwise.
func (a Args) Bool(name string, otherwise bool) bool {
	if !a.Has(name) {
		return otherwise
	}
	return a[name] == "true"
}

// Int returns an integer argument, held within 32 bits so that it is safe as a count, or otherwise.
func (a Args) Int(name string, otherwise int) int {
	if !a.Has(name) {
		return otherwise
	}
	number, _ := strconv.ParseInt(a.String(name), 10, 64) // Out of range gives the nearest value.
	return int(max(math.MinInt32, min(number, math.MaxInt32)))
}

// Positive is Int for an argument that must be at least 1.
func (a Args) Positive(name string, otherwise int) (int, error) {
	number := a.Int(name, otherwise)
	if number < 1 {
		return 0, fmt.Errorf("argument '%s' must be at least 1", name)
	}
	return number, nil
}

// Strings returns the texts in an array of scalars.
func (a Args) Strings(name string) []string { return elementsOf[string](a[name]) }

// Objects returns the objects in an array.
func (a Args) Objects(name string) []Args { return elementsOf[Args](a[name]) }

// Object returns an object argument, which is empty if it was omitted.
func (a Args) Object(name string) Args {
	object, _ := a[name].(Args)
	return object
}

// StringMap returns an object of scalars, without its nulls.
func (a Args) StringMap(name string) map[string]string {
	object := a.Object(name)
	texts := make(map[string]string, len(object))
	for key, value := range object {
		if text, ok := value.(string); ok {
			texts[key] = text
		}
	}
	return texts
}

func elementsOf[T any](array any) []T {
	elements, _ := array.([]any)
	return lists.Map(elements, func(element any) T {
		typed, _ := element.(T)
		return typed
	})
}

// SQL is the statement that a built-in tool was given, if it takes just one.
func (a Args) SQL() string { return a.String("sql") }

// Loggable is a call's arguments as JSON text, as ReadArgs sees them, and without the secrets of a URL.
// It stops soon after size bytes.
func Loggable(arguments rawjson.Value, size int) string {
	var members []string
	left := size
	for name, value := range unwrap(arguments).Members() {
		if name == "url" && value.IsString() {
			value = rawjson.AppendString(nil, withoutSecrets(value.String()))
		}
		member := string(rawjson.AppendString(nil, name[:min(len(name), size)])) + ":" + string(value[:min(len(value), size)])
		members, left = append(members, member), left-len(member)
		if left < 0 {
			break
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

// withoutSecrets leaves out the parts of a URL where passwords and signatures go.
func withoutSecrets(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return "..."
	}
	return (&url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path}).String()
}
