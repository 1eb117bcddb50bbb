package main

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"time"
)

type healthCommand struct{}

func (healthCommand) Run() error {
	env := newEnvironment()
	s := read[settings](env, "MAILQ")
	if err := env.err(); err != nil {
		return err
	}
	// No proxy. The certificate is for a public name, not for this address, and the request holds no secret.
	client := http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	response, err := client.Get(s.localURL(string(s.Listen)) + "/health")
	if err != nil {
		return fmt.Errorf("not healthy: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("not healthy: /health answers %s", response.Status)
	}
	fmt.Println("ok")
	return nil
}

// localURL is where this machine reaches a server that listens on an address.
func (s *settings) localURL(listen string) string {
	host, port, _ := net.SplitHostPort(listen)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return s.TLS.scheme() + "://" + net.JoinHostPort(host, port)
}
