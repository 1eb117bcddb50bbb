// Package e2e tests the real binary from outside: HTTP in, SMTP out.
package e2e

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"mailq/internal/testenv"
	"mailq/internal/testenv/storetest"
)

// binaries is where the builds go. They are shared by all tests.
var binaries string

func TestMain(m *testing.M) {
	// These tests mostly wait for other processes, so more of them than cores can run at once.
	_ = flag.Set("test.parallel", "10")
	var err error
	if binaries, err = os.MkdirTemp("", "mailq-e2e-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binaries)
	storetest.Run(m)
}

var (
	releaseBinary = sync.OnceValue(func() string { return build("mailq") })
	// testedBinary has the race detector if the tests do.
	testedBinary = sync.OnceValue(func() string {
		if testenv.Race() {
			return build("mailq-race", "-race")
		}
		return releaseBinary()
	})
)

// build leaves cgo as the tests have it, so that the packages compiled for them serve again.
func build(name string, flags ...string) string {
	// The test cache knows only the files that a test looks at.
	for _, folder := range []string{"../cmd", "../internal", "../templates"} {
		_ = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, _ error) error {
			_, err := os.Stat(path)
			return err
		})
	}
	binary := filepath.Join(binaries, name)
	command := exec.Command("go", slices.Concat([]string{"build", "-ldflags=-w", "-o", binary}, flags, []string{"../cmd/mailq"})...)
	if output, err := command.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("building mailq: %v\n%s", err, output))
	}
	return binary
}

func must(t *testing.T, err error) {
	t.Helper()
	testenv.Check(t, err)
}

func expectSame[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

func runProgram(t *testing.T, name string, args ...string) {
	t.Helper()
	if output, err := exec.Command(testenv.Program(t, name), args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", name, err, output)
	}
}
