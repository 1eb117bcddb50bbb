package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"github.com/kelseyhightower/envconfig"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"mailq/internal/store"
)

// An environment reads MAILQ_ variables, and collects what is wrong with them so that one run names it all.
type environment struct {
	known    []string
	problems []string
}

// newEnvironment tidies the variables as env files leave them: empty means unset, and stray space means nothing.
func newEnvironment() *environment {
	for _, name := range variableNames() {
		value := strings.TrimRight(os.Getenv(name), "\r\n")
		if !strings.HasSuffix(name, "_PASSWORD") {
			value = strings.TrimSpace(value)
		}
		if value == "" {
			_ = os.Unsetenv(name)
		} else {
			_ = os.Setenv(name, value)
		}
	}
	return &environment{}
}

func variableNames() (names []string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "MAILQ_") {
			names = append(names, name)
		}
	}
	return names
}

func (e *environment) fail(format string, args ...any) {
	e.problems = append(e.problems, fmt.Sprintf(format, args...))
}

func (e *environment) err() error {
	if len(e.problems) == 0 {
		return nil
	}
	return errors.New("the settings need fixing:\n  " + strings.Join(e.problems, "\n  "))
}

// read fills in a struct of settings. A bad value is a problem, and leaves the default.
func read[T any](e *environment, prefix string) *T {
	var names strings.Builder
	_ = envconfig.Usagef(prefix, new(T), &names, `{{range .}}{{.Key}} {{if eq .Field.Type.Name "secret"}}{{.Key}}_FILE {{end}}{{end}}`)
	e.known = append(e.known, strings.Fields(names.String())...)
	for {
		into := new(T)
		// envconfig stops at the first bad value.
		bad, ok := errors.AsType[*envconfig.ParseError](envconfig.Process(prefix, into))
		if !ok {
			return into
		}
		e.fail("%s is %q, which %v", bad.KeyName, bad.Value, bad.Err)
		_ = os.Unsetenv(bad.KeyName)
	}
}

// secret returns a variable's value, or what is now in the file that its _FILE form names.
func (e *environment) secret(name string, value secret) string {
	path := os.Getenv(name + "_FILE")
	if path == "" {
		return string(value)
	}
	if os.Getenv(name) != "" {
		e.fail("%s and %[1]s_FILE are both set: keep one", name)
	}
	return strings.TrimSpace(string(e.file(name+"_FILE", path)))
}

// file returns the text in the file that a variable names, or nil if that is a problem.
func (e *environment) file(name, path string) []byte {
	content, err := os.ReadFile(path)
	if err != nil {
		// Without the path, which may be the secret itself, put in the wrong variable.
		e.fail("%s: cannot read the file: %v", name, errors.Unwrap(err))
		return nil
	}
	// Windows editors and shells add a byte order mark, or write UTF-16.
	content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	switch {
	case err != nil || !utf8.Valid(content) || bytes.Contains(content, []byte{0}):
		e.fail("%s: %s is not text: save it as UTF-8", name, path)
	case len(bytes.TrimSpace(content)) == 0:
		e.fail("%s: %s is empty", name, path)
	default:
		return content
	}
	return nil
}

// database returns MAILQ_DATABASE, or nothing if it is a problem. A mistyped URL must not pass for a file's name:
// that would be created, and printed with its password.
func (e *environment) database(value secret) string {
	database := e.secret("MAILQ_DATABASE", value)
	isPostgres := store.IsPostgres(database)
	switch u, err := url.Parse(database); {
	case !isPostgres && (strings.Contains(database, "://") || strings.Contains(database, "=")):
		e.fail("MAILQ_DATABASE is neither a file nor a postgres:// URL: write it as /var/lib/mailq/mailq.db or postgres://user:password@host/name, without quotes")
	case isPostgres && err == nil && strings.Contains(u.EscapedPath()+u.EscapedFragment(), "@"):
		e.fail("MAILQ_DATABASE is not a valid PostgreSQL URL: percent-encode the password")
	default:
		return database
	}
	return ""
}

// unknown lists the variables that nothing has read, but for those that Kubernetes sets for a service named mailq.
func (e *environment) unknown() []string {
	return slices.DeleteFunc(variableNames(), func(name string) bool {
		injected := strings.HasPrefix(name, "MAILQ_SERVICE_") || strings.HasPrefix(os.Getenv(name), "tcp://") ||
			strings.HasPrefix(name, "MAILQ_PORT_")
		return injected || slices.Contains(e.known, name)
	})
}

func printSettings(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	err := envconfig.Usagef("MAILQ", &settings{}, table, `
Settings are environment variables. Those marked * also have a _FILE form, which names a file to read.

{{range .}}  {{.Key}}{{if eq .Field.Type.Name "secret"}} *{{end}}	{{usage_default .}}	{{usage_description .}}
{{end}}`)
	return errors.Join(err, table.Flush())
}
