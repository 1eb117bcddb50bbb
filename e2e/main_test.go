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
)

// binaries is where the builds go. They are shared by all tests.
var binaries string

func TestMain(m *testing.M) {
	// These tests mostly wait for other processes, so more of them than cores can run at once.
	_ = flag.Set("test.parallel", "8")
	var err error
	if binaries, err = os.MkdirTemp("", "mailq-e2e-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binaries)
	m.Run()
}

var (
	releaseBinary = sync.OnceValue(func() string { return build("mailq", "CGO_ENABLED=0") })
	// testedBinary has the race detector if the tests do.
	testedBinary = sync.OnceValue(func() string {
		if testenv.Race() {
			return build("mailq-race", "CGO_ENABLED=1", "-race")
		}
		return releaseBinary()
	})
)

func build(name, cgo string, flags ...string) string {
	// The test cache knows only the files that a test looks at.
	for _, folder := range []string{"../cmd", "../internal", "../templates"} {
		_ = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, _ error) error {
			_, err := os.Stat(path)
			return err
		})
	}
	binary := filepath.Join(binaries, name)
	command := exec.Command("go", slices.Concat([]string{"build", "-ldflags=-w", "-o", binary}, flags, []string{"../cmd/mailq"})...)
	command.Env = append(os.Environ(), cgo)
	if output, err := command.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("building mailq: %v\n%s", err, output))
	}
	return binary
}
