package mail

import (
	"encoding/binary"
	"time"
)

// readFormat1 reads what the first release stored: fields in a fixed order, with numbers as varints, and strings and
// lists behind their lengths. It reports whether data was whole.
func (m *Message) readFormat1(data []byte) bool {
	r := format1Reader{rest: data}
	r.texts(&m.MessageID, &m.From, &m.Subject, &m.Sender, &m.template, &m.locale)
	for _, list := range []*[]string{&m.To, &m.Cc, &m.Bcc, &m.ReplyTo, &m.Recipients} {
		*list = readList(&r, r.text)
	}
	m.Tags = readList(&r, func() Tag { return Tag{r.text(), r.text()} })
	m.Priority, m.ExpiresIn = Priority(r.number()), time.Duration(r.number())
	if nanos := r.number(); nanos != 0 {
		m.ScheduledAt = time.Unix(0, nanos).UTC()
	}
	r.texts(&m.from.Name, &m.from.Spec)
	for _, list := range []*[]Address{&m.to, &m.cc, &m.replyTo} {
		*list = readList(&r, func() Address { return Address{r.text(), r.text()} })
	}
	m.headers = readList(&r, func() Header { return Header{r.text(), r.text()} })
	m.textFromHTML = r.number() != 0
	m.html, m.text = newBlob(r.bytes()), newBlob(r.bytes())
	m.rawHeader, m.rawBody, m.variables = frozen(r.bytes()), frozen(r.bytes()), r.bytes()
	m.attachments = readList(&r, func() attachment { return attachment{r.text(), r.text(), r.text(), newBlob(r.bytes())} })
	return !r.damaged && len(r.rest) == 0
}

type format1Reader struct {
	rest    []byte
	damaged bool
}

func (r *format1Reader) number() int64 {
	value, n := binary.Varint(r.rest)
	if n <= 0 {
		r.rest, r.damaged = nil, true
		return 0
	}
	r.rest = r.rest[n:]
	return value
}

// length reads a count of things that each take at least a byte.
func (r *format1Reader) length() int {
	n := r.number()
	if n < 0 || n > int64(len(r.rest)) {
		r.rest, r.damaged = nil, true
		return 0
	}
	return int(n)
}

func (r *format1Reader) bytes() (read []byte) {
	if n := r.length(); n > 0 {
		read, r.rest = r.rest[:n:n], r.rest[n:]
	}
	return read
}

func (r *format1Reader) text() string { return string(r.bytes()) }

func (r *format1Reader) texts(texts ...*string) {
	for _, text := range texts {
		*text = r.text()
	}
}

func readList[T any](r *format1Reader, item func() T) (list []T) {
	for range r.length() {
		list = append(list, item())
	}
	return list
}
