package main

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestSigningUp(t *testing.T) {
	m := startMailq(t)
	site := httptest.NewUnstartedServer(nil)
	site.Config.Handler = newApp("http://"+site.Listener.Addr().String(), m)
	site.Start()
	defer site.Close()

	t.Run("the link in the email confirms the address, once", func(t *testing.T) {
		visit(t, "POST", site.URL+"/signup", url.Values{"email": {"ada@example.org"}}, "Check your inbox")
		link := waitForLink(t, m, "ada@example.org")
		visit(t, "GET", link, nil, "Confirm my address")
		visit(t, "POST", link, nil, "ada@example.org is confirmed")
		visit(t, "POST", link, nil, "has been used")
	})

	t.Run("an address without the end of its domain is refused, and stays in the form", func(t *testing.T) {
		for _, want := range []string{"“ada@gmail” is not an email address", `value="ada@gmail"`} {
			visit(t, "POST", site.URL+"/signup", url.Values{"email": {"ada@gmail"}}, want)
		}
	})

	t.Run("a list of addresses is refused", func(t *testing.T) {
		visit(t, "POST", site.URL+"/signup", url.Values{"email": {"a@example.org, b@example.org"}}, "not an email address")
	})
}

// waitForLink needs no sleep and no polling: the inbox answers as soon as the mail is there.
func waitForLink(t *testing.T, m mailq, to string) string {
	t.Helper()
	request, _ := http.NewRequest(http.MethodGet, m.url+"/inbox?wait=30s&to="+url.QueryEscape(to), nil)
	request.Header.Set("Authorization", "Bearer "+m.key)
	var inbox struct{ Data []struct{ Links []string } }
	answer := fetch(t, request)
	if json.Unmarshal(answer, &inbox) != nil || len(inbox.Data) == 0 || len(inbox.Data[0].Links) == 0 {
		t.Fatalf("no mail with a link for %s: %s", to, answer)
	}
	return inbox.Data[0].Links[0]
}

// startMailq runs `mailq dev` on a free port, until the test ends.
func startMailq(t *testing.T) mailq {
	// Your own project would use an installed mailq.
	binary := filepath.Join(t.TempDir(), "mailq")
	if output, err := exec.Command("go", "build", "-ldflags=-w", "-o", binary, "mailq/cmd/mailq").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	dev := exec.CommandContext(t.Context(), binary, "dev")
	dev.Env = []string{"MAILQ_LISTEN=127.0.0.1:0", "MAILQ_LOG_FORMAT=json"}
	dev.Cancel = func() error { return dev.Process.Signal(os.Interrupt) }
	log, err := dev.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := dev.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = dev.Wait() })

	for lines := bufio.NewScanner(log); lines.Scan(); {
		var entry struct{ Msg, Address string }
		if json.Unmarshal(lines.Bytes(), &entry) == nil && entry.Msg == "listening" {
			go func() { _, _ = io.Copy(io.Discard, log) }() // a full pipe would stop it
			return mailq{url: "http://" + entry.Address, key: "dev"}
		}
		t.Log(lines.Text())
	}
	t.Fatal("mailq did not start")
	return mailq{}
}

func visit(t *testing.T, method, address string, form url.Values, want string) {
	t.Helper()
	request, _ := http.NewRequest(method, address, strings.NewReader(form.Encode()))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if page := string(fetch(t, request)); !strings.Contains(page, want) {
		t.Fatalf("%s %s does not say %q:\n%s", method, address, want, page)
	}
}

func fetch(t *testing.T, request *http.Request) []byte {
	t.Helper()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return body
}
