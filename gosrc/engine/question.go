package engine

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"mcp_endpoint/gosrc/changes"
)

// maxShownSize is how much of a call's SQL or arguments a question shows.
const maxShownSize = 2000

var (
	// unseen finds the characters that hide or reorder text, all but the tab and the line break.
	unseen = regexp.MustCompile(`[\x00-\x08\x0b-\x1f\x7f-\x9f\p{Cf}\p{Zl}\p{Zp}]`)
	markup = regexp.MustCompile("[\\\\`*<\\[~$&]")
)

// question is Markdown, as clients render it so. It starts with what was measured, since the agent has written the
// rest and could pad it. The agent can have named the tables too.
func (j *job) question(wanted *changes.Summary) string {
	shown, language := fmt.Sprintf("%s %s", j.name, j.request.Arguments), ""
	if j.tool.Show != nil {
		shown, language = j.tool.Show(j.call.Args), "sql"
	}
	shown = strings.TrimSpace(strings.ReplaceAll(shown, "\r\n", "\n"))
	if len(shown) > maxShownSize {
		shown = fmt.Sprintf("%s... (%d more bytes)", strings.ToValidUTF8(shown[:maxShownSize], ""), len(shown)-maxShownSize)
	}
	fence := "```"
	for strings.Contains(shown, fence) {
		fence += "`"
	}
	asked := fmt.Sprintf("Allow role %s to %s, in database %s?", j.caller.Role, wanted, j.caller.Database)
	asked = strings.ReplaceAll(markup.ReplaceAllString(asked, `\$0`), "\n", `\n`)
	return unseen.ReplaceAllStringFunc(asked+"\n\n"+fence+language+"\n"+shown+"\n"+fence, func(character string) string {
		return strings.Trim(strconv.QuoteToASCII(character), `"`)
	})
}
