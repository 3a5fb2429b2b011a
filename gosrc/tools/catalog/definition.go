package catalog

import (
	"fmt"
	"slices"
	"strings"

	"mcp_endpoint/gosrc/fault"
	"mcp_endpoint/gosrc/lists"
	"mcp_endpoint/gosrc/sqltext"
	"mcp_endpoint/gosrc/tools"
)

// definition is a row of aidb.tool_definitions.
type definition struct {
	isFunction, readOnly bool
	// statement has $n for the nth parameter. For a function tool it is just the function's name.
	statement string
	params    []parameter
}

type parameter struct {
	Name, Type                       string
	Kind                             tools.Kind
	Default                          *string
	Required, Array, Named, Variadic bool
	// Fields are those of a composite type, in its order.
	Fields []parameter
}

var fieldEscaper = strings.NewReplacer(`"`, `\"`, `\`, `\\`)

func (p parameter) declared() tools.Param {
	param := tools.Param{Name: p.Name, Kind: p.Kind, Array: p.Array, Required: p.Required}
	if p.Fields != nil {
		param.Fields = lists.Map(p.Fields, parameter.declared)
	}
	return param
}

func (d *definition) tool(name string) *tools.Tool {
	return &tools.Tool{Name: name, Effect: effect(d.readOnly), KeepsEmpty: true, Params: lists.Map(d.params, parameter.declared), Run: d.run}
}

func (d *definition) canKeepPlan() bool {
	return d.readOnly && !slices.ContainsFunc(d.params, parameter.hasUserType)
}

// hasUserType goes by the schema. Only a built-in type that is a keyword, such as integer, is stored without one.
func (p parameter) hasUserType() bool {
	return strings.Contains(p.Type, ".") && !strings.HasPrefix(p.Type, "pg_catalog.")
}

func (d *definition) run(call *tools.Call) error {
	err := checkZones(call, d.params, call.Args)
	if err != nil {
		return err
	}
	if d.isFunction {
		return d.callFunction(call)
	}
	args := make([]any, len(d.params))
	for i, param := range d.params {
		if call.Args.Has(param.Name) {
			args[i] = param.text(call.Args[param.Name])
		} else if param.Default != nil {
			args[i] = *param.Default
		}
	}
	return call.WriteObjects(d.statement, args...)
}

// callFunction leaves omitted arguments out of the call, so that the function's own defaults apply.
func (d *definition) callFunction(call *tools.Call) error {
	var (
		list    []string
		args    []any
		omitted string
	)
	for _, param := range d.params {
		if !call.Args.Has(param.Name) {
			omitted = param.Name
			continue
		}
		args = append(args, param.text(call.Args[param.Name]))
		item := fmt.Sprintf("$%d::%s", len(args), param.Type)
		if omitted != "" {
			// Postgres cannot skip an argument of a variadic function, even by name.
			if !param.Named || d.params[len(d.params)-1].Variadic {
				return fault.New("argument '%s' can be given only together with '%s'", param.Name, omitted)
			}
			item = sqltext.QuoteIdent(param.Name) + " => " + item
		}
		if param.Variadic {
			item = "VARIADIC " + item
		}
		list = append(list, item)
	}
	return call.WriteObjects(fmt.Sprintf("SELECT * FROM %s(%s)", d.statement, strings.Join(list, ", ")), args...)
}

// withRows turns each object in an argument into the literal of a row. A field that is left out is null.
func (p parameter) withRows(arg any) any {
	switch arg := arg.(type) {
	case []any:
		return lists.Map(arg, p.withRows)
	case tools.Args:
		return "(" + strings.Join(lists.Map(p.Fields, func(field parameter) string {
			if text, given := field.text(arg[field.Name]).(string); given {
				return `"` + fieldEscaper.Replace(text) + `"`
			}
			return ""
		}), ",") + ")"
	}
	return arg
}

// text turns an array or an object into a literal. A scalar is text already, or nil.
func (p parameter) text(arg any) any {
	arg = p.withRows(arg)
	elements, isArray := arg.([]any)
	switch {
	case !isArray:
		return arg
	case p.Type == "pg_catalog.box[]": // The one built-in type with a delimiter of its own.
		return sqltext.ArrayLiteral(elements, ";")
	}
	return sqltext.ArrayLiteral(elements, ",")
}
