package relay

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"mailq/internal/mail"
)

// A Transaction is one message on its way over one session.
type Transaction struct {
	To []string
	// Failures has an entry for each of To. Once the transaction is over, nil means that the relay took it.
	Failures []*Failure
	// Reply is the relay's answer to the dot, if it took the message.
	Reply string
	// Wanted, if set, is asked just before the dot, since the data may have taken long.
	Wanted func() bool
	// Retrial means that the message has been refused before, and perhaps by this very connection.
	Retrial bool
	// Began is when its envelope was written.
	Began time.Time

	from     string
	mail     string // the MAIL command
	data     []byte
	accepted int       // recipients
	commands []command // that have been written, if pipelined
}

type command struct {
	stage     Stage
	line      string
	recipient int
}

// Wire is how a message must be built for this session.
func (s *Session) Wire(date time.Time) mail.Wire {
	return mail.Wire{Date: date, EightBit: s.offers.EightBit, UTF8: s.offers.UTF8, Habits: s.relay.Habits}
}

// Prepare fails at once whatever the relay's offers rule out. Lines of data must end in CRLF, and so must data.
func (s *Session) Prepare(from string, to []string, data []byte, needs mail.Needs) *Transaction {
	t := &Transaction{To: to, Failures: make([]*Failure, len(to)), from: from, mail: "MAIL FROM:<" + from + ">", data: data}
	international := needs.UTF8 || !isASCII(from)
	for i, address := range to {
		if isASCII(address) {
			continue
		}
		if international = true; !s.offers.UTF8 {
			t.Failures[i] = refusal(Rcpt, 553, "5.6.7 Not sent: the address is not ASCII, and the relay does not offer SMTPUTF8")
		}
	}
	switch {
	case !isASCII(from) && !s.offers.UTF8:
		t.fail(refusal(Mail, 553, "5.6.7 Not sent: the sender is not ASCII, and the relay does not offer SMTPUTF8"))
	case s.offers.MaxSize > 0 && len(data) > s.offers.MaxSize:
		t.fail(refusal(Mail, 552, fmt.Sprintf("5.3.4 Not sent: the message has %d bytes, and the relay takes %d", len(data), s.offers.MaxSize)))
	case s.offers.MaxSize > 0:
		t.mail += " SIZE=" + strconv.Itoa(len(data))
	}
	if needs.EightBit && s.offers.EightBit {
		t.mail += " BODY=8BITMIME"
	}
	if international && s.offers.UTF8 {
		t.mail += " SMTPUTF8"
	}
	return t
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}

// refuse records the failure of a command. One at RCPT is that recipient's alone, even if it ends the connection.
func (t *Transaction) refuse(c command, f *Failure, hungUp bool) {
	if c.stage != Rcpt || f.Trouble == StaleConnection || t.Failures[c.recipient] != nil {
		t.fail(f)
		return
	}
	if f.Trouble == TooManyRecipients && t.accepted == 0 { // a further transaction would fare no better
		f = f.as(tooManyRecipients.unclear())
	}
	if t.Failures[c.recipient] = f; hungUp {
		t.fail(new(*f).as(cutShort))
	}
}

// fail fails every recipient that has no failure of its own.
func (t *Transaction) fail(f *Failure) {
	for i, own := range t.Failures {
		if own == nil {
			t.Failures[i] = f
		}
	}
}

// Hopeless reports whether every recipient has failed.
func (t *Transaction) Hopeless() bool { return !slices.Contains(t.Failures, nil) }

// Stale reports whether the connection turned out to be closed, or used up, before the message could go. It costs
// nothing to try a new one.
func (t *Transaction) Stale() bool {
	return slices.ContainsFunc(t.Failures, func(f *Failure) bool { return f != nil && f.Trouble == StaleConnection })
}

// envelope is the commands up to DATA.
func (t *Transaction) envelope(reset bool) []command {
	commands := make([]command, 0, len(t.To)+3)
	if reset {
		commands = append(commands, command{stage: resetStage, line: "RSET"})
	}
	commands = append(commands, command{stage: Mail, line: t.mail})
	for i, address := range t.To {
		if t.Failures[i] == nil {
			commands = append(commands, command{Rcpt, "RCPT TO:<" + address + ">", i})
		}
	}
	return append(commands, command{stage: Data, line: "DATA"})
}

// resetStage never appears in a Failure: what goes wrong there counts as MAIL's.
const resetStage Stage = "RSET"
