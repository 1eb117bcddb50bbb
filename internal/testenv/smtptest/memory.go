package smtptest

import (
	"context"
	"net"
	"syscall"
	"time"
)

// Dial reaches a server that has Options.InMemory. Such connections work under the fake clock of testing/synctest.
func (s *Server) Dial(context.Context, string, string) (net.Conn, error) {
	client, near := net.Pipe()
	far, server := net.Pipe()
	if !s.accept(memoryConn{server}, nil) {
		return nil, syscall.ECONNREFUSED
	}
	go s.carry(near, far)
	go s.carry(far, near)
	return memoryConn{client}, nil
}

type memoryConn struct{ net.Conn }

func (memoryConn) LocalAddr() net.Addr  { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)} }
func (memoryConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)} }

// carry gives a pipe what a network has: a buffer, and half a round trip of delay.
func (s *Server) carry(from, to net.Conn) {
	type packet struct {
		data    []byte
		arrives time.Time
	}
	packets := make(chan packet, 256)
	go func() {
		defer close(packets)
		for buffer := make([]byte, 16<<10); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			packets <- packet{append([]byte(nil), buffer[:n]...), time.Now().Add(s.options.RoundTrip / 2)}
		}
	}()
	defer to.Close()
	for p := range packets {
		select {
		case <-time.After(time.Until(p.arrives)):
			_, _ = to.Write(p.data)
		case <-s.t.Context().Done():
			_ = to.Close()
		}
	}
}
