package e2e

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"

	"mailq/internal/testenv"
)

// runNode runs a script in the folder node, where Resend's SDK is installed, and returns what it prints.
// A script that fails fails the test.
func runNode(t *testing.T, script, stdin string, args ...string) string {
	t.Helper()
	node := testenv.Program(t, "node")
	if _, err := os.Stat("node/node_modules/resend"); err != nil {
		testenv.Missing(t, "Resend's Node SDK is not installed: run `npm ci --prefix e2e/node`")
	}
	// The test cache knows only the files that a test looks at.
	for _, file := range []string{script, "common.js"} {
		_, err := os.Stat("node/" + file)
		must(t, err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
	defer cancel()
	var complaints bytes.Buffer
	command := exec.CommandContext(ctx, node, append([]string{script}, args...)...)
	command.Dir, command.Stdin, command.Stderr = "node", strings.NewReader(stdin), &complaints
	printed, err := command.Output()
	if err != nil {
		t.Fatalf("node %s: %v\n%s%s", script, err, printed, &complaints)
	}
	return string(printed)
}
