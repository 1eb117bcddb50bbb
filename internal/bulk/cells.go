package bulk

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mailq/internal/mail/template"
	"mailq/internal/sheet"
	"mailq/internal/sheet/xlsx"
)

// valueIn returns the variable that the column's cell gives. decimal is the file's decimal sign, if that is known.
func (c Column) valueIn(r sheet.Row, decimal string) (value any, err error) {
	text := r.Cell(c.index)
	switch {
	case !c.Used:
		return text, nil
	case slices.Contains(formulaErrors, text):
		return nil, fmt.Errorf("the column %.60q holds %s, a formula's error", c.Heading, text)
	case c.isNumber:
		text, err = numberIn(r, c, decimal)
	}
	if isZero(r, c.index) || strings.EqualFold(text, "false") || slices.Contains(localFalse, text) {
		return template.FalseText(text), err
	}
	return text, err
}

var (
	formulaErrors = strings.Fields("#N/A #REF! #VALUE! #DIV/0! #NAME? #NUM! #NULL! #SPILL!")
	// localFalse is how spreadsheets in other languages write FALSE to CSV.
	localFalse = strings.Fields("FALSCH FAUX FALSO ONWAAR FALSKT FALSK USANN EPÄTOSI FAŁSZ NEPRAVDA HAMIS YANLIŞ ЛОЖЬ")
	zero       = regexp.MustCompile(`^[-\p{Sc}\p{Zs}]*0([.,]0+)?([eE][-+]?0+)?[%\p{Sc}\p{Zs}]*$`)
)

// isZero is true for 0, 0.00 and $0.00, but not for a code such as 000.
func isZero(r sheet.Row, column int) bool {
	if value, isNumber := r.Values[column]; isNumber {
		return value == 0
	}
	cell := r.Cell(column)
	return len(cell) < 20 && !strings.ContainsAny(cell, "123456789") && strings.Contains(cell, "0") && zero.MatchString(cell) // the match is slow
}

var (
	pointNumber = regexp.MustCompile(`^[-+]?(\d+|[1-9]\d{0,2}([,'’\p{Zs}]\d{3})+)(\.\d+)?$`)
	commaNumber = regexp.MustCompile(`^[-+]?(\d+|[1-9]\d{0,2}([.'’\p{Zs}]\d{3})+)(,\d+)?$`)
)

// numberIn writes a cell as a template reads numbers. What is no number stays as it is.
func numberIn(r sheet.Row, column Column, decimal string) (string, error) {
	cell := r.Cell(column.index)
	if value, isNumber := r.Values[column.index]; isNumber {
		value = xlsx.Significant(value)
		if shown, err := strconv.ParseFloat(cell, 64); err == nil && shown == value {
			return cell, nil
		}
		return strconv.FormatFloat(value, 'f', -1, 64), nil
	}
	withPoint, withComma := pointNumber.MatchString(cell), commaNumber.MatchString(cell)
	switch {
	case withPoint && withComma && decimal == "" && strings.ContainsAny(cell, ".,"):
		return "", fmt.Errorf("the column %.60q holds %s, which could be %s or %s: say which decimal sign the file uses",
			column.Heading, cell, plainNumber(cell, 0), strings.Replace(cell, ",", ".", 1))
	case withComma && (!withPoint || decimal == ","):
		return plainNumber(cell, ','), nil
	case withPoint:
		return plainNumber(cell, '.'), nil
	}
	return cell, nil
}

// plainNumber drops the signs that group digits, and writes the decimal sign as a point.
func plainNumber(cell string, decimal rune) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == decimal:
			return '.'
		case r == '-' || r >= '0' && r <= '9':
			return r
		}
		return -1
	}, cell)
}

// fill makes an empty cell null. Unless it has a default, it is then false as a condition, and rejects its row if it is shown.
func (m *merge) fill(r sheet.Row) (err error) {
	clear(m.values)
	for _, column := range m.variables {
		if r.Cell(column.index) != "" {
			if m.values[column.Variable], err = column.valueIn(r, m.decimal); err != nil {
				return err
			}
		} else if column.Used {
			m.values[column.Variable] = nil
		}
	}
	return nil
}

// blameCell rewords a template's error about a variable as one about its cell.
func (m *merge) blameCell(r sheet.Row, err error) error {
	complaint := err.Error()
	for _, column := range m.variables {
		cell := r.Cell(column.index)
		if cell == "" && strings.Contains(complaint, fmt.Sprintf("needs the variable %q", column.Variable)) {
			return fmt.Errorf("the column %.60q is empty", column.Heading)
		}
		value, isText := m.values[column.Variable].(string)
		if _, notNumber := strconv.ParseFloat(value, 64); column.isNumber && isText && notNumber != nil && strings.Contains(complaint, "is not a number") {
			return fmt.Errorf("the column %.60q holds %.60q, which is not a number such as 1500 or 4.99", column.Heading, cell)
		}
	}
	return err
}
