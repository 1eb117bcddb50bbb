package mail

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"regexp"

	"mailq/internal/tagged"
)

// PreviewToken stands for a recipient's own wherever mail is shown to somebody else. It unsubscribes nobody.
const PreviewToken = "preview"

// A Subscription is what an unsubscribe link ends. The link holds all of it, so it needs nothing that is stored.
type Subscription struct {
	App, Topic, Address string
	Message             int64 // that carried the link
}

func (s *Subscription) fields(c *tagged.Codec) {
	c.Text(1, &s.App)
	c.Text(2, &s.Topic)
	c.Text(3, &s.Address)
	tagged.Int(c, 4, &s.Message)
}

// OfferUnsubscribe lets mail have a topic, unless publicURL is empty. Links work for as long as secret stays the same.
// It must come before the Composer is shared.
func (c *Composer) OfferUnsubscribe(publicURL, secret string) {
	key := sha256.Sum256([]byte(secret))
	block, _ := aes.NewCipher(key[:])                 // the key has the right size
	c.tokens, _ = cipher.NewGCMWithRandomNonce(block) // and the cipher is AES
	if publicURL != "" {
		c.linkPrefix = publicURL + "/unsubscribe/"
	}
}

func (c *Composer) previewLink(m *Message) string {
	if m.Topic == "" || c.linkPrefix == "" {
		return ""
	}
	return c.linkPrefix + PreviewToken
}

// UnsubscribeURL makes the link for the recipient of an app's message, if that has a topic. It is never stored.
func (c *Composer) UnsubscribeURL(m *Message, app string, id int64) (string, error) {
	if m.Topic == "" {
		return "", nil
	} else if c.linkPrefix == "" {
		return "", errNoPublicURL
	}
	s := Subscription{app, m.Topic, m.Recipients[0], id}
	return c.linkPrefix + base64.RawURLEncoding.EncodeToString(c.tokens.Seal(nil, nil, tagged.Marshal(nil, s.fields), nil)), nil
}

// ReadUnsubscribeToken reports false for all but the last part of a link that UnsubscribeURL has made.
func (c *Composer) ReadUnsubscribeToken(token string) (s Subscription, ok bool) {
	sealed, err := base64.RawURLEncoding.Strict().DecodeString(token)
	if err != nil {
		return s, false
	}
	plain, err := c.tokens.Open(nil, nil, sealed, nil)
	ok = err == nil && tagged.Unmarshal(plain, s.fields) == nil
	return s, ok
}

// No token is shorter than its nonce and its tag.
var unsubscribePath = regexp.MustCompile(`/unsubscribe/[\w-]{38,}`)

// HideUnsubscribeLinks is for a server's reply, since a spam filter may quote the link that it objects to.
func HideUnsubscribeLinks(reply string) string {
	return unsubscribePath.ReplaceAllLiteralString(reply, "/unsubscribe/"+PreviewToken)
}
