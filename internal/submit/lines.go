package submit

import (
	"bufio"
	"bytes"
	"io"
	"reflect"
)

// repairLineEnds puts a lineRepairer under go-smtp's reader of DATA, which mishandles a bare LF and a doubled CR. A reader
// of BDAT is left alone. go-smtp has no hook there, so this sets a private field.
// TestOddLineEndsNeitherHangNorChangeTheMail fails if that changes.
func repairLineEnds(data io.Reader) {
	if field := reflect.ValueOf(data).Elem().FieldByName("r"); field.IsValid() && field.Type() == reflect.TypeFor[*bufio.Reader]() {
		wire := (**bufio.Reader)(field.Addr().UnsafePointer())
		*wire = bufio.NewReader(&lineRepairer{wire: *wire})
	}
}

// A lineRepairer reads no further than a line's end, so what follows the message stays in wire.
// It adds no way to end a message: that still takes CRLF . CRLF.
type lineRepairer struct {
	wire        *bufio.Reader
	returns     int // the CRs that were read last
	afterBareLF bool
}

func (m *lineRepairer) Read(p []byte) (int, error) {
	// Clients such as Python's smtplib double a dot after a bare LF too. Others, such as curl, leave it single.
	if m.afterBareLF {
		if next, _ := m.wire.Peek(2); string(next) == ".." {
			_, _ = m.wire.Discard(1)
		}
		m.afterBareLF = false
	}
	if _, err := m.wire.Peek(1); err != nil {
		return 0, err
	}
	buffered, _ := m.wire.Peek(min(m.wire.Buffered(), len(p)))
	line, _, ends := bytes.Cut(buffered, []byte("\n"))
	if text := bytes.TrimRight(line, "\r"); len(text) > 0 {
		m.returns = len(line) - len(text)
	} else {
		m.returns += len(line)
	}
	switch {
	case !ends:
	case m.returns > 0 && m.returns%2 == 0:
		// go-smtp misses a line's end after an even number of CRs. One more changes nothing in the stored mail.
		m.returns++
		n, err := m.wire.Read(p[:len(line)])
		return n + copy(p[n:], "\r"), err
	default:
		line, m.afterBareLF, m.returns = buffered[:len(line)+1], m.returns == 0, 0
	}
	return m.wire.Read(p[:len(line)])
}
