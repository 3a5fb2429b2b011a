// Package fault holds an error as fields, so that it is put into words once, by the code that knows who reads it.
package fault

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Setting is a setting's name without its prefix. As an argument of New or WithHint it is spelled as its reader sets it.
type Setting string

// Spelling names a setting as a server setting, or as a flag of the program. Nil is AsSetting.
type Spelling func(Setting) string

// AsSetting is the spelling of postgresql.conf.
func AsSetting(name Setting) string { return "edb.endpoints_mcp_" + string(name) }

// AsFlag is the spelling of the command line.
func AsFlag(name Setting) string { return "--" + strings.ReplaceAll(string(name), "_", "-") }

// Text is a format with its arguments, which may be settings or other texts.
type Text struct {
	format string
	args   []any
}

// Textf is fmt.Sprintf, put off until the spelling of settings is known.
func Textf(format string, args ...any) Text { return Text{format, args} }

// Spell puts the text into words. A wrapped error gives only its message, since its other fields follow the whole.
func (t Text) Spell(spell Spelling) string {
	if spell == nil {
		spell = AsSetting
	}
	args := slices.Clone(t.args)
	for i, arg := range args {
		switch arg := arg.(type) {
		case Setting:
			args[i] = spell(arg)
		case Text:
			args[i] = arg.Spell(spell)
		case error:
			args[i] = errors.New(Of(arg).Message.Spell(spell))
		}
	}
	return fmt.Errorf(t.format, args...).Error()
}

// Error is what went wrong, and what to do about it. It never says what was committed: only the engine knows that.
type Error struct {
	Message, Detail, Hint Text
	// Context says where in the caller's input the error arose.
	Context Text
	// Position counts characters into the caller's SQL from 1, and Near is the SQL around it.
	Position int
	Near     string
	// Code is the SQLSTATE, if Postgres reported the error.
	Code string

	cause error
}

// New is like fmt.Errorf. An error among the arguments is wrapped, and hands on every field but its message.
func New(format string, args ...any) *Error {
	made := Error{}
	for _, arg := range args {
		if cause, isError := arg.(error); isError {
			made = Of(cause)
		}
	}
	made.Message = Textf(format, args...)
	return &made
}

// WithHint returns the error with this hint in place of any other.
func (e *Error) WithHint(format string, args ...any) *Error {
	hinted := *e
	hinted.Hint, hinted.cause = Textf(format, args...), e
	return &hinted
}

// Of returns a copy of the fields of any error, which wraps it. What fmt.Errorf has written around an Error becomes
// part of the message.
func Of(err error) Error {
	inner, found := errors.AsType[*Error](err)
	if !found {
		return Error{Message: Textf("%s", err.Error()), cause: err}
	}
	fields := *inner
	fields.cause = err
	before, after, quoted := strings.Cut(err.Error(), inner.Error())
	fields.Message = Textf("%s%s%s", before, inner.Message, after)
	if !quoted {
		fields.Message = Textf("%s", before)
	}
	return fields
}

// Render gives each field a line, as psql does.
func (e *Error) Render(spell Spelling) string {
	lines := []string{e.Message.Spell(spell)}
	add := func(label, value string) {
		if value != "" {
			lines = append(lines, label+": "+value)
		}
	}
	add("DETAIL", e.Detail.Spell(spell))
	add("HINT", e.Hint.Spell(spell))
	if e.Position > 0 {
		add("POSITION", fmt.Sprint(e.Position))
	}
	add("NEAR", e.Near)
	add("CONTEXT", e.Context.Spell(spell))
	add("SQLSTATE", e.Code)
	return strings.Join(lines, "\n")
}

// Data is an error's fields as a JSON-RPC error carries them, so that no program has to search the text.
type Data struct {
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
	Code    string `json:"sqlstate,omitempty"`
	// LoggedIn means that Postgres had accepted the caller's credentials.
	LoggedIn bool `json:"logged_in,omitempty"`
}

// Data puts each field into words by itself.
func (e *Error) Data(spell Spelling) Data {
	return Data{Message: e.Message.Spell(spell), Hint: e.Hint.Spell(spell), Code: e.Code}
}

func (e *Error) Error() string { return e.Render(AsSetting) }

func (e *Error) Unwrap() error { return e.cause }
