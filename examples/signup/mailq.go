package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// mailq is a client for the one call that this app needs. Resend's SDK would do as well.
type mailq struct{ url, key string }

type email struct {
	To        string        `json:"to"`
	Template  emailTemplate `json:"template"`
	ExpiresIn string        `json:"expires_in"`
}

type emailTemplate struct {
	ID        string            `json:"id"`
	Variables map[string]string `json:"variables"`
}

var errBadAddress = errors.New("not an email address")

// send returns once the email is on mailq's disk. Delivering it, and retrying, are mailq's work from then on.
func (m mailq) send(ctx context.Context, e email) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	body, err := json.Marshal(e)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, m.url+"/emails", bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+m.key)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	// A refusal's message starts with the field that is at fault.
	var refusal struct{ Message string }
	if response.StatusCode == http.StatusUnprocessableEntity && json.Unmarshal(answer, &refusal) == nil && strings.HasPrefix(refusal.Message, "to") {
		return errBadAddress
	}
	if response.StatusCode != http.StatusAccepted {
		return fmt.Errorf("mailq answered %s: %s", response.Status, answer)
	}
	return nil
}
