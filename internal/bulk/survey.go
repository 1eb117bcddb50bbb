package bulk

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"

	"mailq/internal/mail"
)

const surveyRows = 5

// A Survey is how a draft's file is read, and the other ways that it could be.
type Survey struct {
	Sheet     string
	Sheets    []string // all that have addresses, if there are several
	ToColumn  string
	Headings  []Heading
	First     [][]string // rows, each as wide as Headings
	Encodings []Encoding // nil unless it is text that is not Unicode

	hasRivals bool // for the address column
}

// A Heading is a column as a person picks it.
type Heading struct {
	Text        string
	Name        string // for Options: Text, unless another column has that too
	Placeholder string // empty if it has no name of its own
}

// An Encoding is one way to read a line of the file that is not Unicode.
type Encoding struct {
	Charset, Languages string
	Line               int
	Sample             string
}

// Survey returns what it has found so far with its error.
func (j *Jobs) Survey(ctx context.Context, d Draft) (Survey, error) {
	return j.survey(ctx, func() source { return j.drafted(ctx, d) })
}

func (j *Jobs) survey(ctx context.Context, open func() source) (v Survey, err error) {
	file := open()
	file.findOthers = true
	err = j.inspectSheet(ctx, file, func(s *sheet, r row) error {
		if s.rows == 1 {
			v.Sheet, v.Sheets, v.Headings, v.hasRivals = s.name, s.lists, headingsOf(s.header), len(s.to) > 1
			v.ToColumn = v.Headings[s.to[0]].Name
		}
		if r.header { // it is shown as the header
			return nil
		}
		if len(v.First) < surveyRows {
			cells := make([]string, len(s.header))
			for i := range cells {
				cells[i] = fmt.Sprintf("%.80s", r.cell(i))
			}
			v.First = append(v.First, cells)
		} else if s.name != "" { // a workbook has been checked to its end
			return io.EOF
		}
		return nil
	})
	if !file.RowsOnly && (file.Charset != "" || isEncodingFault(err)) {
		v.Encodings = encodingsOf(open().content)
	}
	return v, err
}

func headingsOf(header []string) []Heading {
	headings, count := make([]Heading, len(header)), map[string]int{"": 1}
	for _, text := range header {
		count[nameKey(text)]++
	}
	for i, text := range header {
		if headings[i] = (Heading{text, text, placeholderFor(text)}); count[nameKey(text)] > 1 {
			headings[i] = Heading{Text: strings.TrimPrefix(text+", "+labelOf(i), ", "), Name: labelOf(i)}
		}
	}
	return headings
}

var usualEncodings = []Encoding{
	{Charset: "windows-1252", Languages: "Western European"}, {Charset: "macintosh", Languages: "Western European, from a Mac"},
	{Charset: "windows-1250", Languages: "Central European"}, {Charset: "windows-1251", Languages: "Cyrillic"},
	{Charset: "windows-1253", Languages: "Greek"}, {Charset: "windows-1254", Languages: "Turkish"}, {Charset: "windows-1257", Languages: "Baltic"},
	{Charset: "windows-1255", Languages: "Hebrew"}, {Charset: "windows-1256", Languages: "Arabic"}, {Charset: "windows-874", Languages: "Thai"},
	{Charset: "shift_jis", Languages: "Japanese"}, {Charset: "gbk", Languages: "Simplified Chinese"},
	{Charset: "big5", Languages: "Traditional Chinese"}, {Charset: "euc-kr", Languages: "Korean"},
}

// encodingsOf shows the line that tells encodings apart best, in each one that can read the file's lines.
func encodingsOf(file io.Reader) (found []Encoding) {
	const enough = 200
	var odd [][]byte
	telling, number, most := []byte(nil), 0, 0
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, maxRowBytes)
	for n := 1; len(odd) < enough && lines.Scan(); n++ {
		if line := lines.Bytes(); !utf8.Valid(line) {
			odd = append(odd, bytes.Clone(line[:min(len(line), headBytes)]))
			if signs := len(line) - len(bytes.ToValidUTF8(line, nil)); signs > most {
				telling, number, most = odd[len(odd)-1], n, signs
			}
		}
	}
	for _, e := range usualEncodings {
		named, _ := htmlindex.Get(e.Charset) // they are all known
		all, _ := named.NewDecoder().Bytes(bytes.Join(odd, []byte("\n")))
		if odd != nil && !bytes.ContainsFunc(all, func(r rune) bool { return r == utf8.RuneError || unicode.IsControl(r) && !unicode.IsSpace(r) }) {
			sample, _ := named.NewDecoder().Bytes(telling)
			start := max(bytes.IndexFunc(sample, func(r rune) bool { return r >= utf8.RuneSelf })-40, 0)
			e.Line, e.Sample = number, fmt.Sprintf("%.120s", sample[start:])
			found = append(found, e)
		}
	}
	return found
}

// A Field is a variable of a draft's message.
type Field struct {
	Variable string
	Column   string // a Heading's Name, or empty
	Example  string // from the first row
	Guessed  bool
	Required bool
	IsNumber bool
}

// Fields says which column fills each variable, whatever else is still wrong with the draft.
func (j *Jobs) Fields(ctx context.Context, d Draft) (fields []Field, headings []Heading, err error) {
	file := j.drafted(ctx, d)
	w, err := j.wordingOf(file)
	if err != nil {
		return nil, nil, err
	}
	w.provide(mail.UnsubscribeVariable)
	err = j.inspectSheet(ctx, file, func(s *sheet, r row) error {
		if r.header {
			return nil
		}
		headings = headingsOf(s.header)
		c, _ := mapColumns(s, d.Columns, w) // choosing is what mends its errors
		for _, name := range w.uses {
			f := Field{Variable: name, Required: slices.Contains(w.required, name), IsNumber: slices.Contains(w.numbers, name)}
			if column, found := c.filling(name); found {
				f.Column, f.Example, f.Guessed = headings[column.index].Name, fmt.Sprintf("%.80s", r.cell(column.index)), column.Guessed
			}
			fields = append(fields, f)
		}
		return io.EOF
	})
	slices.SortStableFunc(fields, func(a, b Field) int { return cmp.Compare(rank(a), rank(b)) })
	return fields, headings, err
}

// rank puts first what still needs a column, and last what may do without.
func rank(f Field) int {
	switch {
	case f.Column != "":
		return 1
	case f.Required:
		return 0
	}
	return 2
}
