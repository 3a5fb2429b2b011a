// Package semantic holds the tools that answer questions in the vocabulary of semantic models.
package semantic

import "mcp_endpoint/gosrc/tools"

// Toolset is list_semantic_models, describe_semantic_model and semantic_query.
var Toolset = tools.Toolset{
	Name: "semantic",
	Instructions: "Where there are semantic models, get business figures with list_semantic_models, then describe_semantic_model, then semantic_query, " +
		"which uses the agreed definitions.",
	Tools: []tools.Tool{listModels, describeModel, semanticQuery},
}
