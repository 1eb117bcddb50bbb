package testenv

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"os"
	"testing"
)

func TestEachDatabaseIsEmptyAndThenDropped(t *testing.T) {
	t.Parallel()
	kept := Postgres(t)
	Check(t, Execute(kept, "CREATE TABLE mine ()"))
	var dropped string
	t.Run("another test", func(t *testing.T) {
		dropped = Postgres(t)
		Check(t, Execute(dropped, "CREATE TABLE mine ()"))
	})
	if Execute(dropped, "SELECT 1") == nil {
		t.Error("the database outlived its test")
	}
}

func TestPrivatePostgresKeepsItsDataAcrossARestart(t *testing.T) {
	t.Parallel()
	server := StartPostgres(t)
	Check(t, Execute(server.URL, "CREATE TABLE kept ()"))
	server.Stop()
	if Execute(server.URL, "SELECT 1") == nil {
		t.Error("the stopped server answers")
	}
	server.Start()
	Check(t, Execute(server.URL, "SELECT FROM kept"))
}

func TestCertificateFilesAreValidForLoopback(t *testing.T) {
	caFile, certificate := Certificate(t)
	loaded, err := tls.LoadX509KeyPair(KeyPairFiles(t, certificate))
	Check(t, err)
	authority, err := os.ReadFile(caFile)
	Check(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	for _, host := range []string{"localhost", "127.0.0.1"} {
		_, err := loaded.Leaf.Verify(x509.VerifyOptions{DNSName: host, Roots: roots})
		Check(t, err)
	}
}

func TestAFreePortRefusesConnectionsAndCanBeListenedOn(t *testing.T) {
	address := fmt.Sprint("127.0.0.1:", FreePort(t))
	if _, err := net.Dial("tcp", address); err == nil {
		t.Error("something listens there")
	}
	listener, err := net.Listen("tcp", address)
	Check(t, err)
	Check(t, listener.Close())
}
