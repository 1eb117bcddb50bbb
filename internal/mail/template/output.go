package template

import (
	"errors"
	"fmt"
	"strings"
)

var (
	errRenderedTooLarge = fmt.Errorf("it renders to more than %d MB", maxRenderedBytes>>20)
	errRenderedUnsafe   = errors.New("a variable in a style, a srcset or an unquoted attribute has a value that is not safe there")
)

// output counts what the parts of one message write, and keeps it if asked to.
type output struct {
	kept         strings.Builder
	room         int
	keep, isHTML bool
	worked       meter     // by the parts that have ended
	meter        *meter    // of the one that runs
	scratch      [128]byte // spares a plain part an allocation for each short value
}

func (o *output) Write(p []byte) (int, error) {
	if len(p) == 0 { // see markSteps
		if o.meter.addSteps(1); o.meter.exhausted() {
			return 0, errTooMuchWork
		}
		return 0, nil
	}
	if o.room -= len(p); o.room < 0 {
		return 0, errRenderedTooLarge
	}
	if o.isHTML && blankedByHTMLTemplate(p) {
		return 0, errRenderedUnsafe
	}
	if o.keep {
		o.kept.Write(p)
	}
	return len(p), nil
}
