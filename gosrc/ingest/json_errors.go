package ingest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"mcp_endpoint/gosrc/fault"
)

// ifCSV is for a file whose name may be wrong.
const ifCSV = "If the file is CSV, set format to csv."

// notJSON holds what other programs allow in JSON, as it stands where decoding stops.
var notJSON = []struct {
	start *regexp.Regexp
	cause string
}{
	{regexp.MustCompile(`^NaN`), "NaN is not JSON; write null, or put it in quotes"},
	{regexp.MustCompile(`^Inf`), "Infinity is not JSON; write null, or put it in quotes"},
	{regexp.MustCompile(`^(//|/\*|#)`), "a comment is not JSON; remove it, or skip the first lines with options.skip_rows"},
	{regexp.MustCompile("^```"), "a code fence is not JSON; remove the lines of backticks"},
	{regexp.MustCompile(`^(None|True|False|undefined)`), "JSON has only null, true and false"},
	{regexp.MustCompile(`^['“”]`), "JSON has only straight double quotes"},
	{regexp.MustCompile(`^[]}]`), "a bracket is out of place, or follows a comma"},
}

// explain says where reading failed, and why.
func (r *jsonRecords) explain(err error) error {
	_, malformed := errors.AsType[*json.SyntaxError](err)
	switch ended := errors.Is(err, io.EOF); {
	case errors.Is(err, io.ErrUnexpectedEOF) || ended && (r.inArray || len(r.paths) > 0):
		return fmt.Errorf("the JSON is cut short at record %d", r.count+1)
	case ended && r.rowsAt != "" && !r.found:
		return fault.New("the file has no array at %.100q; its keys include %.100q", r.rowsAt, r.leftOut).
			WithHint("In options.rows_at, join the keys that lead to the rows with dots. Leave it out, with format json, if nothing is around them.")
	case malformed:
		return r.explainSyntax(err)
	case errors.Is(err, errRecordTooLarge):
		hint := "The rows must be the file's outermost array, or one object on each line, or at options.rows_at."
		if inner := hintAtRows(r.unparsed()); inner != "" && !r.inArray {
			hint = inner
		}
		return fault.New("the value that reaches line %d is over the limit of %d MiB for a row", r.text.line, maxRowSize>>20).
			WithHint("%s", hint)
	}
	return err
}

func (r *jsonRecords) unparsed() []byte {
	text, _ := io.ReadAll(r.decoder.Buffered()) // It is in memory.
	return text
}

func (r *jsonRecords) explainSyntax(err error) error {
	// The error's own offset leaves out what was read as tokens, so the record is decoded once more.
	unparsed := bytes.TrimLeft(r.unparsed(), ", \t\r\n")
	mayBeCSV := r.count == 0 && !r.inArray && len(r.paths) == 0 && !bytes.HasPrefix(unparsed, []byte("{"))
	if again, ok := errors.AsType[*json.SyntaxError](json.NewDecoder(bytes.NewReader(unparsed)).Decode(new(json.RawMessage))); ok {
		unparsed = unparsed[max(0, again.Offset-1):]
	}
	cause := err.Error()
	for _, known := range notJSON {
		if known.start.Match(unparsed) {
			cause = known.cause
		}
	}
	near, _, _ := bytes.Cut(unparsed, []byte("\n"))
	invalid := fault.New("record %d, from line %d, is not valid JSON at %.20q: %s", r.count+1, r.text.line-bytes.Count(unparsed, []byte("\n")), near, cause)
	if mayBeCSV {
		return invalid.WithHint(ifCSV)
	}
	return invalid
}
