package sheet

import (
	"bytes"
	"net/http"
	"regexp"
	"strings"
	"unicode/utf8"

	"mailq/internal/input"
)

func errNoSheet(kind string) error {
	return input.Invalidf("file: it is %s, not a list that can be read here: save the list as XLSX or as CSV UTF-8", kind)
}

var jsonStart = regexp.MustCompile(`^\s*(\[\s*)?\{\s*"|^\s*\[\s*"`)

// otherKind says what a file is, if its first bytes show that it is neither a workbook nor a table of text.
func otherKind(head []byte) string {
	head = bytes.TrimPrefix(head, []byte("\ufeff"))
	sniffed, _, _ := strings.Cut(http.DetectContentType(head), ";")
	family, _, _ := strings.Cut(sniffed, "/")
	switch {
	case sniffed == "application/pdf":
		return "a PDF document"
	case sniffed == "text/html":
		return "a web page"
	case sniffed == "text/xml":
		return "an XML document"
	case bytes.HasPrefix(head, []byte(`{\rtf`)):
		return "a rich text document"
	case bytes.HasPrefix(head, []byte("BEGIN:VCARD")):
		return "a vCard file of contacts"
	case jsonStart.Match(head):
		return "JSON"
	case bytes.IndexByte(head, 0) < 0 && utf8.Valid(head[:min(len(head), 16)]): // "BMI,Email" begins as a bitmap does
		return ""
	case family == "image", bytes.HasPrefix(head[min(len(head), 4):], []byte("ftyphei")), bytes.HasPrefix(head, []byte("II*\x00")):
		return "a picture"
	case family == "audio", family == "video":
		return "a recording"
	case sniffed == "application/x-gzip", sniffed == "application/x-rar-compressed", bytes.HasPrefix(head, []byte("7z\xbc\xaf")):
		return "a compressed archive"
	case bytes.Contains(head, []byte("\x00\x00\x00\x00")): // which not even UTF-16 has
		return "a binary file"
	}
	return ""
}
