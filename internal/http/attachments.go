package http

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/http/backend"
	"mailq/internal/http/gate"
	"mailq/internal/mail"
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

// id is derived, so it needs no storage and is the same on every node.
func (a attachments) id(index int) string {
	return uuid.NewSHA1(uuid.NameSpaceURL, fmt.Appendf(nil, "mailq:%s/%d", a.email, index)).String()
}

// attachmentsOf reads those of the email that a request's path names.
func (s *server) attachmentsOf(c echo.Context) (attachments, error) {
	record, err := s.FindEmail(c)
	if err != nil {
		return attachments{}, err
	}
	message, err := s.Outbox.Message(c.Request().Context(), record)
	if err != nil {
		return attachments{}, err
	}
	content, _ := message.Content() // a template that does not render still has its attachments
	return attachments{content, record.ID}, nil
}

// findAttachment also returns the index of the one that the path names.
func (s *server) findAttachment(c echo.Context) (all attachments, index int, err error) {
	if all, err = s.attachmentsOf(c); err != nil {
		return all, 0, err
	}
	for i := range all.content.Attachments {
		if strings.EqualFold(all.id(i), c.Param("attachment")) {
			return all, i, nil
		}
	}
	return all, 0, queue.ErrNotFound
}

func (s *server) listAttachments(c echo.Context) error {
	all, err := s.attachmentsOf(c)
	if err != nil {
		return err
	}
	described := make([]attachment, len(all.content.Attachments))
	for i := range described {
		if described[i], err = s.describeAttachment(c, all, i); err != nil {
			return err
		}
	}
	return answerList(c, described, func(a attachment) string { return a.ID }, func(a attachment) attachment { return a })
}

func (s *server) getAttachment(c echo.Context) error {
	all, i, err := s.findAttachment(c)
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
		DownloadURL: backend.Origin(c) + path + "?token=" + token, ExpiresAt: expires.UTC(),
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
		if err := s.Gate.Charge(c, record.Owner); err != nil {
			return err
		}
		gate.SetCaller(c, apps.Sender(record.Owner))
		return next(c)
	}
}

var runsInABrowser = regexp.MustCompile(`(?i)script|css|html|[/+]xml`)

// downloadAttachment shares its origin with the admin pages, so the file must not become a page, script or style of theirs.
func (s *server) downloadAttachment(c echo.Context) error {
	all, i, err := s.findAttachment(c)
	if err != nil {
		return err
	}
	file := all.content.Attachments[i]
	if file.ContentType == "" || runsInABrowser.MatchString(file.ContentType) {
		file.ContentType = echo.MIMEOctetStream
	}
	backend.OfferDownload(c, cmp.Or(file.Filename, "attachment"), file.ContentType)
	header := c.Response().Header()
	header.Set(echo.HeaderContentSecurityPolicy, "sandbox; default-src 'none'")
	header.Set(echo.HeaderCacheControl, "no-store")
	return c.Blob(http.StatusOK, file.ContentType, file.Content)
}
