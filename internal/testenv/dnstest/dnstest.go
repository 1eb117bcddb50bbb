// Package dnstest is a DNS server on loopback that knows the TXT records that a test publishes, and no others.
package dnstest

import (
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

// A Server is safe for concurrent use.
type Server struct {
	conn    net.PacketConn
	mu      sync.Mutex
	records map[string][]string
	failing bool
}

// Start returns a server that stops when the test ends.
func Start(t testing.TB) *Server {
	t.Helper()
	s, err := Listen()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// Listen is Start for the benchmark, which has no test.
func Listen() (*Server, error) {
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &Server{conn: conn, records: map[string][]string{}}
	go s.serve()
	return s, nil
}

// Close stops the server.
func (s *Server) Close() { _ = s.conn.Close() }

// Address is the server's host and port.
func (s *Server) Address() string { return s.conn.LocalAddr().String() }

// Publish replaces the records at a name.
func (s *Server) Publish(name string, records ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.records[name+"."] = records
}

// Fail makes every answer SERVFAIL, or ends that.
func (s *Server) Fail(failing bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failing = failing
}

func (s *Server) serve() {
	packet := make([]byte, 1500)
	for {
		n, client, err := s.conn.ReadFrom(packet)
		if err != nil {
			return
		}
		var query dnsmessage.Message
		if query.Unpack(packet[:n]) == nil && len(query.Questions) == 1 {
			answer, _ := s.answer(query).Pack()
			_, _ = s.conn.WriteTo(answer, client)
		}
	}
}

func (s *Server) answer(query dnsmessage.Message) *dnsmessage.Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	question := query.Questions[0]
	answer := &dnsmessage.Message{Header: dnsmessage.Header{ID: query.ID, Response: true, Authoritative: true}, Questions: query.Questions}
	records := s.records[strings.ToLower(question.Name.String())]
	if s.failing {
		answer.RCode, records = dnsmessage.RCodeServerFailure, nil
	} else if len(records) == 0 {
		answer.RCode = dnsmessage.RCodeNameError
	}
	for _, record := range records {
		var pieces []string
		for piece := range slices.Chunk([]byte(record), 255) {
			pieces = append(pieces, string(piece))
		}
		answer.Answers = append(answer.Answers, dnsmessage.Resource{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET}, Body: &dnsmessage.TXTResource{TXT: pieces},
		})
	}
	return answer
}
