package e2e

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func goList(t *testing.T, args ...string) []string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...).Output()
	must(t, err)
	return strings.Split(strings.TrimSpace(string(output)), "\n")
}

func TestImportsPointDownTheTableOfPackages(t *testing.T) {
	t.Parallel()
	guide, err := os.ReadFile("../docs/code.md")
	must(t, err)
	_, section, _ := strings.Cut(string(guide), "## Packages")
	section, _, _ = strings.Cut(section, "\n## ")
	var table []string
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z/]+)`").FindAllStringSubmatch(section, -1) {
		table = append(table, "mailq/"+row[1])
	}
	for _, line := range goList(t, "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "mailq/cmd/mailq") {
		names := slices.DeleteFunc(strings.Fields(line), func(name string) bool { return !strings.HasPrefix(name, "mailq/") })
		for i, name := range names {
			if !slices.Contains(table, name) {
				t.Errorf("docs/code.md does not list %s", name)
			} else if i > 0 && slices.Index(table, name) < slices.Index(table, names[0]) {
				t.Errorf("%s imports %s, which is above it", names[0], name)
			}
		}
	}
}

func TestTheQueueKnowsNoSMTPAndNoMIME(t *testing.T) {
	t.Parallel()
	needs := goList(t, "-deps", "mailq/internal/queue")
	if !slices.Contains(needs, "mailq/internal/store") {
		t.Fatalf("go list gave %q", needs)
	}
	for _, name := range needs {
		if regexp.MustCompile(`/(go-)?mail(/|$)|smtp|enmime`).MatchString(name) {
			t.Errorf("it needs %s", name)
		}
	}
}
