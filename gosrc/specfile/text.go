package specfile

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"mcp_endpoint/gosrc/fault"
)

var (
	jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	lineEnd    = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	yamlError  = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	control    = regexp.MustCompile(`[^\P{Cc}\t\r\n\x85]`)
)

// yamlText returns a file's content as the YAML library needs it. An error starts with the line.
func yamlText(content []byte) (string, error) {
	text, _, err := transform.String(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), string(content))
	if err != nil {
		return "", fmt.Errorf("%d: the line is not valid UTF-8: save the file as UTF-8", lastLine(text))
	}
	if err := checkBeforeParsing(text); err != nil {
		return "", err
	}
	if json.Valid([]byte(text)) {
		// The library lacks some of JSON's escapes, and has all of Go's.
		text = jsonString.ReplaceAllStringFunc(text, func(literal string) (value string) {
			_ = json.Unmarshal([]byte(literal), &value)
			return strconv.Quote(value)
		})
	}
	return text, nil
}

func lastLine(text string) int { return 1 + strings.Count(lineEnd.Replace(text), "\n") }

// syntaxFault starts with the line, which the library leaves out if it is the first or has a control character.
// It quotes the text there, as the cause is often a character that an editor does not show.
func syntaxFault(text string, err error) error {
	parts := yamlError.FindStringSubmatch(err.Error())
	number, _ := strconv.Atoi(parts[1])
	if at := control.FindStringIndex(text); number == 0 && at != nil {
		number = lastLine(text[:at[0]])
	}
	lines := strings.SplitN(lineEnd.Replace(text), "\n", number+2)
	number = min(max(number, 1), len(lines))
	return &fault.Error{
		Message: fault.Textf("%d: %s", number, parts[2]),
		Detail:  fault.Textf("The text there is %.100q.", lines[max(number-2, 0):number]),
	}
}
