package mail

import (
	"cmp"
	"fmt"
	"mime"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"mailq/internal/input"
)

// Together these keep a part's header lines within maxLine, even when every byte of the name is escaped.
const (
	maxFilename    = 255
	maxContentType = 200
)

const octetStream = "application/octet-stream"

// Attachment is a file in a message. One with a ContentID is shown inline, where the HTML says cid:ContentID.
type Attachment struct {
	Filename    string
	ContentType string
	ContentID   string
	Content     []byte
}

// attachment is an Attachment as a message holds it.
type attachment struct {
	filename, contentType, contentID string
	content                          blob
}

func (c *Composer) acceptAttachments(e *Email) ([]attachment, error) {
	if e.common != nil {
		return e.common.attachments, nil
	}
	files, err := acceptUploads(e.Attachments)
	for i := range files {
		c.shareIfWorthwhile(&files[i].content)
	}
	return files, err
}

func acceptUploads(uploads []Upload) ([]attachment, error) {
	var files []attachment
	for i, upload := range uploads {
		field := fmt.Sprintf("attachments[%d]", i)
		file, err := upload.accept(field)
		if err != nil {
			return nil, err
		}
		sameID := func(other attachment) bool { return other.contentID == file.ContentID }
		if file.ContentID != "" && slices.ContainsFunc(files, sameID) {
			return nil, input.Invalidf("%s.content_id: %s is used by an earlier attachment", field, input.Excerpt(file.ContentID))
		}
		files = append(files, attachment{file.Filename, file.ContentType, file.ContentID, newBlob(file.Content)})
	}
	return files, nil
}

func (u Upload) accept(field string) (Attachment, error) {
	id := cmp.Or(u.ContentID, u.InlineContentID)
	file := Attachment{
		Filename:  strings.TrimSpace(string(u.Filename)),
		ContentID: strings.TrimPrefix(unbracket(id), "cid:"),
		Content:   u.Content.Bytes,
	}
	var typeOK bool
	givenType := cmp.Or(u.ContentType, u.CamelContentType, u.Content.media)
	file.ContentType, typeOK = contentType(givenType, file)
	switch {
	case u.Path != "":
		return file, input.Invalidf("%s.path: mailq fetches no files or URLs; send the bytes as content", field)
	case len(file.Content) == 0:
		return file, input.Required(field + ".content")
	case len(file.Filename) > maxFilename:
		return file, input.Invalidf("%s.filename is longer than %d bytes", field, maxFilename)
	case hasControl(file.Filename):
		return file, input.Invalidf("%s.filename has a line break or another control character", field)
	case !typeOK:
		return file, input.Invalidf("%s.content_type: %s is not a media type such as application/pdf", field, input.Excerpt(givenType))
	case id != "" && !isIdentifier(file.ContentID):
		return file, input.Invalidf("%s.content_id: %s must be ASCII, without spaces or angle brackets", field, input.Excerpt(id))
	case u.Content.verbatim && !strings.HasPrefix(file.ContentType, "text/calendar"):
		return file, input.Invalidf("%s.content is not base64", field)
	}
	return file, nil
}

// contentType returns the given type in its canonical form, or one guessed from the file's name.
func contentType(given string, file Attachment) (string, bool) {
	if len(given) > maxLine {
		return "", false
	}
	// The guess comes with a charset, which only the content can tell.
	guessed, _, _ := strings.Cut(mime.TypeByExtension(path.Ext(file.Filename)), ";")
	media, params, err := mime.ParseMediaType(cmp.Or(given, guessed, octetStream))
	if err != nil || !strings.Contains(media, "/") {
		return "", false
	}
	delete(params, "name") // written from the file name
	if strings.HasPrefix(media, "text/") && params["charset"] == "" && utf8.Valid(file.Content) {
		params["charset"] = "utf-8"
	}
	canonical := mime.FormatMediaType(media, params)
	return canonical, canonical != "" && len(canonical) <= maxContentType
}
