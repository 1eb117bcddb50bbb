package xlsx

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"unicode/utf8"

	"mailq/internal/input"

	"golang.org/x/net/html/charset"
)

const maxXMLDepth = 64

var declaredEncoding = regexp.MustCompile(`^<\?xml[^>]*\sencoding=["']([^"']+)`)

// An xmlReader streams one part of a workbook in bounded memory. encoding/xml bounds neither a token nor the
// nesting, and is too slow to reach the end of a large sheet while its uploader waits.
//
// After a failure every method finds nothing, and err says why.
type xmlReader struct {
	source    *bufio.Reader
	allowance *allowance
	err       error

	name, attributes []byte // of the start tag that was read last, until the next read
	selfClosed       bool
	open             []byte // the names of the open elements
	starts           []int  // where each begins in open
	joined           []byte // a token that did not come in one piece
}

func newXMLReader(part io.Reader, a *allowance) *xmlReader {
	x := &xmlReader{source: bufio.NewReaderSize(part, 32<<10), allowance: a}
	head, _ := x.source.Peek(200) // the next read fails in the same way
	if match := declaredEncoding.FindSubmatch(head); match != nil && !bytes.EqualFold(match[1], []byte("utf-8")) {
		if decoded, err := charset.NewReaderLabel(string(match[1]), x.source); x.check(err == nil) {
			x.source = bufio.NewReader(transcoded{decoded, a})
		}
	}
	return x
}

// transcoded charges for a part that is not UTF-8, whose reading is slow.
type transcoded struct {
	io.Reader
	allowance *allowance
}

func (t transcoded) Read(into []byte) (int, error) {
	if t.allowance.work -= workOfTranscoding * int64(len(into)); t.allowance.work < 0 {
		return 0, errTooComplex()
	}
	return t.Reader.Read(into)
}

func (x *xmlReader) fail(err error) {
	if x.err == nil {
		x.err = err
	}
}

// check fails with errDamaged unless a condition holds, and reports whether all is still well.
func (x *xmlReader) check(holds bool) bool {
	if !holds && x.allowance.work < 0 { // the part only seems cut short, since its reader has stopped
		x.fail(errTooComplex())
	} else if !holds {
		x.fail(errDamaged())
	}
	return x.err == nil
}

func (x *xmlReader) depth() int { return len(x.starts) }

// is reports the current element's name, whatever its namespace.
func (x *xmlReader) is(name string) bool { return string(x.name) == name }

// child moves to the next element directly inside the one that is open at a depth, or else past that one's end.
func (x *xmlReader) child(depth int) bool {
	for x.err == nil && x.depth() >= depth {
		if x.step(nil) && x.depth() == depth+1 {
			return true
		}
	}
	return false
}

// children visits the elements of a name that are directly inside the current one.
func (x *xmlReader) children(name string, visit func()) {
	for depth := x.depth(); x.child(depth); {
		if x.is(name) {
			visit()
		}
	}
}

// appendText reads to the end of the current element.
func (x *xmlReader) appendText(text []byte) []byte {
	for depth := x.depth(); x.err == nil && x.depth() >= depth; {
		x.step(&text)
		if len(text) > MaxRowBytes {
			x.fail(errValueTooLong())
		}
	}
	return text
}

// finish reads to the end of the part, which is where the archive checks its checksum.
func (x *xmlReader) finish() error {
	for x.child(1) {
	}
	if x.err == nil {
		_, err := io.Copy(io.Discard, x.source)
		x.check(err == nil)
	}
	return x.err
}

