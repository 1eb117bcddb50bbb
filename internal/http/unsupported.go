package http

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"

	"github.com/labstack/echo/v4"

	"mailq/internal/queue"
)

var (
	resendsPaths = regexp.MustCompile(`^/(api-keys|audiences|automations|broadcasts|contact-properties|contacts|domains|events|logs|` +
		`oauth|segments|topics|webhooks|emails/[^/]+/share)(/|$)`)
	// The router takes the last word of these for an id.
	resendsPathsLikeOurs = regexp.MustCompile(`^/emails/(metrics|receiving)(/|$)`)
)

// unsupported explains a call of Resend's API that mailq does not have. For any other failure it returns nil.
func unsupported(request *http.Request, err error) *apiError {
	path, unrouted := request.URL.Path, errors.As(err, new(*echo.HTTPError))
	if unrouted && resendsPaths.MatchString(path) || (unrouted || errors.Is(err, queue.ErrNotFound)) && resendsPathsLikeOurs.MatchString(path) {
		return &apiError{http.StatusNotFound, "not_found",
			fmt.Sprintf("mailq does not support Resend's call %s %.100s: /openapi.yaml lists the calls that it has", request.Method, path)}
	}
	return nil
}
