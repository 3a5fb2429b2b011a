// Package pgjson renders the values that Postgres sends as JSON.
//
// It reads the binary format wherever it can, because no session setting
// changes that format. A type whose binary form is opaque or lacks what a
// reader needs (a regclass is only an OID) is fetched as text instead.
package pgjson

import (
	"errors"
	"fmt"

	"mcp_endpoint/gosrc/memory"
)

// The result format codes of the wire protocol.
const (
	textFormat   int16 = 0
	binaryFormat int16 = 1
)

// ErrTooLarge reports that the JSON would pass the limit given to Append.
var ErrTooLarge = memory.ErrFull

var (
	errMalformed   = errors.New("malformed value")
	errInvalidUTF8 = errors.New("the text is not valid UTF-8; cast it to bytea")
	errTypeChanged = errors.New("the type changed while the statement ran")
)

// A renderer appends the JSON for one value that is not NULL. After an error
// the slice it returns is meaningless. A renderer whose output has no small
// bound gives up with ErrTooLarge before it writes far past limit.
type renderer func(dst, src []byte, limit int) ([]byte, error)

// A Codec renders the values of one type.
type Codec struct {
	// Name is short and can be used in a cast: int4, text[], shop.mood.
	Name string
	// Format is the result format to ask Postgres for: 1 is binary, 0 is text.
	Format int16
	// Kind is that of the base type, for a domain. Element is the codec of a List's elements.
	Kind    Kind
	Element *Codec

	// Postgres sends a container wholly in one format, so a codec keeps a
	// renderer for each format. needsText rules out fromBinary, and needsBinary fromText.
	fromBinary, fromText renderer
	// needsText names this type, or one inside it, that cannot be read in
	// binary. needsBinary names one whose text form depends on a setting.
	needsText, needsBinary string
	// delimiter separates values of this type in an array literal.
	delimiter byte
	// structured is set when the JSON can be an array or an object.
	structured bool
}

// Append appends the JSON for src, a value in c.Format; nil is NULL. It returns
// ErrTooLarge when the result would be longer than limit. After any error the
// returned slice is dst as it was given.
func (c *Codec) Append(dst, src []byte, limit int) ([]byte, error) {
	render := c.fromBinary
	if c.Format == textFormat {
		render = c.fromText
	}
	out, err := appendValue(render, dst, src, limit)
	if err != nil {
		return dst, err
	}
	return out, nil
}

// appendValue adds to a renderer what all types share: NULL and the limit.
func appendValue(render renderer, dst, src []byte, limit int) ([]byte, error) {
	var err error
	if src == nil {
		dst = append(dst, "null"...)
	} else if dst, err = render(dst, src, limit); err != nil {
		return nil, err
	}
	if len(dst) > limit {
		return nil, ErrTooLarge
	}
	return dst, nil
}

// newScalar takes nil for a format in which the type cannot be rendered.
func newScalar(name string, fromBinary, fromText renderer) *Codec {
	c := &Codec{Name: name, Format: binaryFormat, fromBinary: fromBinary, fromText: fromText, delimiter: ','}
	if fromBinary == nil {
		c.Format, c.needsText = textFormat, name
	}
	if fromText == nil {
		c.needsBinary = name
	}
	return c
}

// newContainer returns a codec that is limited to the formats its parts share.
func newContainer(name string, fromBinary, fromText renderer, parts ...*Codec) *Codec {
	c := newScalar(name, fromBinary, fromText)
	c.structured = true
	for _, part := range parts {
		if part.needsText != "" && c.needsText != moneyName {
			c.Format, c.needsText = textFormat, part.needsText
		}
		if c.needsBinary == "" {
			c.needsBinary = part.needsBinary
		}
	}
	return c
}

// refusal says why neither format will do, or returns nil if one will.
func (c *Codec) refusal() error {
	switch {
	case c.needsText == "" || c.needsBinary == "":
		return nil
	case c.Name == moneyName:
		return errors.New("type money is not supported, because its text depends on lc_monetary; cast it to numeric or text")
	case c.needsText == moneyName:
		return fmt.Errorf("type %s is not supported, because it holds money, whose text depends on lc_monetary; cast it to text", c.Name)
	default:
		return fmt.Errorf("type %s is not supported, because %s can be read only as text and the text of %s depends on settings; cast it to text or select its parts",
			c.Name, c.needsText, c.needsBinary)
	}
}
