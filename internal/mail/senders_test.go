package mail

import (
	"strings"
	"testing"

	"mailq/internal/input"
)

func TestSenderDomainsHoldEveryClaimOfASubmittedMessage(t *testing.T) {
	for header, want := range map[string]string{
		"Subject: no From": "envelope.example",
		"From: A <a@Bücher.Example>\nSender: b@B.example":      "b.example envelope.example xn--bcher-kva.example",
		"From: Team: a@a.example, b@b.example;":                "a.example b.example envelope.example",
		"From: a@a.example\nfrom : b@b.example":                "a.example b.example envelope.example",
		`From: "ana@b.example via A" <a@a.example>`:            "a.example envelope.example",
		"From: Müller, Jörg [Sales] <j@a.example>":             "a.example envelope.example",
		"From: b@b.example <a@a.example>":                      "a.example b.example envelope.example",
		"From: <b@ b.example":                                  "b.example envelope.example",
		"From: =?utf-8?q?b=40b.example?=":                      "b.example envelope.example",
		"From: a@x_y.bücher.example":                           "envelope.example x_y.xn--bcher-kva.example",
		"From: 'b@b.example'":                                  "b.example b.example' envelope.example",
		"From: root (Cron Daemon)":                             "(none) envelope.example",
		"From: a@a.example\nSender: nobody:;\nTo: c@c.example": "(none) a.example envelope.example",
	} {
		m, err := bareComposer(t).AcceptRaw("bounces@Envelope.example", []string{"kim@example.org"}, []byte(header+"\n\nx"), acceptTime())
		noError(t, err)
		same(t, header, strings.Join(m.SenderDomains(), " "), want)
	}
}

func TestASenderWhoseDomainIsBrokenUpIsRefused(t *testing.T) {
	for _, value := range []string{"<a@(x)b.example>", "<a@b(x).example>", "<a@b .example>", "<a@b. example>", `<a@"b.example">`, "<a@b.example.>"} {
		_, err := bareComposer(t).AcceptRaw("a@example.com", []string{"kim@example.org"}, []byte("From: "+value+"\n\nx"), acceptTime())
		refusedAs(t, err, input.Invalid, "From cannot be read")
		_, err = acceptJSON(bareComposer(t), requestWith(t, object{"headers": object{"Sender": value}}))
		refusedAs(t, err, input.Invalid, "cannot be read")
	}
}

func TestSenderDomainsOfABuiltMessageIncludeItsSenderHeader(t *testing.T) {
	m, err := acceptJSON(bareComposer(t), requestWith(t, object{"headers": object{"sender": "Desk <desk@B.example>"}}))
	noError(t, err)
	same(t, "domains", m.SenderDomains(), []string{"b.example", "example.com"})
}
