package testenv

import (
	"io"
	"net"
	"net/url"
	"testing"
)

// UnreliableLink returns another URL for a PostgreSQL database. It breaks the connection in place of passing on each
// answer for which cut is true.
func UnreliableLink(t testing.TB, database string, cut func(answer []byte) bool) string {
	t.Helper()
	address, err := url.Parse(database)
	Check(t, err)
	listener, target := Listen(t), address.Host
	forward := func(client net.Conn) {
		defer client.Close()
		server, err := net.Dial("tcp", target)
		if err != nil {
			return
		}
		defer server.Close()
		go func() { _, _ = io.Copy(server, client); server.Close() }()
		for answer := make([]byte, 64<<10); ; {
			n, err := server.Read(answer)
			if err != nil || cut(answer[:n]) {
				return
			}
			_, _ = client.Write(answer[:n])
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go forward(client)
		}
	}()
	address.Host, address.RawQuery = listener.Addr().String(), "sslmode=disable"
	return address.String()
}