// step reads one tag, adds what stands before it to text unless that is nil, and reports whether an element began.
func (x *xmlReader) step(text *[]byte) bool {
	if x.selfClosed {
		x.selfClosed = false
		x.pop()
		return false
	}
	if text == nil {
		x.skipText()
	} else if before := x.through('<', nil); x.err == nil {
		*text = x.appendDecoded(*text, before[:len(before)-1], true)
	}
	tag := x.through('>', nil)
	if !x.check(len(tag) > 1) {
		return false
	}
	switch tag[0] {
	case '/':
		if x.check(x.depth() > 0 && bytes.Equal(trimSpace(tag[1:len(tag)-1]), x.open[x.starts[x.depth()-1]:])) {
			x.pop()
		}
	case '?':
		x.extend(tag, "?", "?>")
	case '!':
		if !bytes.HasPrefix(tag, []byte("![CDATA[")) {
			x.extend(tag, "!--", "-->") // a workbook has no DOCTYPE
		} else if tag = x.extend(tag, "![CDATA[", "]]>"); text != nil && x.err == nil {
			*text = x.appendDecoded(*text, tag[len("![CDATA["):len(tag)-len("]]>")], false)
		}
	default:
		return x.push(tag)
	}
	return false
}

func (x *xmlReader) push(tag []byte) bool {
	for i, quote := 0, byte(0); ; tag = x.through('>', tag) {
		for ; i < len(tag); i++ {
			if c := tag[i]; c == quote {
				quote = 0
			} else if quote == 0 && (c == '"' || c == '\'') {
				quote = c
			}
		}
		if quote == 0 || x.err != nil { // or else that ">" was in a value
			break
		}
	}
	x.allowance.work -= workOfScanning * int64(len(tag))
	if x.depth() == maxXMLDepth {
		x.fail(input.Invalidf("file: the workbook's elements are nested more than %d deep: save it again as XLSX or CSV UTF-8", maxXMLDepth))
	}
	if x.err != nil {
		return false
	}
	tag, x.selfClosed = bytes.CutSuffix(tag[:len(tag)-1], []byte("/"))
	local, end := 0, 0
	for ; end < len(tag) && tag[end] > ' '; end++ {
		if tag[end] == ':' {
			local = end + 1
		}
	}
	x.name, x.attributes = tag[local:end], tag[end:]
	x.starts, x.open = append(x.starts, len(x.open)), append(x.open, tag[:end]...)
	return x.check(end > 0 && end < 1000)
}

func (x *xmlReader) pop() {
	last := x.depth() - 1
	x.open, x.starts = x.open[:x.starts[last]], x.starts[:last]
}

// ahead is what has been buffered of the current element's content. A caller that reads whole children skips them.
func (x *xmlReader) ahead() []byte {
	if x.selfClosed || x.err != nil {
		return nil
	}
	buffered, _ := x.source.Peek(x.source.Buffered())
	return buffered
}

func (x *xmlReader) skip(size int) { _, _ = x.source.Discard(size) }

// prefix is that of the current element's name, with its colon.
func (x *xmlReader) prefix() string {
	return string(x.open[x.starts[x.depth()-1] : len(x.open)-len(x.name)])
}

func (x *xmlReader) skipText() {
	_, err := x.source.ReadSlice('<')
	for err != nil && x.check(errors.Is(err, bufio.ErrBufferFull)) {
		_, err = x.source.ReadSlice('<')
	}
}

// through appends to a token the bytes up to and including the next delimiter. The result is good until the next read.
func (x *xmlReader) through(delimiter byte, token []byte) []byte {
	if delimiter == '>' {
		x.fail(x.allowance.takeTag())
	}
	for x.err == nil {
		if len(token) > 0 && (len(x.joined) == 0 || &token[0] != &x.joined[0]) {
			x.joined = append(x.joined[:0], token...) // the read may overwrite it
			token = x.joined
		}
		piece, err := x.source.ReadSlice(delimiter)
		if len(token) > 0 {
			x.joined = append(token, piece...) //nolint:gocritic // token is joined
			piece = x.joined
		}
		if token = piece; len(token) > MaxRowBytes {
			x.fail(errValueTooLong())
		} else if err == nil {
			return token
		}
		x.check(errors.Is(err, bufio.ErrBufferFull))
	}
	return nil
}

// extend reads the rest of a token that may hold ">".
func (x *xmlReader) extend(token []byte, start, end string) []byte {
	x.check(bytes.HasPrefix(token, []byte(start)))
	for x.err == nil && !bytes.HasSuffix(token[len(start):], []byte(end)) {
		token = x.through('>', token)
	}
	return token
}

