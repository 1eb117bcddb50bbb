package sheet

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"mailq/internal/input"
	"mailq/internal/sheet/xlsx"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// headBytes is how much of a text is tried with each separator.
const headBytes = 64 << 10

var (
	separatorLine = regexp.MustCompile(`^(?i)"?sep=([,;|:\t])"?[,;\t]*\n`)
	errRowTooLong = errors.New("the row is too long")
)

// openText reads CSV or TSV. The separator is the one that gives the widest header, best with a heading for addresses.
func openText(file io.Reader, options Options) (*Sheet, error) {
	text, err := decodeText(file, options.Charset)
	if err != nil {
		return nil, err
	}
	head, err := text.Peek(headBytes)
	if err != nil && !isEnd(err) {
		return nil, err
	}
	separators := ",;\t|"
	if match := separatorLine.FindSubmatch(head); match != nil {
		separators, head = string(match[1]), head[len(match[0]):]
		_, _ = text.Discard(len(match[0])) // Excel does not count this line as a row
	}
	head = bytes.ToValidUTF8(head, []byte("?")) // or a wrong encoding would end each trial early
	best, most := rune(separators[0]), 0
	for _, separator := range separators {
		trial := &Sheet{read: newTextRows(bytes.NewReader(head), separator, false).next}
		_ = trial.findHeader(options.ToColumn) // the real reading reports what is wrong
		score := len(trial.Header)
		if trial.hasAddresses && Filled(trial.Header) > 1 && addressColumns(trial.Header, "") != nil {
			score += xlsx.MaxColumns // a title with many commas is wide too
		}
		if score > most {
			best, most = separator, score
		}
	}
	s := &Sheet{read: newTextRows(text, best, options.Charset != "").next, Close: func() {}}
	return s, s.findHeader(options.ToColumn)
}

// decodeText gives UTF-8 whose lines end in LF. A byte order mark wins over charset.
func decodeText(file io.Reader, charset string) (*bufio.Reader, error) {
	var decoder transform.Transformer = transform.Nop
	if charset != "" {
		named, err := htmlindex.Get(charset)
		if err != nil {
			return nil, input.Invalidf("charset: %.40q is not a known one, such as windows-1252 or shift_jis", charset)
		}
		decoder = named.NewDecoder()
	}
	return bufio.NewReaderSize(transform.NewReader(file, transform.Chain(unicode.BOMOverride(decoder), lineFeeds{})), headBytes), nil
}

// lineFeeds ends each line in LF. encoding/csv knows neither the lone CR of Excel's "CSV (Macintosh)", nor the CR CR LF
// that scripts write on Windows. That is one line end: a stored job goes on from a row's number, which must not change.
type lineFeeds struct{ transform.NopResetter }

func (lineFeeds) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for ; read < len(src); read++ {
		c, rest := src[read], src[read+1:]
		switch {
		case written == len(dst):
			return written, read, transform.ErrShortDst
		case c != '\r':
		case len(rest) < 2 && !atEOF:
			return written, read, transform.ErrShortSrc
		case bytes.HasPrefix(rest, []byte("\n")), bytes.HasPrefix(rest, []byte("\r\n")):
			continue
		default:
			c = '\n'
		}
		dst[written], written = c, written+1
	}
	return written, read, nil
}

// textRows numbers rows as a spreadsheet does: an empty line counts, and a line break in a cell does not.
type textRows struct {
	source    *recorder
	csv       *csv.Reader
	converted bool // from a charset, whose decoder marks what it cannot read with U+FFFD
	number    int
}

func newTextRows(text io.Reader, separator rune, converted bool) *textRows {
	source := &recorder{source: transform.NewReader(text, &quoteTrimmer{separator: separator})}
	rows := &textRows{source: source, csv: newCSVReader(source, separator), converted: converted}
	rows.csv.LazyQuotes = true // people type 27" monitor
	return rows
}

func newCSVReader(text io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(text)
	reader.Comma, reader.FieldsPerRecord = separator, -1
	return reader
}

func (t *textRows) next() (Row, error) {
	start := t.csv.InputOffset()
	cells, err := t.csv.Read()
	raw := t.source.unread.Next(int(t.csv.InputOffset() - start))
	line := bytes.TrimLeft(raw, "\n")
	t.number += 1 + len(raw) - len(line)
	switch {
	case errors.Is(err, errRowTooLong):
		return Row{}, input.Invalidf("file: row %d is longer than 1 MB: look there for a quote that is never closed", t.number)
	case err != nil:
		return Row{}, err
	case !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 || t.converted && bytes.Contains(line, []byte("\uFFFD")):
		return Row{}, encodingFault{Choice(input.Invalidf("file: row %d is not text in the expected encoding: save the file as CSV UTF-8, "+
			"or name its encoding in charset, such as windows-1252", t.number),
			"Row %d has letters that cannot be read. Choose another encoding, or save the file as CSV UTF-8 or XLSX.", t.number)}
	case slices.ContainsFunc(cells, spansLines) && !wellQuoted(line, t.csv.Comma):
		// A stray quote has swallowed the rows below it.
		return Row{}, input.Invalidf(`file: row %d has a quote that is not closed where its cell ends: close it, and write a quote inside a cell as ""`, t.number)
	}
	return Row{Number: t.number, Cells: cells}, nil
}

type encodingFault struct{ error }

func (e encodingFault) Unwrap() error { return e.error }

// IsEncodingFault reports whether a file was refused for text that is not in the expected encoding.
func IsEncodingFault(err error) bool { return errors.As(err, new(encodingFault)) }

func spansLines(cell string) bool { return strings.Contains(cell, "\n") }

func wellQuoted(line []byte, separator rune) bool {
	_, err := newCSVReader(bytes.NewReader(line), separator).Read()
	return err == nil
}

// A recorder keeps what is read through it until that is taken, and so bounds the length of a row.
type recorder struct {
	source io.Reader
	unread bytes.Buffer
}

func (r *recorder) Read(into []byte) (int, error) {
	if r.unread.Len() > xlsx.MaxRowBytes {
		return 0, errRowTooLong
	}
	n, err := r.source.Read(into)
	r.unread.Write(into[:n])
	return n, err
}
