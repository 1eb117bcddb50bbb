package mail

import (
	"crypto/rand"
	"io"
	"slices"
	"strings"
	"sync"

	gomail "github.com/wneessen/go-mail"
)

// A layout is the MIME structure of a message: the headers and boundaries before each part's content, and after the
// last. go-mail writes it. The contents are left out, since go-mail would copy each through a buffer of its own, and
// encodes as quoted-printable what it labels 7bit.
type layout []string

// bodyEncodings are those of the text and the HTML. One is empty if the message lacks that body.
type bodyEncodings struct{ text, html gomail.Encoding }

// bodyLayouts holds a layout for each bodyEncodings, for mail without attachments, with sampleBoundary in it.
var bodyLayouts sync.Map

const sampleBoundary = "sample-boundary"

// layOut arranges the text, the HTML, the inline files and the attached ones, in that order.
func layOut(bodies bodyEncodings, inline, attached []*gomail.File) (layout, error) {
	if len(inline)+len(attached) > 0 {
		return newLayout(bodies, inline, attached)
	}
	sample, found := bodyLayouts.Load(bodies)
	if !found {
		var err error
		if sample, err = newLayout(bodies, nil, nil, gomail.WithBoundary(sampleBoundary)); err != nil {
			return nil, err
		}
		bodyLayouts.Store(bodies, sample)
	}
	// Each message needs a boundary of its own: whoever knew it could add a part through a variable.
	own, boundary := slices.Clone(sample.(layout)), rand.Text()
	for i := range own {
		own[i] = strings.ReplaceAll(own[i], sampleBoundary, boundary)
	}
	return own, nil
}

func newLayout(bodies bodyEncodings, inline, attached []*gomail.File, options ...gomail.MsgOption) (l layout, err error) {
	var written strings.Builder
	cut := func(io.Writer) (int64, error) {
		l = append(l, written.String())
		written.Reset()
		return 0, nil
	}
	msg := gomail.NewMsg(append(options, gomail.WithNoDefaultUserAgent())...)
	// go-mail always writes these, and would take time to make them up. They are cut off below.
	msg.SetGenHeader(gomail.HeaderDate, "")
	msg.SetGenHeader(gomail.HeaderMessageID, "")
	if bodies.text != "" {
		msg.AddAlternativeWriter(gomail.TypeTextPlain, cut, gomail.WithPartEncoding(bodies.text))
	}
	if bodies.html != "" {
		msg.AddAlternativeWriter(gomail.TypeTextHTML, cut, gomail.WithPartEncoding(bodies.html))
	}
	for _, file := range slices.Concat(inline, attached) {
		file.Writer = cut
	}
	msg.SetEmbeds(inline)
	msg.SetAttachments(attached)
	if _, err := msg.WriteTo(&written); err != nil {
		return nil, err
	}
	_, rest, _ := strings.Cut(l[0], "Content-")
	l[0] = "Content-" + rest
	return append(l, written.String()), nil
}
