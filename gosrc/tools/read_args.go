package tools

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/memory"
	"mcp_endpoint/gosrc/rawjson"
)

const (
	// maxArgumentValues bounds the values in one call's arguments.
	maxArgumentValues = 100_000
	// valueCost is the memory that a value takes beside its text, here and in the copies that a tool makes.
	valueCost = 320
)

var (
	numberText = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$|^[-+]?Infinity$|^NaN$`)
	jsonStart  = regexp.MustCompile(`^" *[{[]`)
	// The bounds keep 1e999999999 from being multiplied out.
	integerText = regexp.MustCompile(`^[-+]?\d{1,40}(\.\d{0,40})?([eE][-+]?\d{1,2})?$`)
)

// ReadArgs checks a call's arguments against the tool's parameters. Models often send a value as a string,
// so each is read by its declared kind, wherever that loses nothing. The lease pays for the values.
func (t *Tool) ReadArgs(arguments rawjson.Value, lease *memory.Lease) (Args, error) {
	if arguments = unwrap(arguments); !arguments.IsNull() && !arguments.IsObject() {
		return nil, errors.New("arguments must be an object")
	}
	reader := argReader{keepsEmpty: t.KeepsEmpty, lease: lease}
	return reader.object("", t.Params, arguments)
}

type argReader struct {
	keepsEmpty bool
	values     int
	lease      *memory.Lease
}

func (r *argReader) object(path string, params []Param, object rawjson.Value) (Args, error) {
	args := make(Args, len(params))
	for name, value := range object.Members() {
		i := slices.IndexFunc(params, func(param Param) bool { return param.Name == name })
		if i < 0 {
			return nil, unknownArgument(path+name, params)
		}
		if !r.keepsEmpty && (value.IsNull() || string(value) == `""` && !params[i].Required) {
			continue
		}
		var err error
		if args[name], err = r.value(path+name, params[i], value); err != nil {
			return nil, err
		}
	}
	for _, param := range params {
		if param.Required && !args.Has(param.Name) {
			return nil, fmt.Errorf("missing required argument '%s%s'", path, param.Name)
		}
	}
	return args, nil
}

func unknownArgument(name string, params []Param) error {
	names := lists.Map(params, func(param Param) string { return param.Name })
	if len(names) == 0 {
		return fmt.Errorf("unknown argument '%.100s'; this tool takes none", name)
	}
	return fmt.Errorf("unknown argument '%.100s'; expected: %s", name, strings.Join(names, ", "))
}

func (r *argReader) count() error {
	if r.values++; r.values > maxArgumentValues {
		return fmt.Errorf("the arguments hold more than %d values", maxArgumentValues)
	}
	return r.lease.Reserve(valueCost)
}

func (r *argReader) value(path string, param Param, value rawjson.Value) (any, error) {
	if err := r.count(); err != nil {
		return nil, err
	}
	switch {
	case value.IsNull() && r.keepsEmpty:
		return nil, nil
	case param.Array:
		return r.array(path, param, unwrap(value))
	case param.Kind == Object && param.Fields == nil && unwrap(value).IsArray():
		return r.pairs(path, unwrap(value))
	case param.Kind == Vector && value.IsArray():
		return string(value), nil
	case param.Kind == Object && r.keepsEmpty && bytes.HasPrefix(value, []byte(`"(`)): // A row as Postgres writes it.
		return value.Text()
	case param.Kind == Object:
		return r.members(path, param, unwrap(value))
	}
	text, err := scalarText(param, value)
	if err != nil {
		return nil, fmt.Errorf("argument '%s' %w", path, err)
	}
	return text, nil
}

func (r *argReader) array(path string, param Param, array rawjson.Value) ([]any, error) {
	if !array.IsArray() {
		return nil, fmt.Errorf("argument '%s' must be an array", path)
	}
	elements := []any{}
	for value := range array.Elements() {
		// A Postgres array may have more dimensions than its type shows.
		param.Array = r.keepsEmpty && value.IsArray() && param.Kind != JSON && param.Kind != Vector
		element, err := r.value(fmt.Sprintf("%s[%d]", path, len(elements)), param, value)
		if err != nil {
			return nil, err
		}
		elements = append(elements, element)
	}
	return elements, nil
}

func (r *argReader) members(path string, param Param, object rawjson.Value) (Args, error) {
	if !object.IsObject() {
		return nil, fmt.Errorf("argument '%s' must be an object", path)
	}
	if param.Fields != nil {
		return r.object(path+".", param.Fields, object)
	}
	members := Args{}
	for name, value := range object.Members() {
		var err error
		if value.IsNull() {
			members[name], err = nil, r.count()
		} else {
			members[name], err = r.value(fmt.Sprintf("%s.%.100s", path, name), Param{Kind: String}, value)
		}
		if err != nil {
			return nil, err
		}
	}
	return members, nil
}

// pairs reads an array of {name, value} as an object. A value that is left out is null.
func (r *argReader) pairs(path string, array rawjson.Value) (Args, error) {
	members := Args{}
	for element := range array.Elements() {
		place := fmt.Sprintf("%s[%d]", path, len(members))
		pair, err := r.members(place, Param{Kind: Object}, element)
		if err != nil {
			return nil, err
		}
		name, value := pair.String("name"), pair["value"]
		if delete(pair, "value"); name == "" || len(pair) > 1 || members.Has(name) {
			return nil, fmt.Errorf(`argument '%s' must be {"name": ..., "value": ...}, with a name of its own`, place)
		}
		members[name] = value
	}
	return members, nil
}

// unwrap opens an array or object that was sent as a string of JSON.
func unwrap(value rawjson.Value) rawjson.Value {
	if value.IsString() {
		if inner, err := rawjson.Parse([]byte(value.String())); err == nil && (inner.IsArray() || inner.IsObject()) {
			return inner
		}
	}
	return value
}

// scalarText gives a value as Postgres reads it. Its error completes a sentence about the argument.
func scalarText(param Param, value rawjson.Value) (string, error) {
	if param.Kind == JSON {
		if value = unwrap(value); value.IsString() && jsonStart.Match(value) {
			return "", errors.New("is a string that starts like an object or array but is not valid JSON")
		}
		return string(value), nil
	}
	text, err := value.Text()
	if err != nil {
		return "", err
	}
	isScalar := !value.IsNull() && !value.IsArray() && !value.IsObject()
	switch param.Kind {
	case Integer:
		if small, err := strconv.ParseInt(text, 10, 64); err == nil {
			return strconv.FormatInt(small, 10), nil
		}
		if integerText.MatchString(text) {
			if number, ok := new(big.Rat).SetString(text); ok && number.IsInt() {
				return number.Num().String(), nil
			}
		}
		return "", fmt.Errorf("must be an integer, not %.40s", value)
	case Number:
		isScalar = numberText.MatchString(text)
	case Boolean:
		text = strings.ToLower(text)
		isScalar = text == "true" || text == "false"
	case Bytes:
		decoded, err := base64.StdEncoding.DecodeString(text)
		if err != nil || !value.IsString() {
			return "", errors.New("must be a string of padded base64")
		}
		return `\x` + hex.EncodeToString(decoded), nil
	}
	if !isScalar {
		return "", fmt.Errorf("must be a %s, not %.40s", param.Kind, value)
	}
	if param.Enum != nil && !slices.Contains(param.Enum, text) {
		return "", fmt.Errorf("must be one of %s, not %.40s", strings.Join(param.Enum, ", "), value)
	}
	return text, nil
}
