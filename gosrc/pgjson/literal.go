package pgjson

// A literal is the unread part of the text of an array or a composite.
type literal struct{ rest []byte }

func (l *literal) startsWith(b byte) bool { return len(l.rest) > 0 && l.rest[0] == b }

// accept takes b if it comes next.
func (l *literal) accept(b byte) bool {
	found := l.startsWith(b)
	if found {
		l.rest = l.rest[1:]
	}
	return found
}

// item takes one element or field and leaves the delimiter or closing bracket
// after it. An unquoted item that reads as null is returned as nil.
func (l *literal) item(delimiter, closing byte, null string) (text []byte, ok bool) {
	if l.accept('"') {
		return l.quoted()
	}
	for i, b := range l.rest {
		if b == delimiter || b == closing {
			if text, l.rest = l.rest[:i], l.rest[i:]; string(text) == null {
				return nil, true
			}
			return text, true
		}
	}
	return nil, false
}

// quoted takes the rest of a quoted item. Arrays escape with a backslash and
// composites by doubling. Only an item that has an escape is copied.
func (l *literal) quoted() (text []byte, ok bool) {
	var unescaped []byte
	start := 0
	for i := 0; i < len(l.rest); i++ {
		b := l.rest[i]
		if b == '\\' || (b == '"' && i+1 < len(l.rest) && l.rest[i+1] == '"') {
			unescaped = append(unescaped, l.rest[start:i]...)
			i++
			start = i
		} else if b == '"' {
			if text, l.rest = l.rest[start:i], l.rest[i+1:]; unescaped != nil {
				text = append(unescaped, text...)
			}
			return text, true
		}
	}
	return nil, false
}
