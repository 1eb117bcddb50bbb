package mail

import (
	"bytes"
	"encoding/base64"
	"io"
	"mime"
	"mime/quotedprintable"
	"strings"

	"golang.org/x/net/html/charset"
)

// maxReceivedNesting bounds the work on mail that anyone can send. Reports have three levels.
const maxReceivedNesting = 6

// Received is a message from outside, which may be damaged or cut short.
type Received struct{ top entity }

// A Part is one that has no parts of its own. An attached message is one Part.
type Part struct {
	Media string // in lower case
	Text  string // decoded, as far as that can be done
}

// ReadReceived reports whether raw begins with a header. The result shares no memory with raw.
func ReadReceived(raw []byte) (Received, bool) {
	var lines bytes.Buffer
	writeLines(&lines, frozen(raw))
	top := parseEntity(strings.TrimLeft(withoutFilePrefix(frozen(lines.Bytes())), crlf))
	return Received{top}, len(top.fields) > 0
}

// Header returns the value of the first field of a name, and whether there is one.
func (r Received) Header(name string) (value string, found bool) {
	return r.top.get(name), hasField(r.top.fields, name)
}

// Texts returns the parts that are text or messages, in order.
func (r Received) Texts() []Part { return r.top.appendTexts(nil, 0) }

func (e entity) appendTexts(texts []Part, depth int) []Part {
	media, boundary := e.media("text/plain")
	if parts := splitMultipart(e.body, boundary).parts; len(parts) > 0 && depth < maxReceivedNesting {
		for _, part := range parts {
			texts = parseEntity(part).appendTexts(texts, depth+1)
		}
		return texts
	}
	switch kind, _, _ := strings.Cut(media, "/"); kind {
	case "text", "message", "multipart":
		return append(texts, Part{media, e.text()})
	default:
		return texts
	}
}

func (e entity) text() string {
	var content io.Reader = strings.NewReader(e.body)
	switch strings.ToLower(e.get(transferEncoding)) {
	case "base64":
		content = base64.NewDecoder(base64.StdEncoding, content)
	case "quoted-printable":
		content = quotedprintable.NewReader(content)
	}
	decoded, _ := io.ReadAll(content) // what came before the damage is still of use
	_, parameters, _ := mime.ParseMediaType(e.get("Content-Type"))
	if encoding, _ := charset.Lookup(parameters["charset"]); encoding != nil && !strings.EqualFold(parameters["charset"], "us-ascii") {
		decoded, _ = encoding.NewDecoder().Bytes(decoded)
	}
	return frozen(decoded)
}
