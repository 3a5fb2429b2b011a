package rawjson

// maxOutlineSize is far more than the top level of any real message.
const maxOutlineSize = 8 << 10

// Outline keeps the top level of a JSON object that is too long or too broken to parse, in bounded memory.
// Write the text to it in any pieces. Each nested object or array is kept as an empty one.
type Outline struct {
	kept              []byte
	depth             int
	inString, escaped bool
}

// Write never fails.
func (o *Outline) Write(text []byte) (int, error) {
	for _, b := range text {
		before := o.depth
		switch {
		case o.escaped:
			o.escaped = false
		case o.inString:
			o.escaped, o.inString = b == '\\', b != '"'
		case b == '"':
			o.inString = true
		case b == '{' || b == '[':
			o.depth++
		case b == '}' || b == ']':
			o.depth--
		case b <= ' ':
			continue
		}
		if min(before, o.depth) <= 1 && len(o.kept) < maxOutlineSize {
			o.kept = append(o.kept, b)
		}
	}
	return len(text), nil
}

// Value returns the outline, or nil if the top level itself is broken.
func (o *Outline) Value() Value {
	value, _ := Parse(o.kept)
	return value
}
