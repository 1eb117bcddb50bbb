package mail

import (
	"crypto/sha256"
	"fmt"
	"io"
)

// Idempotency returns the key that a submitted message was just accepted with, if any. The fingerprint tells a repeat
// from another use of the key. It leaves out what clients make anew for each try: Date, Message-ID and boundaries.
func (m *Message) Idempotency() (key string, fingerprint []byte) {
	if m.idempotencyKey == "" {
		return "", nil
	}
	sum := sha256.New()
	fmt.Fprintf(sum, "%q %q %q %q\n", m.Sender, m.Recipients, m.From, m.Subject)
	m.entity().writeContent(sum, 0)
	return m.idempotencyKey, sum.Sum(nil)[:16]
}

// writeContent writes the bodies of all parts, without the boundaries that a client makes anew for each try.
func (e entity) writeContent(to io.Writer, depth int) {
	_, boundary := e.media("")
	parts := splitMultipart(e.body, boundary).parts
	if len(parts) == 0 || depth == maxNesting {
		fmt.Fprintln(to, len(e.body))
		_, _ = io.WriteString(to, e.body)
		return
	}
	for _, part := range parts {
		parseEntity(part).writeContent(to, depth+1)
	}
}
