package specfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	// jsonOnly matches escapes, and the characters that a JSON string may hold and YAML refuses or takes for line ends.
	jsonOnly  = regexp.MustCompile(`\\u[dD][89abAB]..\\u....|\\.|[\x7f-\x{9f}\x{2028}\x{2029}]`)
	lineEnd   = regexp.MustCompile(`\r\n?|\n`)
	yamlError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	// stray matches what breaks YAML and is hard to see, or comes along with pasted text.
	stray = regexp.MustCompile("^ *\t|^ *(```|//)|[\u00a0\ufeff]")
)

// yamlText returns a file's content as the YAML library needs it. An error starts with the line.
func yamlText(content []byte) ([]byte, error) {
	content, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return nil, fmt.Errorf("1: %w", err)
	}
	// The library gives no line for these.
	for i, line := range lineEnd.Split(string(content), -1) {
		for _, character := range []byte(line) {
			if character < ' ' && character != '\t' {
				return nil, fmt.Errorf("%d: the line holds the control character %q: remove it, or save the file as UTF-8", i+1, character)
			}
		}
		if !utf8.ValidString(line) {
			return nil, fmt.Errorf("%d: the line is not valid UTF-8: save the file as UTF-8", i+1)
		}
	}
	if json.Valid(content) {
		content = jsonOnly.ReplaceAllFunc(content, inYAML)
	}
	return content, nil
}

// inYAML respells a match of jsonOnly. The library lacks the escapes for a surrogate pair and a slash.
func inYAML(text []byte) []byte {
	var character string
	if text[0] == '\\' && len(text) == 2 && text[1] != '/' || json.Unmarshal(fmt.Appendf(nil, `"%s"`, text), &character) != nil {
		return text
	}
	return bytes.Trim(strconv.AppendQuoteToASCII(nil, character), `"`)
}

// syntaxFault starts with the line, which the library leaves out if it is the first. The cause is often on the one before.
func syntaxFault(content []byte, err error) error {
	parts := yamlError.FindStringSubmatch(err.Error())
	number, _ := strconv.Atoi(parts[1])
	number = max(number, 1)
	for i, line := range lineEnd.Split(string(content), number+1) {
		if found := stray.FindString(line); found != "" && (i+1 == number || i+2 == number) {
			return fmt.Errorf("%d: %s\nHINT: Line %d holds %q, which may be the cause: remove it, or put plain spaces in its place.", number, parts[2], i+1, found)
		}
	}
	return fmt.Errorf("%d: %s", number, parts[2])
}
