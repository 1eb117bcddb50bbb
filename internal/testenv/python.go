package testenv

import (
	"os/exec"
	"strings"
	"testing"
)

// Python returns the interpreter that Debian's packages are for, if it has some modules. Else it calls Missing.
func Python(t testing.TB, modules ...string) string {
	t.Helper()
	const python = "/usr/bin/python3"
	for _, module := range modules {
		if exec.CommandContext(t.Context(), python, "-c", "import "+module).Run() != nil {
			Missing(t, "Python lacks "+module+": it is python3-"+module+" on Debian")
		}
	}
	return python
}

// DKIMVerifier returns a check of a message's first signature against a DNS record. It is dkimpy's, which shares no
// code with the signer.
func DKIMVerifier(t testing.TB) func(message, record string) bool {
	t.Helper()
	python := Python(t, "dkim", "nacl")
	const script = "import dkim, sys; print(dkim.verify(sys.stdin.buffer.read(), dnsfunc=lambda *a, **k: sys.argv[1].encode()))"
	return func(message, record string) bool {
		verifier := exec.CommandContext(t.Context(), python, "-c", script, record)
		verifier.Stdin = strings.NewReader(message)
		verdict, err := verifier.Output()
		Check(t, err)
		return string(verdict) == "True\n"
	}
}
