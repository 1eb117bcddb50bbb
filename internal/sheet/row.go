package sheet

import (
	"errors"
	"strings"

	"mailq/internal/mail"
)

// ErrErased is why an erased row has no address.
var ErrErased = errors.New("the address was erased")

// A Row is a line of a sheet that is not empty.
type Row struct {
	Number int // as a spreadsheet shows it
	Cells  []string
	Values map[int]float64 // of a workbook's number cells, by column

	Hidden         bool
	Stray          bool // above the header
	TakenForHeader bool // or for its title, though it may be a person without an address
	Erased         bool // and so without cells
}

// Cell is empty for a column that the row does not have.
func (r Row) Cell(column int) string {
	if column < 0 || column >= len(r.Cells) {
		return ""
	}
	return r.Cells[column]
}

// Address returns the address in a column, or why there is none.
func (r Row) Address(column int) (mail.Address, error) {
	switch {
	case r.Erased:
		return mail.Address{}, ErrErased
	case r.TakenForHeader:
		return mail.Address{}, errors.New(`the row has no address, and was taken for the header: if it is one, head the address column "Email"`)
	case r.Cell(column) == "":
		return mail.Address{}, errors.New("the address is empty")
	}
	return mail.ParseAddress(strings.TrimPrefix(r.Cell(column), "mailto:"))
}

func (r Row) hasAddress(column int) bool {
	if !strings.Contains(r.Cell(column), "@") {
		return false
	}
	_, err := r.Address(column)
	return err == nil
}

func isAddress(cell string) bool {
	_, err := mail.ParseAddress(cell)
	return err == nil
}

// Filled counts the cells that are not empty.
func Filled(cells []string) (n int) {
	for _, cell := range cells {
		if cell != "" {
			n++
		}
	}
	return n
}
