//go:build linux

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/textproto"
)

// httpRequest returns the bytes of a request, with the JSON escaped as Go's encoder, and so Go's SDK, does it.
func (p payload) httpRequest() ([]byte, error) {
	emails, err := p.emails()
	if err != nil {
		return nil, err
	}
	path, headers := "/emails", ""
	body, err := json.Marshal(emails[0])
	if p.batch > 0 {
		path = "/emails/batch"
		body, err = json.Marshal(emails)
	}
	if p.idempotent {
		headers = "Idempotency-Key: " + placeholder(0) + "\r\n"
	}
	return fmt.Appendf(nil, "POST %s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\n%s"+
		"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", path, loopback, apiKey, headers, len(body), body), err
}

// smtpRequest returns the bytes of a transaction, from MAIL to the final dot.
func (p payload) smtpRequest() ([]byte, error) {
	p.template = false // SMTP carries the finished mail
	emails, err := p.emails()
	if err != nil {
		return nil, err
	}
	m, err := emails[0].message()
	if err != nil {
		return nil, err
	}
	m.SetMessageIDWithValue(placeholder(0))
	request := bytes.NewBufferString("MAIL FROM:<" + sender + ">\r\n")
	for _, to := range emails[0].To {
		request.WriteString("RCPT TO:<" + to + ">\r\n")
	}
	request.WriteString(dataCommand)
	data := textproto.NewWriter(bufio.NewWriter(request)).DotWriter()
	_, err = m.WriteTo(data)
	err = errors.Join(err, data.Close())
	return request.Bytes(), err
}
