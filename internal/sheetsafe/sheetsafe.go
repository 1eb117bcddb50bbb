// Package sheetsafe writes CSV that is safe to open in a spreadsheet: no cell
// becomes a formula, whoever wrote its text.
package sheetsafe

import (
	"bufio"
	"encoding/csv"
	"io"
	"regexp"
	"strings"
	"unicode"
)

// Writer streams rows of CSV.
type Writer struct {
	csv *csv.Writer
}

// NewWriter starts a file on w with the given header row. A failure to write that shows at the next Write or Flush.
func NewWriter(w io.Writer, header ...string) *Writer {
	buffered := bufio.NewWriter(w)        // csv.NewWriter takes it for its own buffer
	_, _ = buffered.WriteString("\ufeff") // without a byte order mark, Excel reads UTF-8 as the local code page
	sheet := &Writer{csv: csv.NewWriter(buffered)}
	_ = sheet.Write(header...)
	return sheet
}

// Write adds one row. Rows are buffered until Flush.
func (w *Writer) Write(cells ...string) error {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = Cell(cell)
	}
	return w.csv.Write(row)
}

// Flush writes the buffered rows.
func (w *Writer) Flush() error {
	w.csv.Flush()
	return w.csv.Error()
}

// Cell puts an apostrophe before whatever a spreadsheet could take for a
// formula. That is not only the start of the text: a spreadsheet that splits
// on semicolons or tabs, as Excel does in much of Europe, starts a cell after
// each of those, and a row after each line break.
func Cell(text string) string {
	var safe strings.Builder
	atStart := true
	for _, r := range text {
		if atStart && strings.ContainsRune("=+-@＝＋－＠", r) {
			safe.WriteByte('\'')
		}
		safe.WriteRune(r)
		skipped := r == '"' || unicode.IsSpace(r) || unicode.IsControl(r)
		atStart = strings.ContainsRune(";\t\r\n", r) || atStart && skipped
	}
	return safe.String()
}

var guarded = regexp.MustCompile(`((?:^|[;\t\r\n])["\pZ\p{Cc}]*)'([=+\-@＝＋－＠])`)

// Text takes out the apostrophes that Cell puts in, for a file that comes back.
func Text(cell string) string {
	if !strings.Contains(cell, "'") {
		return cell
	}
	return guarded.ReplaceAllString(cell, "$1$2")
}
