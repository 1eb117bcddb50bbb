package http

import (
	"cmp"
	"fmt"
	"mime"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/mail"
	"mailq/internal/outbox"
	"mailq/internal/queue"
)

type attachment struct {
	Object             string    `json:"object"`
	ID                 string    `json:"id"`
	Filename           *string   `json:"filename"`
	Size               int       `json:"size"`
	ContentType        string    `json:"content_type"`
	ContentDisposition string    `json:"content_disposition"`
	ContentID          *string   `json:"content_id"`
	DownloadURL        string    `json:"download_url"`
	ExpiresAt          time.Time `json:"expires_at"`
}

// attachments are those of one email, in its order.
type attachments struct {
	content mail.Content
	email   queue.ID
}

// id needs no storage, and is the same on every node.
func (a attachments) id(index int) string {
	return uuid.NewSHA1(uuid.NameSpaceURL, fmt.Appendf(nil, "mailq:%s/%d", a.email, index)).String()
}

func (a attachments) index(id string) (int, error) {
	for i := range a.content.Attachments {
		if strings.EqualFold(a.id(i), id) {
			return i, nil
		}
	}
	return 0, queue.ErrNotFound
}

// withAttachments makes a handler for the email that a request's path names.
func (s *server) withAttachments(handle func(echo.Context, attachments) error) echo.HandlerFunc {
	return s.withRoomForEmail(func(c echo.Context, record outbox.Record) error {
		message, err := s.Outbox.Message(c.Request().Context(), record)
		if err != nil {
			return err
		}
		content, _ := message.Content() // a template that does not render still has its attachments
		return handle(c, attachments{content, record.ID})
	})
}

func (s *server) listAttachments(c echo.Context, all attachments) (err error) {
	described := make([]attachment, len(all.content.Attachments))
	for i := range described {
		if described[i], err = s.describeAttachment(c, all, i); err != nil {
			return err
		}
	}
	return answerList(c, described, func(a attachment) string { return a.ID }, func(a attachment) attachment { return a })
}

func (s *server) getAttachment(c echo.Context, all attachments) error {
	i, err := all.index(c.Param("attachment"))
	if err != nil {
		return err
	}
	described, err := s.describeAttachment(c, all, i)
	if err != nil {
		return err
	}
	return answer(c, http.StatusOK, described)
}

func (s *server) describeAttachment(c echo.Context, all attachments, index int) (attachment, error) {
	file, path := all.content.Attachments[index], fmt.Sprintf("/emails/%s/attachments/%s/download", all.email, all.id(index))
	token, expires, err := s.Links.Sign(c.Request().Context(), path)
	return attachment{
		Object: "attachment", ID: all.id(index), Filename: orNull(file.Filename), Size: len(file.Content),
		ContentType: cmp.Or(file.ContentType, echo.MIMEOctetStream), ContentDisposition: all.content.Disposition(file), ContentID: orNull(file.ContentID),
		DownloadURL: c.Scheme() + "://" + c.Request().Host + path + "?token=" + token, ExpiresAt: expires.UTC(),
	}, err
}

// requireLink stands in for a key: the holder of a download link reads as the email's app, at that app's cost.
func (s *server) requireLink(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		ctx := c.Request().Context()
		if err := s.Links.Verify(ctx, c.Request().URL.Path, c.QueryParam("token")); err != nil {
			return err
		}
		record, err := s.Outbox.GetMail(ctx, apps.Admin(), c.Param("id"))
		if err != nil {
			return err
		}
		if err := s.gate.charge(c, record.Owner); err != nil {
			return err
		}
		c.Set(callerField, apps.Sender(record.Owner))
		return next(c)
	}
}

var runsInABrowser = regexp.MustCompile(`(?i)script|css|html|[/+]xml`)

// downloadAttachment shares its origin with the admin pages, so the file must not become a page, script or style of theirs.
func downloadAttachment(c echo.Context, all attachments) error {
	i, err := all.index(c.Param("attachment"))
	if err != nil {
		return err
	}
	file := all.content.Attachments[i]
	if file.ContentType == "" || runsInABrowser.MatchString(file.ContentType) {
		file.ContentType = echo.MIMEOctetStream
	}
	header := c.Response().Header()
	header.Set(echo.HeaderContentDisposition, mime.FormatMediaType("attachment", map[string]string{"filename": cmp.Or(file.Filename, "attachment")}))
	header.Set(echo.HeaderContentSecurityPolicy, "sandbox; default-src 'none'")
	header.Set(echo.HeaderXContentTypeOptions, "nosniff")
	header.Set(echo.HeaderCacheControl, "no-store")
	return c.Blob(http.StatusOK, file.ContentType, file.Content)
}
