package bulk

import "fmt"

// A ChoiceError is an *input.Error whose advice names a field of the API.
type ChoiceError struct {
	error
	Plain string // the same for a page, where a menu makes the choice
}

func (e *ChoiceError) Unwrap() error { return e.error }

func choice(err error, plain string, args ...any) error {
	return &ChoiceError{err, fmt.Sprintf(plain, args...)}
}