// nextAttribute takes one attribute off the current tag. Its name is without the namespace, and nil at the end.
func (x *xmlReader) nextAttribute() (name, value []byte) {
	rest, local, i := x.attributes, 0, 0
	for ; i < len(rest) && rest[i] != '='; i++ {
		if rest[i] == ':' {
			local = i + 1
		}
	}
	if i == len(rest) {
		return nil, nil
	}
	x.allowance.work -= workOfAttribute + workOfScanning*int64(i)
	name, rest = trimSpace(rest[local:i]), trimSpace(rest[i+1:])
	if !x.check(len(rest) > 1 && (rest[0] == '"' || rest[0] == '\'')) {
		return nil, nil
	}
	for i = 1; i < len(rest) && rest[i] != rest[0]; {
		i++
	}
	x.attributes = rest[min(i+1, len(rest)):]
	x.allowance.work -= workOfScanning * int64(i)
	return name, rest[1:i]
}

// attribute is the decoded value of one of the current tag's attributes, or empty.
func (x *xmlReader) attribute(wanted string) string {
	defer func(all []byte) { x.attributes = all }(x.attributes)
	for name, value := x.nextAttribute(); name != nil; name, value = x.nextAttribute() {
		if string(name) == wanted {
			return string(x.appendDecoded(nil, value, true))
		}
	}
	return ""
}

// appendDecoded makes every line end LF, and replaces references such as &amp; if it is told to.
func (x *xmlReader) appendDecoded(text, raw []byte, references bool) []byte {
	x.check(utf8.Valid(raw))
	x.allowance.work -= workOfScanning * int64(len(raw))
	for i := 0; i < len(raw) && x.err == nil; i++ {
		plain := plainLength(raw[i:])
		if text, i = append(text, raw[i:i+plain]...), i+plain; i == len(raw) {
			break
		}
		x.allowance.work -= workOfEscape
		switch c := raw[i]; {
		case c == '&' && references:
			name, _, closed := bytes.Cut(raw[i+1:], []byte(";"))
			r := referredTo(name)
			x.check(closed && utf8.ValidRune(r) && isXMLCharacter(r))
			text, i = utf8.AppendRune(text, r), i+len(name)+1
		case c != '\r':
			x.check(isXMLCharacter(rune(c)))
			text = append(text, c)
		case i+1 == len(raw) || raw[i+1] != '\n':
			text = append(text, '\n')
		}
	}
	return text
}

// plainLength is how much of text stands for itself.
func plainLength(text []byte) int {
	for i, c := range text {
		if c <= '<' && (c < ' ' || c == '&' || c == '<') {
			return i
		}
	}
	return len(text)
}

func isXMLCharacter(r rune) bool { return r >= ' ' || r == '\t' || r == '\n' || r == '\r' }

// referredTo is the character of a reference, or 0.
func referredTo(name []byte) rune {
	switch string(name) {
	case "amp":
		return '&'
	case "lt":
		return '<'
	case "gt":
		return '>'
	case "quot":
		return '"'
	case "apos":
		return '\''
	}
	var code uint64
	if digits, ok := bytes.CutPrefix(name, []byte("#x")); ok {
		code, _ = strconv.ParseUint(string(digits), 16, 31)
	} else if digits, ok := bytes.CutPrefix(name, []byte("#")); ok {
		code, _ = strconv.ParseUint(string(digits), 10, 31)
	}
	return rune(code)
}

// trimSpace knows only XML's white space, and is quicker for it.
func trimSpace(text []byte) []byte {
	for len(text) > 0 && text[0] <= ' ' {
		text = text[1:]
	}
	for len(text) > 0 && text[len(text)-1] <= ' ' {
		text = text[:len(text)-1]
	}
	return text
}

func errValueTooLong() error {
	return input.TooLargef("file: a value in the workbook is longer than 1 MB")
}
