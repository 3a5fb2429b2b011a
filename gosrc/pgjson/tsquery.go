package pgjson

import (
	"slices"
	"strconv"
)

// The item kinds and operator codes of tsquerysend.
const (
	tsOperandItem  = 1
	tsOperatorItem = 2

	tsNot    = 1
	tsAnd    = 2
	tsOr     = 3
	tsPhrase = 4
)

var tsPriorities = [...]int{tsOr: 1, tsAnd: 2, tsPhrase: 3, tsNot: 4}

// A tsOperator is an operator whose operands are still being read.
type tsOperator struct {
	code          uint8
	distance      uint16
	parenthesized bool
	rightDone     bool
}

// appendTSQuery writes the infix form. The wire has each operator, then its
// right operand, then its left. So the text is built back to front in one
// pass, with every piece reversed, and turned around at the end.
func appendTSQuery(dst, src []byte, limit int) ([]byte, error) {
	const minItemSize = 2
	r := reader{rest: src}
	dst = append(dst, '"')
	start := len(dst)
	pending := make([]tsOperator, 0, 32)
	for i := range r.count(minItemSize) {
		if i > 0 && len(pending) == 0 {
			return nil, errMalformed
		}
		switch r.uint8() {
		case tsOperatorItem:
			operator, ok := readTSOperator(&r, pending)
			if !ok {
				return nil, errMalformed
			}
			if pending = append(pending, operator); operator.parenthesized {
				dst = appendReversed(dst, " )")
			}
		case tsOperandItem:
			piece := len(dst)
			var err error
			if dst, err = appendTSOperand(dst, &r, limit); err != nil {
				return nil, err
			}
			slices.Reverse(dst[piece:])
			dst, pending = finishTSOperand(dst, pending)
		default:
			return nil, errMalformed
		}
		// Each pending operator has at least one character still to come.
		if len(dst)+len(pending) > limit {
			return nil, ErrTooLarge
		}
	}
	if len(pending) > 0 {
		return nil, errMalformed
	}
	slices.Reverse(dst[start:])
	return append(dst, '"'), r.finish()
}

func readTSOperator(r *reader, pending []tsOperator) (_ tsOperator, ok bool) {
	operator := tsOperator{code: r.uint8()}
	if operator.code < tsNot || operator.code > tsPhrase {
		return operator, false
	}
	if operator.code == tsPhrase {
		operator.distance = r.uint16()
	}
	if len(pending) > 0 {
		parent := pending[len(pending)-1]
		// The phrase operator is not associative.
		rightOfPhrase := operator.code == tsPhrase && parent.code == tsPhrase && !parent.rightDone
		operator.parenthesized = rightOfPhrase || tsPriorities[operator.code] < tsPriorities[parent.code]
	}
	return operator, true
}

func appendTSOperand(dst []byte, r *reader, limit int) ([]byte, error) {
	weights, isPrefix := r.uint8(), r.uint8() != 0
	dst, err := appendLexeme(dst, r.cstring(), limit)
	if weights != 0 || isPrefix {
		dst = append(dst, ':')
	}
	if isPrefix {
		dst = append(dst, '*')
	}
	for i := range byte(4) {
		if weights&(8>>i) != 0 {
			dst = append(dst, 'A'+i)
		}
	}
	return dst, err
}

// finishTSOperand writes what stands left of the operand just written: the
// start of each operation that it completes, then the next infix operator.
func finishTSOperand(dst []byte, pending []tsOperator) ([]byte, []tsOperator) {
	for ; len(pending) > 0; pending = pending[:len(pending)-1] {
		switch operator := &pending[len(pending)-1]; {
		case operator.code == tsNot:
			dst = append(dst, '!')
		case !operator.rightDone:
			operator.rightDone = true
			piece := len(dst)
			dst = operator.appendInfix(dst)
			slices.Reverse(dst[piece:])
			return dst, pending
		case operator.parenthesized:
			dst = appendReversed(dst, "( ")
		}
	}
	return dst, pending
}

func (o tsOperator) appendInfix(dst []byte) []byte {
	switch {
	case o.code == tsAnd:
		return append(dst, " & "...)
	case o.code == tsOr:
		return append(dst, " | "...)
	case o.distance == 1:
		return append(dst, " <-> "...)
	default:
		return append(strconv.AppendUint(append(dst, " <"...), uint64(o.distance), 10), "> "...)
	}
}

func appendReversed(dst []byte, piece string) []byte {
	dst = append(dst, piece...)
	slices.Reverse(dst[len(dst)-len(piece):])
	return dst
}
