//go:build linux

package main

import (
	"bytes"
	"errors"

	gomail "github.com/wneessen/go-mail"
)

// An email is the body of POST /emails, as far as the benchmark uses it.
type email struct {
	To          []string     `json:"to,omitempty"`
	From        string       `json:"from"`
	Subject     string       `json:"subject,omitempty"`
	HTML        string       `json:"html,omitempty"`
	Text        string       `json:"text,omitempty"`
	Topic       string       `json:"topic,omitempty"`
	Template    *templateUse `json:"template,omitempty"`
	Attachments []attachment `json:"attachments,omitempty"`
}

type templateUse struct {
	ID        string            `json:"id"`
	Variables map[string]string `json:"variables,omitempty"`
}

type attachment struct {
	Filename string `json:"filename"`
	Content  []byte `json:"content"`
}

// message turns an email whose content is filled in into MIME.
func (e email) message() (*gomail.Msg, error) {
	m := gomail.NewMsg()
	err := errors.Join(m.From(e.From), m.To(e.To...))
	m.Subject(e.Subject)
	if e.Text != "" {
		m.AddAlternativeString(gomail.TypeTextPlain, e.Text)
	}
	m.AddAlternativeString(gomail.TypeTextHTML, e.HTML)
	for _, a := range e.Attachments {
		m.AttachReadSeeker(a.Filename, bytes.NewReader(a.Content))
	}
	return m, err
}
