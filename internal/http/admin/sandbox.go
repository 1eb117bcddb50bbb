package admin

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/labstack/echo/v4"

	"mailq/internal/mail"
)

// The sandbox has no origin, script or forms, even when it is opened on its own. A link that is clicked opens a new tab.
const sandboxPolicy = "sandbox allow-popups allow-popups-to-escape-sandbox; default-src 'none'; style-src 'unsafe-inline'; " +
	"form-action 'none'; base-uri 'none'; frame-ancestors 'self'; font-src data:; img-src data:"

var (
	// Browsers connect ahead for these elements, before or without asking the policy.
	eagerTag    = regexp.MustCompile(`(?i)<(?:link|meta|base|iframe|frame|object|embed)\b`)
	cidURL      = regexp.MustCompile(`(?i)\bcid:[^\s"'<>)]+`)
	imageType   = regexp.MustCompile(`(?i)^image/[\w.+-]+`)
	remoteImage = regexp.MustCompile(`(?i)(?:(?:src|srcset|background)\s*=|url\()\s*(?:["']|&\w+;|&#\w+;)?\s*(?:https?:)?//`)
)

func wantsRemote(c echo.Context) bool { return c.QueryParam("remote") == "1" }

// serveHTML answers with a mail's HTML, for a frame.
func serveHTML(c echo.Context, l mailContent) error {
	policy := sandboxPolicy
	if wantsRemote(c) {
		policy += " https: http:"
	}
	c.Response().Header().Set(echo.HeaderContentSecurityPolicy, policy)
	c.Response().Header().Set(echo.HeaderReferrerPolicy, "no-referrer")
	// A tag's name cannot be escaped, so a search finds every such tag, however the browser parses the rest. Each becomes
	// a basefont, which does nothing and is allowed in the same places.
	html := eagerTag.ReplaceAllLiteralString(l.HTML, "<basefont ")
	return c.HTML(http.StatusOK, embedImages(html, l.Attachments)+`<base target="_blank">`)
}

// embedImages turns cid: URLs into data: URLs, since the sandbox has no cookie to fetch them with.
func embedImages(html string, attachments []mail.Attachment) string {
	images := map[string]mail.Attachment{}
	for _, a := range attachments {
		images[a.ContentID] = a
	}
	room := mail.MaxSize // or a mail that shows one image a million times would fill the memory
	return cidURL.ReplaceAllStringFunc(html, func(cid string) string {
		id, _ := url.PathUnescape(cid[len("cid:"):])
		image, found := images[id]
		if !found || id == "" || len(image.Content) > room {
			return cid
		}
		room -= len(image.Content) + len(image.ContentType)
		kind := strings.ToLower(imageType.FindString(image.ContentType))
		return "data:" + kind + ";base64," + base64.StdEncoding.EncodeToString(image.Content)
	})
}
