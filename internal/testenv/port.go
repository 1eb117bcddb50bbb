package testenv

import (
	"net"
	"testing"
)

// Listen listens on a free loopback port, which stays the test's own after the listener is closed: the system hands
// out no port that has an open connection, but a server can still ask for it.
func Listen(t testing.TB) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Check(t, err)
	t.Cleanup(func() { listener.Close() })
	keepOpen := func(conn net.Conn, err error) {
		Check(t, err)
		t.Cleanup(func() { conn.Close() })
	}
	keepOpen(net.Dial("tcp", listener.Addr().String()))
	keepOpen(listener.Accept())
	return listener
}

// FreePort returns a loopback port that nothing listens on, for a program that cannot pick its own.
func FreePort(t testing.TB) int {
	t.Helper()
	listener := Listen(t)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}
