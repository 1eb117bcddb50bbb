package mail

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"strings"

	json "github.com/goccy/go-json"

	"mailq/internal/input"
	"mailq/internal/mail/template"
)

// UnsubscribeVariable is how a template of mail with a topic gets the link.
const UnsubscribeVariable = "unsubscribe_url"

var topicName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

// ParseTopic returns a topic in lower case, so that a change of spelling does not reach those who have left it.
func ParseTopic(text string) (string, error) {
	if text = strings.TrimSpace(text); text != "" && !topicName.MatchString(text) {
		return "", input.Invalidf("topic: %s is not a name such as newsletter: up to 64 of A-Z, 0-9, dots, hyphens and underscores", input.Excerpt(text))
	}
	return strings.ToLower(text), nil
}

// TopicOf reads a Summary's JSON.
func TopicOf(summary []byte) string {
	var s Summary
	_ = json.Unmarshal(summary, &s) // we wrote it
	return s.Topic
}

// acceptTopic takes the topic from each place that may name it. The message must have its recipients and headers.
func (c *Composer) acceptTopic(m *Message, names ...string) error {
	for _, name := range names {
		topic, err := ParseTopic(name)
		if err != nil {
			return err
		} else if topic != "" && m.Topic != "" && topic != m.Topic {
			return input.Invalidf("topic: it is given as both %q and %q", m.Topic, topic)
		}
		m.Topic = cmp.Or(m.Topic, topic)
	}
	if m.Topic == "" {
		return nil
	}
	if c.linkPrefix == "" {
		return input.Invalidf("topic: %v", errNoPublicURL)
	}
	if m.hasHeader("List-Unsubscribe") || m.hasHeader("List-Unsubscribe-Post") {
		return input.Invalidf("topic: mailq writes List-Unsubscribe and List-Unsubscribe-Post itself: leave out those headers, or the topic")
	}
	m.unsubscribeURL = c.previewLink(m)
	return m.checkTopicRecipients()
}

var errNoPublicURL = errors.New("mail with a topic needs MAILQ_PUBLIC_URL, for its unsubscribe link")

func (m *Message) checkTopicRecipients() error {
	if m.Topic != "" && len(m.Recipients) > 1 {
		return input.Invalidf("topic: the unsubscribe link is one person's, so the mail must have one recipient, not %d", len(m.Recipients))
	}
	return nil
}

func (m *Message) withUnsubscribeURL(variables template.Variables) template.Variables {
	if m.Topic == "" {
		return variables
	}
	return template.Variables{UnsubscribeVariable: m.unsubscribeURL}.WithDefaults(variables)
}

// offerUnsubscribe writes the headers of RFC 8058, and returns the message with the link that is meant for the wire.
func (m *Message) offerUnsubscribe(out *bytes.Buffer, w Wire) *Message {
	linked := *m
	if linked.unsubscribeURL = cmp.Or(w.UnsubscribeURL, m.unsubscribeURL); linked.unsubscribeURL != "" {
		writeHeader(out, "List-Unsubscribe", "<"+linked.unsubscribeURL+">")
		writeHeader(out, "List-Unsubscribe-Post", "List-Unsubscribe=One-Click")
	}
	return &linked
}
