package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// PostgresServer is a PostgreSQL that belongs to one test, which may stop and start it.
type PostgresServer struct {
	URL string // of an empty database; it stays the same across restarts

	t       testing.TB
	pgCtl   string
	dir     string
	port    int
	running bool
}

// StartPostgres starts a private server on a free loopback port, and removes it when the test ends.
func StartPostgres(t testing.TB) *PostgresServer {
	t.Helper()
	s := newPostgresServer(t)
	s.control("initdb", "-o", "--auth=trust --username=postgres --encoding=UTF8 --no-locale --no-sync")
	s.Start()
	return s
}

func newPostgresServer(t testing.TB) *PostgresServer {
	t.Helper()
	s := &PostgresServer{t: t, pgCtl: findPgCtl(t), port: FreePort(t)}
	s.URL = fmt.Sprintf("postgres://postgres@%s/postgres?sslmode=disable", s.Address())

	var err error
	s.dir, err = os.MkdirTemp("", "mailq-postgres-") // the postgres user could not enter t.TempDir
	Check(t, err)
	t.Cleanup(func() { Check(t, os.RemoveAll(s.dir)) })
	t.Cleanup(s.Stop)
	if os.Geteuid() == 0 {
		s.run("chown", "postgres", s.dir)
	}
	return s
}

// Address is the server's host and port.
func (s *PostgresServer) Address() string { return fmt.Sprintf("127.0.0.1:%d", s.port) }

// StartStandby starts a read-only server that follows this one.
func (s *PostgresServer) StartStandby() *PostgresServer {
	s.t.Helper()
	standby := newPostgresServer(s.t)
	standby.runAsPostgres(filepath.Join(filepath.Dir(s.pgCtl), "pg_basebackup"),
		"--pgdata=data", "--dbname="+s.URL, "--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--no-manifest")
	standby.Start()
	return standby
}

// Promote returns once a standby takes writes.
func (s *PostgresServer) Promote() { s.control("promote") }

// Start returns once the server accepts connections.
func (s *PostgresServer) Start() {
	s.t.Helper()
	s.control("start", "--log=log", "-o", fmt.Sprintf("-h 127.0.0.1 -p %d -c unix_socket_directories= -c fsync=off", s.port))
	s.running = true
}

// Stop breaks every connection and returns once the server is gone.
func (s *PostgresServer) Stop() {
	s.t.Helper()
	if s.running {
		s.control("stop", "--mode=fast")
		s.running = false
	}
}

func (s *PostgresServer) control(args ...string) {
	s.t.Helper()
	s.runAsPostgres(append([]string{s.pgCtl, "--pgdata=data"}, args...)...)
}

func (s *PostgresServer) runAsPostgres(command ...string) {
	s.t.Helper()
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		command = append([]string{Program(s.t, "runuser"), "-u", "postgres", "--"}, command...)
	}
	s.run(command...)
}

func (s *PostgresServer) run(command ...string) {
	s.t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = s.dir
	if output, err := cmd.CombinedOutput(); err != nil {
		log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
		s.t.Fatalf("%v: %v\n%s%s", cmd, err, output, log)
	}
}

func findPgCtl(t testing.TB) string {
	t.Helper()
	// Debian keeps the server's programs off the PATH, so a pg_ctl found there may be a wrapper.
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/pg_ctl"); len(found) > 0 {
		return found[len(found)-1]
	}
	return Program(t, "pg_ctl")
}
