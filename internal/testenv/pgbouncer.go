package testenv

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

// PgBouncer starts a private pooler in front of a database, and returns the URL that leads through it. Its settings
// are lines of pgbouncer.ini.
func PgBouncer(t testing.TB, database string, settings ...string) string {
	t.Helper()
	program, port := Program(t, "pgbouncer"), FreePort(t)
	server, err := pgx.ParseConfig(database)
	Check(t, err)
	target := fmt.Sprintf("host=%s port=%d user=%s", server.Host, server.Port, server.User)
	if server.Password != "" {
		target += " password='" + strings.ReplaceAll(server.Password, "'", "''") + "'"
	}
	if os.Geteuid() == 0 { // PgBouncer refuses to run as root
		settings = append(settings, "user = nobody")
	}
	ini := filepath.Join(t.TempDir(), "pgbouncer.ini")
	Check(t, os.WriteFile(ini, fmt.Appendf(nil, "[databases]\n%s = %s\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = %d\n"+
		"unix_socket_dir =\nauth_type = any\n%s\n", server.Database, target, port, strings.Join(settings, "\n")), 0o600))

	process := exec.Command(program, "--quiet", ini)
	process.Stderr = os.Stderr
	Check(t, process.Start())
	t.Cleanup(func() { _ = process.Process.Kill(); _ = process.Wait() })
	pooled := url.URL{Scheme: "postgres", User: url.User(server.User), Host: fmt.Sprintf("127.0.0.1:%d", port), Path: server.Database, RawQuery: "sslmode=disable"}
	Eventually(t, "PgBouncer to listen", func() bool {
		conn, err := net.Dial("tcp", pooled.Host)
		return err == nil && conn.Close() == nil
	})
	return pooled.String()
}
