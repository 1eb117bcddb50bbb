package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	// postTimeout is under the grace of a shutdown, so that no post is cut off by one.
	postTimeout  = 15 * time.Second
	longestReply = 64 << 10
)

type request struct {
	header http.Header
	body   []byte
}

type reply struct {
	status int
	header http.Header
	body   []byte
}

func newClient(idleConnections int) *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = idleConnections, idleConnections
	// A dial goes on after its post has timed out, so it needs a limit of its own.
	transport.DialContext = (&net.Dialer{Timeout: postTimeout}).DialContext
	return &http.Client{
		Transport: transport, Timeout: postTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// post returns errors that quote the URL: only what explain makes of them may be shown.
func post(ctx context.Context, client *http.Client, url string, r request) (reply, error) {
	out, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(r.body))
	if err != nil {
		return reply{}, err
	}
	maps.Copy(out.Header, r.header)
	out.Header.Set("Content-Type", "application/json")
	out.Header.Set("User-Agent", "mailq")
	in, err := client.Do(out)
	if err != nil {
		return reply{}, err
	}
	defer in.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(in.Body, longestReply)) // the status has said whether it arrived
	return reply{in.StatusCode, in.Header, body}, nil
}

// explain says why there was no reply, in words that hold no part of the URL.
func explain(err error) string {
	if errors.As(err, new(*net.DNSError)) {
		return "the host name could not be looked up"
	}
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return fmt.Sprint("no answer within ", postTimeout)
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "its certificate is expired, for another name, or from an unknown authority"
	case errors.Is(err, http.ErrSchemeMismatch):
		return "the URL says https, but the server speaks plain HTTP"
	default:
		return "the connection ended without an HTTP answer"
	}
}

func (r reply) describe(words string) string {
	status := strings.TrimSpace(fmt.Sprint(r.status, " ", http.StatusText(r.status)))
	switch {
	case r.status/100 == 3:
		return status + ", and mailq follows no redirect"
	case words != "":
		return status + ": " + words
	default:
		return status
	}
}

// outage reports whether the reply is about the server, whatever was posted.
func (r reply) outage() bool {
	return r.status >= http.StatusBadGateway && r.status <= http.StatusGatewayTimeout
}

// refusal reports whether the status blames the request.
func (r reply) refusal() bool {
	return r.status < http.StatusInternalServerError && r.status != http.StatusRequestTimeout
}

// retryAfter reads either form of the header (RFC 9110, 10.2.3). It is zero if there is none.
func (r reply) retryAfter() time.Duration {
	text := r.header.Get("Retry-After")
	if at, err := http.ParseTime(text); err == nil {
		return max(time.Until(at), 0)
	}
	return seconds(text)
}

// seconds is zero for anything but a number above zero.
func seconds(text string) time.Duration {
	if n, err := strconv.ParseFloat(text, 64); err == nil && n > 0 {
		return time.Duration(min(n, longestWait.Seconds()) * float64(time.Second))
	}
	return 0
}
