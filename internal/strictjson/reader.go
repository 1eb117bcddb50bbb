package strictjson

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/goccy/go-json/jsontext"
	json "github.com/goccy/go-json/v2"
	"github.com/segmentio/asm/ascii"

	"mailq/internal/input"
)

// A Reader walks a request in place. It descends only where the target has a field, and stops at the first fault,
// so neither deep nesting nor an endless array costs time or memory.
//
// It reads objects, arrays and strings itself, since jsontext would go over an HTML body twice: once to check it, and
// once to unquote it. All other values, and the wording of a fault in a value, are left to jsontext.
type Reader struct{ *position }

type position struct {
	data   []byte
	offset int
	path   []step // to the value at offset. After a fault it stays as it was
}

// A step is a member's name, or else an element's index.
type step struct {
	name  string
	index int
}

const notAnElement = -1

func newReader(data []byte) Reader {
	return Reader{&position{data: bytes.TrimPrefix(data, []byte("\uFEFF")), path: make([]step, 0, 4)}}
}

// rest skips white space, and returns what is still to be read.
func (r Reader) rest() []byte {
	for r.offset < len(r.data) && isSpace(r.data[r.offset]) {
		r.offset++
	}
	return r.data[r.offset:]
}

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t') }

// take reads a token if it is next.
func (r Reader) take(token string) bool {
	rest := r.rest()
	if len(rest) < len(token) || string(rest[:len(token)]) != token {
		return false
	}
	r.offset += len(token)
	return true
}

// PeekKind tells the next value by its first byte. Every number has the kind '0'.
func (r Reader) PeekKind() jsontext.Kind {
	switch rest := r.rest(); {
	case len(rest) == 0:
		return jsontext.KindInvalid
	case rest[0] == '-' || '0' <= rest[0] && rest[0] <= '9':
		return '0'
	default:
		return jsontext.Kind(rest[0])
	}
}

// skipAbsent reads the next value if it stands for no value. The request as a whole is never absent.
func (r Reader) skipAbsent(keepEmptyText bool) bool {
	if len(r.path) == 0 {
		return false
	}
	start := r.offset
	if r.take("null") || !keepEmptyText && r.take(`""`) || r.take("[") && r.take("]") {
		return true
	}
	r.offset = start
	return false
}

// Members calls read for each member of an object, with the reader at its value.
func (r Reader) Members(read func(name string) error) error {
	const most = 1000 // even null ones, since every name is kept to find repeats
	seen := map[string]bool{}
	return r.container("{", "}", "an object", most, func(int) error {
		if r.PeekKind() != '"' {
			return r.expected("a name in quotes")
		}
		name, err := r.Text()
		if err != nil {
			return err
		}
		r.path = append(r.path, step{name, notAnElement})
		if seen[name] {
			return input.Invalidf("%s is given twice", r.Path())
		}
		seen[name] = true
		if !r.take(":") {
			return r.expected("a colon")
		}
		return read(name)
	})
}

// Elements calls read for each element of an array. A most of 0 sets no limit.
func (r Reader) Elements(most int, read func() error) error {
	return r.container("[", "]", "an array", most, func(index int) error {
		r.path = append(r.path, step{index: index})
		return read()
	})
}

// container reads an object or an array. readItem adds the item's step to the path.
func (r Reader) container(opening, closing, what string, most int, readItem func(index int) error) error {
	if !r.take(opening) {
		return r.MustBe(what)
	}
	for n := 0; !r.take(closing); n++ {
		if n > 0 && !r.take(",") {
			return r.expected("a comma or " + closing)
		}
		if n == most && most > 0 {
			return input.TooMany(r.Path(), most)
		}
		if err := readItem(n); err != nil {
			return err
		}
		r.path = r.path[:len(r.path)-1]
	}
	return nil
}

// Text reads a string.
func (r Reader) Text() (string, error) {
	if r.PeekKind() != '"' {
		return "", r.MustBe("a string")
	}
	text, size, valid := unquote(r.rest())
	if !valid {
		return "", r.refuse(r.expected("a string"))
	}
	r.offset += size
	return text, nil
}

// ReadValue returns the next value as it is written, in the request's own memory.
func (r Reader) ReadValue() ([]byte, error) {
	if rest := r.rest(); r.PeekKind() == '"' {
		// Megabytes of base64 need no more than this check, which is several times quicker than the decoder's.
		if end := closingQuote(rest); end > 0 && bytes.IndexByte(rest[:end], '\\') < 0 && ascii.ValidPrint(rest[:end]) {
			r.offset += end + 1
			return rest[: end+1 : end+1], nil
		}
	}
	return r.Delegate(skipValue)
}

// SkipValue reads past the next value.
func (r Reader) SkipValue() error {
	_, err := r.ReadValue()
	return err
}

func skipValue(d *jsontext.Decoder) error {
	_, err := d.ReadValue() // quicker than SkipValue, which goes token by token
	return err
}

// Delegate has a decoder read the next value, and returns the text that it has read.
func (r Reader) Delegate(read func(*jsontext.Decoder) error, options ...jsontext.Options) ([]byte, error) {
	rest := r.rest()
	if len(rest) == 0 {
		return nil, r.expected("a value")
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(rest), options...)
	if err := read(decoder); err != nil {
		return nil, err
	}
	size := int(decoder.InputOffset())
	r.offset += size
	return rest[:size:size], nil
}

// MustBe refuses the next value for its type.
func (r Reader) MustBe(what string) error {
	return r.refuse(input.Invalidf("%s must be %s", r.Path(), what))
}

// refuse returns a refusal of the next value, unless that does not even begin as JSON.
func (r Reader) refuse(refusal error) error {
	_, err := r.Delegate(func(d *jsontext.Decoder) error {
		_, err := d.ReadToken()
		return err
	})
	return cmp.Or(err, refusal)
}

func (r Reader) expected(what string) error {
	return &jsontext.SyntacticError{Err: fmt.Errorf("%s was expected", what)}
}

// finish checks that nothing follows the value, and puts any error into plain words.
func (r Reader) finish(err error) error {
	if own, ok := errors.AsType[*input.Error](err); ok {
		return own
	}
	switch {
	case err == nil && len(r.rest()) == 0:
		return nil
	case err == nil:
		return input.Invalidf("the request is not valid JSON: more text follows its end, at byte %d", r.offset)
	case len(bytes.TrimSpace(r.data)) == 0:
		return input.Invalidf("the request is empty: it must be JSON")
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		for name := range syntax.JSONPointer.Tokens() { // within the value that was delegated
			r.path = append(r.path, step{name, notAnElement})
		}
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return input.Invalidf("%s is given twice", r.Path())
		}
		return input.Invalidf("%s is not valid JSON: %v, at byte %d", r.Path(), syntax.Err, int64(r.offset)+syntax.ByteOffset)
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		if semantic.Err == nil {
			return input.Invalidf("%s has the wrong type", r.Path())
		}
		err = semantic.Err
	}
	return input.Invalidf("%s: %v", r.Path(), err)
}

// Path names the value that is being read, as in attachments[0].content.
func (r Reader) Path() string {
	const longest = 100
	path := ""
	for _, s := range r.path {
		if len(path)+len(s.name) > longest {
			path += "…"
			break
		}
		if s.index == notAnElement {
			path += "." + s.name
		} else {
			path += "[" + strconv.Itoa(s.index) + "]"
		}
	}
	return cmp.Or(strings.TrimPrefix(path, "."), "the request")
}
