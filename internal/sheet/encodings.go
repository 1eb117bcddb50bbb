package sheet

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"

	"mailq/internal/sheet/xlsx"
)

// An Encoding is one way to read a line of the file that is not Unicode.
type Encoding struct {
	Charset, Languages string
	Line               int
	Sample             string
}

var usualEncodings = []Encoding{
	{Charset: "windows-1252", Languages: "Western European"}, {Charset: "macintosh", Languages: "Western European, from a Mac"},
	{Charset: "windows-1250", Languages: "Central European"}, {Charset: "windows-1251", Languages: "Cyrillic"},
	{Charset: "windows-1253", Languages: "Greek"}, {Charset: "windows-1254", Languages: "Turkish"}, {Charset: "windows-1257", Languages: "Baltic"},
	{Charset: "windows-1255", Languages: "Hebrew"}, {Charset: "windows-1256", Languages: "Arabic"}, {Charset: "windows-874", Languages: "Thai"},
	{Charset: "shift_jis", Languages: "Japanese"}, {Charset: "gbk", Languages: "Simplified Chinese"},
	{Charset: "big5", Languages: "Traditional Chinese"}, {Charset: "euc-kr", Languages: "Korean"},
}

// EncodingsOf shows the line that tells encodings apart best, in each one that can read the file's lines.
func EncodingsOf(file io.Reader) (found []Encoding) {
	const enough = 200
	var notUTF8 [][]byte
	telling, number, most := []byte(nil), 0, 0
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, xlsx.MaxRowBytes)
	for n := 1; len(notUTF8) < enough && lines.Scan(); n++ {
		if line := lines.Bytes(); !utf8.Valid(line) {
			notUTF8 = append(notUTF8, bytes.Clone(line[:min(len(line), headBytes)]))
			if invalid := len(line) - len(bytes.ToValidUTF8(line, nil)); invalid > most {
				telling, number, most = notUTF8[len(notUTF8)-1], n, invalid
			}
		}
	}
	for _, e := range usualEncodings {
		named, _ := htmlindex.Get(e.Charset) // they are all known
		all, _ := named.NewDecoder().Bytes(bytes.Join(notUTF8, []byte("\n")))
		if notUTF8 != nil && !bytes.ContainsFunc(all, func(r rune) bool { return r == utf8.RuneError || unicode.IsControl(r) && !unicode.IsSpace(r) }) {
			sample, _ := named.NewDecoder().Bytes(telling)
			start := max(bytes.IndexFunc(sample, func(r rune) bool { return r >= utf8.RuneSelf })-40, 0)
			e.Line, e.Sample = number, fmt.Sprintf("%.120s", sample[start:])
			found = append(found, e)
		}
	}
	return found
}
