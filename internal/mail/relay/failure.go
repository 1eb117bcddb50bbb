package relay

import (
	"errors"
	"fmt"
	"net/textproto"
	"regexp"
	"strings"

	"mailq/internal/breaker"
	"mailq/internal/mail"
)

// A Stage is a step of SMTP.
type Stage string

const (
	Connect  Stage = "connect"
	Greeting Stage = "greeting"
	Hello    Stage = "EHLO"
	StartTLS Stage = "STARTTLS"
	Auth     Stage = "AUTH"
	Mail     Stage = "MAIL"
	Rcpt     Stage = "RCPT"
	Data     Stage = "DATA"
	Dot      Stage = "dot"
)

func (s Stage) opensSession() bool { return s != Mail && s != Rcpt && s != Data && s != Dot }

func (s Stage) step() breaker.Step {
	switch s {
	case Rcpt:
		return breaker.Recipient
	case Data:
		return breaker.Envelope
	case Dot:
		return breaker.Content
	default:
		return breaker.Sender
	}
}

// Trouble tells apart the failures that are handled in a way of their own.
type Trouble int

const (
	Other Trouble = iota
	Credentials
	Quota
	Throttled
	TooManyConnections
	TooManyRecipients
	StaleConnection
)

// A Failure is a refusal or a lost connection, and what it means.
type Failure struct {
	Stage    Stage
	Code     int    // 0 if there was no reply
	Enhanced string // RFC 3463, such as 5.1.1, if the reply had one
	Text     string // the relay's words, or ours if there were none
	Blame    breaker.Blame
	Trouble  Trouble
	Cause    string // plain words, the same for all failures of a kind
	err      error
}

func (f *Failure) Error() string {
	if f.Code == 0 {
		return fmt.Sprintf("%s: %s", f.Stage, f.Text)
	}
	return fmt.Sprintf("%d %s", f.Code, f.Text)
}

func (f *Failure) Unwrap() error { return f.err }

// Permanent reports whether the reply says that trying again would be no use.
func (f *Failure) Permanent() bool { return f.Code >= 500 }

// Fault is a failure as the breaker takes it. It is nil for none.
func (r *Relay) Fault(f *Failure) *breaker.Fault {
	if f == nil {
		return nil
	}
	fault := &breaker.Fault{
		Blame: f.Blame, Step: f.Stage.step(), Permanent: f.Permanent(), Reply: mail.HideUnsubscribeLinks(f.Error()), Cause: f.Cause, Advice: r.Advice(f),
	}
	if f.Code != 0 {
		fault.Code = strings.TrimSpace(fmt.Sprint(f.Code, " ", f.Enhanced))
	}
	return fault
}

var enhancedCode = regexp.MustCompile(`^[45]\.\d{1,3}\.\d{1,3}\b`)

// newFailure makes sense of a *textproto.Error, which is a reply, or of any other error, which is the lack of one.
// The envelope is the addresses that the reply may quote.
func newFailure(stage Stage, err error, envelope ...string) *Failure {
	f := &Failure{Stage: stage, Text: oneLine(err.Error()), err: err}
	if reply := (*textproto.Error)(nil); errors.As(err, &reply) {
		f.Code, f.Enhanced = reply.Code, enhancedCode.FindString(reply.Msg)
		// Each line repeats the enhanced code, which would cut a phrase in two.
		f.Text = oneLine(strings.ReplaceAll(reply.Msg, "\n"+f.Enhanced+" ", "\n"))
	}
	return f.as(f.meaning(envelope))
}

// refusal is a failure that we know of without asking the relay.
func refusal(stage Stage, code int, text string) *Failure {
	return newFailure(stage, &textproto.Error{Code: code, Msg: text})
}

func oneLine(text string) string {
	const longest = 1000
	return strings.ReplaceAll(strings.ToValidUTF8(text[:min(len(text), longest)], "\uFFFD"), "\n", " ")
}
