package mail

import (
	"slices"
	"strings"
	"time"
)

// Again returns a new message with the same content, to go at once. It has its own Message-ID and Date, or mailboxes
// would drop it as a copy. Addresses in to take the place of all recipients. Every error is an *input.Error.
func (m *Message) Again(to Addresses, now time.Time) (*Message, error) {
	others, err := parseAddressField("to", to)
	if err != nil {
		return nil, err
	}
	again := *m
	again.MessageID, again.ScheduledAt = newMessageID(m.FromDomain()), time.Time{}
	again.headers = slices.DeleteFunc(slices.Clone(m.headers), named("Date"))
	if m.compiled != nil {
		again.source = sourceBlob(m.compiled) // the first release stored none
	}
	if len(others) > 0 {
		again.to, again.cc, again.Bcc, again.Recipients = others, nil, nil, distinctSpecs(others)
		again.showAddresses()
	}
	if err := again.checkTopicRecipients(); err != nil {
		return nil, err
	}
	if m.isRaw() {
		again.renewRawHeader(others, now)
	}
	return &again, nil
}

func (m *Message) renewRawHeader(to []Address, now time.Time) {
	e := m.entity()
	e.remove("DKIM-Signature") // the changes below would break the submitter's
	e.set("Date", now.Format(time.RFC1123Z))
	e.set("Message-ID", m.MessageID)
	if len(to) > 0 {
		e.remove("Cc")
		e.set("To", addressList(to, true))
	}
	m.rawHeader = e.header()
	if !strings.HasPrefix(m.rawBody, crlf) {
		m.rawBody = crlf + m.rawBody
	}
}
