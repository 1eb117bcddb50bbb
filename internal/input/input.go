// Package input says what is wrong with a caller's request, in words that are fit to show to them.
package input

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Kind says why a request was refused.
type Kind int

// The reasons to refuse a request.
const (
	Invalid    Kind = iota // a field is wrong
	Missing                // a required field is absent
	TooLarge               // it is over a limit on bytes
	NotAllowed             // the sender's domain is not this app's
)

// Error is a fault in a request. Its message names the field and the cause.
type Error struct {
	Kind    Kind
	Message string
}

func (e *Error) Error() string { return e.Message }

// IsError reports whether an error is the caller's fault, and so fit to show.
func IsError(err error) bool { return errors.As(err, new(*Error)) }

// Invalidf returns an Error of the kind Invalid.
func Invalidf(format string, args ...any) error {
	return &Error{Invalid, fmt.Sprintf(format, args...)}
}

// Missingf returns an Error of the kind Missing.
func Missingf(format string, args ...any) error {
	return &Error{Missing, fmt.Sprintf(format, args...)}
}

// TooLargef returns an Error of the kind TooLarge.
func TooLargef(format string, args ...any) error {
	return &Error{TooLarge, fmt.Sprintf(format, args...)}
}

// NotAllowedf returns an Error of the kind NotAllowed.
func NotAllowedf(format string, args ...any) error {
	return &Error{NotAllowed, fmt.Sprintf(format, args...)}
}

// Required refuses a request that lacks a field.
func Required(field string) error { return Missingf("%s is required", field) }

// TooMany refuses a list that is too long.
func TooMany(field string, most int) error {
	return Invalidf("%s has more than %d entries", field, most)
}

// OverLimit refuses content of more than limit bytes.
func OverLimit(what string, limit int) error {
	return TooLargef("%s is larger than the limit of %d MB", what, limit>>20)
}

// Name returns what a person has named something, without the spaces around it. It must be one line of up to most characters.
func Name(typed string, most int) (string, error) {
	switch name := strings.TrimSpace(typed); {
	case name == "":
		return "", Required("name")
	case utf8.RuneCountInString(name) > most || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return "", Invalidf("name must be one line of at most %d characters", most)
	default:
		return name, nil
	}
}

// Excerpt quotes a caller's text for an error, cut so that a huge value is not echoed back.
func Excerpt(text string) string {
	const most = 100
	if len(text) > most {
		text = strings.ToValidUTF8(text[:most], "") + "…"
	}
	return strconv.Quote(text)
}
