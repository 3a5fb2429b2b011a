package pgjson

const pointSize = 16

// shape returns the renderer of a type that is a fixed run of float8 values.
// Each # in layout stands for the next one.
func shape(layout string) renderer {
	return func(dst, src []byte, _ int) ([]byte, error) {
		r := reader{rest: src}
		dst = appendLayout(append(dst, '"'), &r, layout)
		return append(dst, '"'), r.finish()
	}
}

func appendPath(dst, src []byte, limit int) ([]byte, error) {
	if len(src) == 0 {
		return nil, errMalformed
	}
	if closed := src[0] != 0; closed {
		return appendPolygon(dst, src[1:], limit)
	}
	return appendPoints(dst, src[1:], '[', ']', limit)
}

func appendPolygon(dst, src []byte, limit int) ([]byte, error) {
	return appendPoints(dst, src, '(', ')', limit)
}

func appendPoints(dst, src []byte, opening, closing byte, limit int) ([]byte, error) {
	r := reader{rest: src}
	dst = append(dst, '"', opening)
	for i := range r.count(pointSize) {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst = appendLayout(dst, &r, "(#,#)"); len(dst) > limit {
			return nil, ErrTooLarge
		}
	}
	return append(dst, closing, '"'), r.finish()
}

func appendLayout(dst []byte, r *reader, layout string) []byte {
	for i := range len(layout) {
		if layout[i] == '#' {
			dst = appendPostgresFloat(dst, r.float64())
		} else {
			dst = append(dst, layout[i])
		}
	}
	return dst
}
