package sheet

import (
	"slices"
	"strings"
	"unicode"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/unicode/norm"
)

// Words returns the words of a heading, without spaces and punctuation.
func Words(heading string) []string {
	return strings.FieldsFunc(norm.NFC.String(heading), func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) })
}

// NameKey is the same for First Name, first_name and firstName.
func NameKey(name string) string { return strings.ToLower(strings.Join(Words(name), "")) }

// ColumnsNamed finds the headings that are one of some keys.
func ColumnsNamed(header []string, keys ...string) (found []int) {
	for i, heading := range header {
		if heading != "" && slices.Contains(keys, NameKey(heading)) {
			found = append(found, i)
		}
	}
	return found
}

// ColumnsCalled finds what a person means by a heading, or by a label such as "Column B".
func ColumnsCalled(header []string, name string) []int {
	if found := ColumnsNamed(header, NameKey(name)); found != nil {
		return found
	}
	return ColumnsLabeled(header, name)
}

// ColumnsLabeled finds the column with a label such as "Column B".
func ColumnsLabeled(header []string, label string) []int {
	if column := labeledColumn(label); column >= 0 && column < len(header) {
		return []int{column}
	}
	return nil
}

// addressColumns finds the columns with the best claim to hold the address.
func addressColumns(header []string, toColumn string) []int {
	if toColumn != "" {
		return ColumnsNamed(header, NameKey(toColumn))
	}
	if found := ColumnsNamed(header, addressHeadings...); found != nil {
		return found
	}
	return ColumnsNamed(header, vagueAddressHeadings...)
}

// HeadingOf calls a column that has no heading by its letter.
func HeadingOf(header []string, column int) string {
	if header[column] != "" {
		return header[column]
	}
	return LabelOf(column)
}

// LabelOf gives "Column B" for 1.
func LabelOf(column int) string {
	letters, _ := excelize.ColumnNumberToName(column + 1) // no row is wider than a sheet
	return "Column " + letters
}

// labeledColumn gives 1 for "Column B" or column_b, and -1 for any other kind of text.
func labeledColumn(label string) int {
	letters, ok := strings.CutPrefix(NameKey(label), "column")
	if number, err := excelize.ColumnNameToNumber(letters); ok && err == nil {
		return number - 1
	}
	return -1
}
