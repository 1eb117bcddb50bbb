package mail

import (
	"errors"
	"fmt"

	"mailq/internal/tagged"
)

// The first byte of a stored message is its format.
const positionalFormat, taggedFormat = 1, 2

var errDamaged = unreadable(errors.New("it is damaged"))

// Marshal returns the form in which the message is stored, together with what Shared yields.
func (m *Message) Marshal() []byte { return tagged.Marshal([]byte{taggedFormat}, m.fields) }

// unmarshal leaves the bodies and attachments in payload.
func unmarshal(payload []byte) (*Message, error) {
	m := new(Message)
	switch {
	case len(payload) == 0:
		return nil, errDamaged
	case payload[0] == positionalFormat:
		if !m.readFormat1(payload[1:]) {
			return nil, errDamaged
		}
	case payload[0] == taggedFormat:
		if tagged.Unmarshal(payload[1:], m.fields) != nil {
			return nil, errDamaged
		}
		m.showAddresses()
	default:
		return nil, unreadable(fmt.Errorf("it has format %d, which is from a later mailq", payload[0]))
	}
	return m, nil
}

// fields is the layout. A new field takes the next number; a number is never used again for something else.
func (m *Message) fields(c *tagged.Codec) {
	c.Text(1, &m.MessageID)
	c.Text(2, &m.Subject)
	c.Text(3, &m.Sender)
	c.Texts(4, &m.Recipients)
	c.Group(5, m.from.fields)
	tagged.List(c, 6, &m.to, (*Address).fields)
	tagged.List(c, 7, &m.cc, (*Address).fields)
	c.Texts(8, &m.Bcc)
	tagged.List(c, 9, &m.replyTo, (*Address).fields)
	tagged.List(c, 10, &m.headers, (*Header).fields)
	tagged.List(c, 11, &m.Tags, (*Tag).fields)
	tagged.Int(c, 12, &m.Priority)
	tagged.Int(c, 13, &m.ExpiresIn)
	c.Time(14, &m.ScheduledAt)
	c.Group(15, m.html.fields)
	c.Group(16, m.text.fields)
	c.Bool(17, &m.textFromHTML)
	c.Text(18, &m.template)
	c.Text(19, &m.locale)
	c.Group(20, m.source.fields)
	c.Bytes(21, &m.variables)
	c.Group(22, m.commonVariables.fields)
	c.LongText(23, &m.rawHeader)
	c.LongText(24, &m.rawBody)
	tagged.List(c, 25, &m.attachments, (*attachment).fields)
	c.Text(26, &m.Topic)
}

func (a *Address) fields(c *tagged.Codec) {
	c.Text(1, &a.Name)
	c.Text(2, &a.Spec)
}

func (h *Header) fields(c *tagged.Codec) {
	c.Text(1, &h.Name)
	c.Text(2, &h.Value)
}

func (t *Tag) fields(c *tagged.Codec) {
	c.Text(1, &t.Name)
	c.Text(2, &t.Value)
}

func (a *attachment) fields(c *tagged.Codec) {
	c.Text(1, &a.filename)
	c.Text(2, &a.contentType)
	c.Text(3, &a.contentID)
	c.Group(4, a.content.fields)
}

func (b *blob) fields(c *tagged.Codec) {
	tagged.Int(c, 1, &b.size)
	c.Array(2, b.hash[:])
	if !b.isShared() {
		c.Bytes(3, &b.data)
	}
}
