// Package semantic holds the tools that answer questions in the vocabulary of semantic models.
package semantic

import "mcp_endpoint/gosrc/tools"

// Toolset is list_semantic_models, describe_semantic_model and semantic_query.
var Toolset = tools.Toolset{
	Name:     "semantic",
	ListedIf: "EXISTS (SELECT FROM aidb.model_access WHERE is_granted)",
	Tools:    []tools.Tool{listModels, describeModel, semanticQuery},
}
