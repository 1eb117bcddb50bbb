package sheet

import "fmt"

// A ChoiceError is an *input.Error whose advice names a field of the API, such as to_column.
type ChoiceError struct {
	error
	Plain string // the same for a page, where a menu makes the choice
}

func (e *ChoiceError) Unwrap() error { return e.error }

// Choice returns a ChoiceError.
func Choice(err error, plain string, args ...any) error {
	return &ChoiceError{err, fmt.Sprintf(plain, args...)}
}
