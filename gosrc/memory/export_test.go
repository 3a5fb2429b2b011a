package memory

// Tail and Keep let a test append in place, as a renderer does.
func (t *Text) Tail(room int) ([]byte, error) {
	err := t.grow(room)
	return t.tail[len(t.tail):], err
}

func (t *Text) Keep(draft []byte) error {
	_, err := t.Write(draft)
	return err
}
