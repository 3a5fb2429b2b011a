package specfile

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"mcp_endpoint/gosrc/fault"
)

// The limits of one file. The YAML library takes some 200 bytes for each value, and has no limit of its own.
const (
	maxFileSize = 8 << 20
	maxMarks    = 500_000
)

// The limits of all the files together, with their aliases, merges and includes followed.
const (
	maxValues       = 1_000_000
	maxExpandedSize = 32 << 20
	maxDepth        = 64
)

// marks are the characters without which no further value can begin.
const marks = ",:-?[{"

const splitHint = "Split it into several files."

// longTagPrefix finds a directive whose text the library would copy into every value that names it.
var longTagPrefix = regexp.MustCompile(`(?:^|[\r\n\x85\x{2028}\x{2029}])%TAG[^\r\n]{100}`)

func readFile(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if len(content) > maxFileSize {
		return nil, fault.New("%s: the file is over the limit of %d MiB", name, maxFileSize>>20).WithHint(splitHint)
	}
	return content, err
}

// checkBeforeParsing refuses text that would cost too much to parse. An error starts with the line.
func checkBeforeParsing(text string) error {
	count := 0
	for _, mark := range marks {
		count += strings.Count(text, string(mark))
	}
	if count > maxMarks {
		return fault.New("1: the file is over the limit of %d of the characters %s", maxMarks, marks).WithHint(splitHint)
	}
	if strings.Contains(text, "%TAG") {
		if at := longTagPrefix.FindStringIndex(text); at != nil {
			return fmt.Errorf("%d: the %%TAG directive is over the limit of 100 characters", lastLine(text[:at[1]]))
		}
	}
	return nil
}

// charge adds to what the files have expanded to, and fails once that is past a limit.
func (r *reader) charge(at *yaml.Node, values, size int) error {
	r.values += values
	r.size += size
	if r.values <= maxValues && r.size <= maxExpandedSize {
		return nil
	}
	return r.fault(at, "the file expands past the limit of %d values or %d MiB for all files together", maxValues, maxExpandedSize>>20).
		WithHint("An alias counts as all that it stands for, each time that it is used.")
}

// exponentSize is how many digits a number such as 1e9999 gains when Postgres writes it out.
func exponentSize(number string) int {
	_, exponent, _ := strings.Cut(number, "e")
	digits, _ := strconv.Atoi(strings.TrimLeft(exponent, "+-")) // It is 0 without one, and the greatest int if out of range.
	return min(digits, maxExpandedSize)
}
