// Package testenv gives tests what they need from outside: programs, databases and certificates. Only tests import it.
package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// Patience is how long a test waits for something that should happen. It is generous, because only a failing test
// spends it.
const Patience = time.Minute

// Program returns the path of an outside program. Without it the test is skipped, or fails under CI=true.
func Program(t testing.TB, name string) string {
	t.Helper()
	// Debian leaves /usr/sbin, where Postfix lives, off an ordinary user's PATH.
	for _, candidate := range []string{name, filepath.Join("/usr/sbin", name)} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	Missing(t, name+" is not installed")
	return ""
}

// Missing skips a test for want of something outside. Under CI=true, where nothing may be left out, it fails the test.
func Missing(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// Eventually polls until done is true. It is for state that offers no signal to wait on.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := time.Millisecond; !done(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %v for %s", Patience, what)
		}
		time.Sleep(pause)
	}
}

// AtBest is for a limit on time or memory. It fails the test unless one of five tries keeps to it: a busy machine
// spoils some of them, but a fault in the code spoils all.
func AtBest(t testing.TB, try func() error) {
	t.Helper()
	var all error
	for range 5 {
		err := try()
		if err == nil {
			return
		}
		all = errors.Join(all, err)
	}
	t.Error(all)
}

// Within returns an error unless do takes less than a limit.
func Within(limit time.Duration, what string, do func()) error {
	began := time.Now()
	do()
	if took := time.Since(began); took >= limit {
		return fmt.Errorf("%s took %v, want less than %v", what, took, limit)
	}
	return nil
}

// Check ends the test if a step that only sets it up has failed.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
