package materialize

import "mcp_endpoint/gosrc/tools"

var dropMaterialized = tools.Tool{
	Name:        "drop_materialized",
	Description: "Drop your table materialized.<name>.",
	Params:      []tools.Param{{Name: "name", Kind: tools.String, Required: true}},
	Effect:      tools.Writes, InBlock: true, NeedsExtension: true,
	Run: runDrop,
}

func runDrop(call *tools.Call) error {
	name, err := parseName(call.Args.String("name"))
	if err != nil {
		return err
	}
	if err := setUp(call); err != nil {
		return err
	}
	old, err := lockOwn(call, name, "ACCESS EXCLUSIVE")
	if err != nil {
		return err
	}
	if old != nil {
		call.Conn.Queue("DROP TABLE " + qualified(name))
		if _, err := call.Conn.Exec(forgetOriginsSQL, name); err != nil {
			return err
		}
	}
	return call.WriteJSON(map[string]bool{"dropped": old != nil})
}
