//go:build linux

package main

import (
	"encoding/base64"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
)

const (
	domainSuffix = ".example.com"
	senderDomain = firstApp + domainSuffix
	sender       = "orders@" + senderDomain
	templateID   = "letter"
	readerName   = "Amelia"
	readerURL    = "https://app.example.com/o/7f3a9c"
)

// A payload says what each request of a run holds.
type payload struct {
	size       int    // bytes of generated HTML
	file       string // in place of generated content: this path plus .html, and plus .txt if that exists
	nonLatin   bool
	noText     bool
	template   bool // the content is a template on the server, and requests hold its variables
	attachment int  // bytes
	recipients int  // 0 means one
	batch      int  // messages in a request to /emails/batch; 0 means POST /emails
	idempotent bool
	topic      string
}

func (p payload) recipientsPerMessage() int { return max(p.recipients, 1) }
func (p payload) messagesPerRequest() int   { return max(p.batch, 1) }
func (p payload) serialsPerRequest() int    { return p.messagesPerRequest() * p.recipientsPerMessage() }

func (p payload) letter(name, url string) (letter, error) {
	if p.file != "" {
		html, htmlErr := os.ReadFile(p.file + ".html")
		text, textErr := os.ReadFile(p.file + ".txt")
		if errors.Is(textErr, fs.ErrNotExist) {
			textErr = nil
		}
		return letter{filepath.Base(p.file), string(html), string(text)}, errors.Join(htmlErr, textErr)
	}
	words := latinWords
	if p.nonLatin {
		words = nonLatinWords
	}
	l := compose(p.size, words, name, url)
	if p.noText {
		l.text = ""
	}
	return l, nil
}

// writeTemplates makes dir a template folder that holds the payload's content.
func (p payload) writeTemplates(dir string) error {
	l, err := p.letter("{{.name}}", "{{.url}}")
	if err != nil {
		return err
	}
	files := map[string]string{"subject.txt": l.subject, "body.html": l.html}
	if l.text != "" {
		files["body.txt"] = l.text
	}
	return writeFiles(filepath.Join(dir, templateID), files)
}

func (p payload) attachments() []attachment {
	if p.attachment == 0 {
		return nil
	}
	content := make([]byte, p.attachment)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content) // like a real PDF or photo, it does not compress
	_, _ = base64.StdEncoding.Decode(content, []byte(fileMark))
	return []attachment{{"report.pdf", content}}
}

// emails returns the messages of one request, addressed to placeholders.
func (p payload) emails() ([]email, error) {
	e := email{From: sender, Topic: p.topic, Attachments: p.attachments()}
	if p.template {
		e.Template = &templateUse{templateID, map[string]string{"name": readerName, "url": readerURL}}
	} else {
		l, err := p.letter(readerName, readerURL)
		if err != nil {
			return nil, err
		}
		e.Subject, e.HTML, e.Text = l.subject, l.html, l.text
	}
	emails := make([]email, p.messagesPerRequest())
	for i := range emails {
		emails[i] = e
		for j := range p.recipientsPerMessage() {
			emails[i].To = append(emails[i].To, placeholder(i*p.recipientsPerMessage()+j))
		}
	}
	return emails, nil
}
