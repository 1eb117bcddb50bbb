package mail

import (
	"bytes"

	"github.com/goccy/go-json/jsontext"
	"github.com/segmentio/asm/base64"

	"mailq/internal/input"
	"mailq/internal/strictjson"
)

// Upload is an attachment as a caller sends it.
type Upload struct {
	Filename         Filename    `json:"filename"`
	Content          FileContent `json:"content"`
	ContentType      string      `json:"content_type"`
	CamelContentType string      `json:"contentType"` // the Rust SDK's name for content_type
	ContentID        string      `json:"content_id"`
	InlineContentID  string      `json:"inline_content_id"` // the Go SDK's older name for content_id
	Path             string      `json:"path"`              // known only to be refused with a reason
}

// Filename is the name of an upload. The Node SDK sends false for none.
type Filename string

// ReadJSON implements strictjson.SelfReader.
func (f *Filename) ReadJSON(r strictjson.Reader) error {
	if r.PeekKind() == 'f' {
		return r.SkipValue()
	}
	name, err := r.Text()
	*f = Filename(name)
	return err
}

// FileContent is the bytes of an upload: in JSON, base64, a data URI, an array of bytes, or a Node Buffer.
type FileContent struct {
	Bytes []byte
	// verbatim marks a string that was not base64, which only a calendar may be.
	verbatim bool
	media    string // what a data URI gave as its type
}

// ReadJSON implements strictjson.SelfReader.
func (c *FileContent) ReadJSON(r strictjson.Reader) error {
	switch r.PeekKind() {
	case '"':
		return c.readString(r)
	case '[':
		return c.readArray(r)
	case '{':
		return r.Members(func(name string) error {
			if name == "data" && r.PeekKind() == '[' {
				return c.readArray(r)
			}
			if kind, _ := r.Text(); name != "type" || kind != "Buffer" {
				return input.Invalidf(`%s: an object as content must be {"type":"Buffer","data":[…]}`, r.Path())
			}
			return nil
		})
	}
	return r.MustBe("base64 or an array of bytes")
}

func (c *FileContent) readString(r strictjson.Reader) error {
	quoted, err := r.ReadValue()
	if err != nil {
		return err
	}
	text := quoted[1 : len(quoted)-1]
	if bytes.IndexByte(text, '\\') >= 0 {
		if text, err = jsontext.AppendUnquote(make([]byte, 0, len(text)), quoted); err != nil {
			return err
		}
	}
	digits := bytes.TrimRight(c.openDataURI(text), "=\r\n")
	if decodesPastMaxSize(digits) {
		return input.OverLimit(r.Path(), MaxSize)
	}
	c.Bytes = make([]byte, base64.RawStdEncoding.DecodedLen(len(digits)))
	size, err := base64.RawStdEncoding.Decode(c.Bytes, digits)
	if c.Bytes = c.Bytes[:size]; err != nil {
		*c = FileContent{Bytes: bytes.Clone(text), verbatim: true}
	}
	return nil
}

func decodesPastMaxSize(digits []byte) bool {
	isPast := func(length int) bool { return base64.RawStdEncoding.DecodedLen(length) > MaxSize }
	return isPast(len(digits)) && isPast(len(digits)-bytes.Count(digits, []byte("\n"))-bytes.Count(digits, []byte("\r")))
}

// openDataURI returns the base64 of a data URI (RFC 2397), and any other text as it is.
func (c *FileContent) openDataURI(text []byte) []byte {
	if uri, ok := bytes.CutPrefix(text, []byte("data:")); ok {
		if media, digits, ok := bytes.Cut(uri, []byte(";base64,")); ok {
			// Browsers say octet-stream when they do not know, and the file's name may.
			if bytes.Contains(media, []byte("/")) && string(media) != octetStream {
				c.media = string(media)
			}
			return digits
		}
	}
	return text
}

// readArray parses the numbers itself: a file is tens of millions of them, too many to take token by token.
func (c *FileContent) readArray(r strictjson.Reader) error {
	array, err := r.ReadValue()
	if err != nil {
		return err
	}
	size := bytes.Count(array, []byte(",")) + 1
	if size > MaxSize {
		return input.OverLimit(r.Path(), MaxSize)
	}
	content := make([]byte, 0, size)
	number, digits := 0, false
	for _, char := range array[1:] {
		switch {
		case '0' <= char && char <= '9' && number*10+int(char-'0') <= 255:
			number, digits = number*10+int(char-'0'), true
		case char == ',' || char == ']':
			if digits {
				content = append(content, byte(number))
			}
			number, digits = 0, false
		case char > ' ':
			return input.Invalidf("%s[%d] must be a whole number from 0 to 255", r.Path(), len(content))
		}
	}
	c.Bytes = content
	return nil
}
