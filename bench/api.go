//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"strings"
	"time"
)

// An api is the base URL of a mailq, for calls with the admin key. The load has lighter clients of its own.
type api string

func (a api) call(ctx context.Context, method, path string, body io.Reader, header http.Header) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, replyLimit)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, string(a)+path, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+adminKey)
	request.Header.Set("Content-Type", "application/json")
	maps.Copy(request.Header, header)
	// No redirect is followed: a sign-in page must not be timed in place of the page that was asked for.
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", method, path, err)
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s: %.400s", method, path, response.Status, answer)
	}
	return answer, err
}

func (a api) get(ctx context.Context, path string) ([]byte, error) {
	return a.call(ctx, http.MethodGet, path, nil, nil)
}

func (a api) post(ctx context.Context, path, body string) ([]byte, error) {
	return a.call(ctx, http.MethodPost, path, strings.NewReader(body), nil)
}

func (a api) postAs(ctx context.Context, app, path, body string) ([]byte, error) {
	return a.call(ctx, http.MethodPost, path, strings.NewReader(body), http.Header{"X-Mailq-App": {app}})
}

// An upload is a multipart form with one file, built before it is timed.
type upload struct {
	body        []byte
	contentType string
}

func newUpload(filename string, content []byte, fields map[string]string) upload {
	var body bytes.Buffer
	form := multipart.NewWriter(&body) // writes to memory cannot fail
	for name, value := range fields {
		_ = form.WriteField(name, value)
	}
	file, _ := form.CreateFormFile("file", filename)
	_, _ = file.Write(content)
	_ = form.Close()
	return upload{body.Bytes(), form.FormDataContentType()}
}

func (a api) upload(ctx context.Context, path string, u upload) ([]byte, error) {
	return a.call(ctx, http.MethodPost, path, bytes.NewReader(u.body), http.Header{"Content-Type": {u.contentType}})
}

// decode parses the answer to a call.
func decode[T identified | page | queueHealth | bulkJob | counted | domain](answer []byte, err error) (T, error) {
	var value T
	if err == nil {
		err = json.Unmarshal(answer, &value)
	}
	return value, err
}

type (
	identified  struct{ ID string }
	counted     struct{ Count int }
	queueHealth struct{ Pending, Scheduled, Dead int }
	bulkJob     struct {
		Status           string
		Queued, Rejected int
	}
	page struct {
		HasMore bool `json:"has_more"`
		Data    []identified
	}
)

func (a api) healthy(ctx context.Context) bool {
	_, err := a.get(ctx, "/health")
	return err == nil
}

// awaitQueue returns once the state of the queue satisfies done, or has not changed for stallLimit.
func (a api) awaitQueue(ctx context.Context, done func(queueHealth) bool) (queueHealth, error) {
	var state queueHealth
	changed := time.Now()
	err := poll(ctx, 250*time.Millisecond, func() (bool, error) {
		now, err := decode[queueHealth](a.get(ctx, "/health/queue"))
		if now != state {
			state, changed = now, time.Now()
		}
		return done(state) || time.Since(changed) > stallLimit, err
	})
	return state, err
}

func (a api) countDeadLetters(ctx context.Context, reason string) (int, error) {
	for count, after := 0, ""; ; {
		found, err := decode[page](a.get(ctx, "/dead-letters?limit=100&reason="+reason+after))
		count += len(found.Data)
		if err != nil || !found.HasMore || len(found.Data) == 0 {
			return count, err
		}
		after = "&after=" + found.Data[len(found.Data)-1].ID
	}
}

func (h queueHealth) empty() bool { return h.Pending+h.Scheduled == 0 }
