package template

import (
	"slices"
	"strings"
	"testing"

	"mailq/internal/mail/plaintext"
	"mailq/templates"
)

func loadBuiltInTemplates(t testing.TB, dir string) *Set {
	t.Helper()
	set, err := Load(templates.Files, dir)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func TestBuiltInMailsSendWithTheirRequiredVariablesAndCanBeRebranded(t *testing.T) {
	plain := loadBuiltInTemplates(t, "")
	branded := loadBuiltInTemplates(t, templateTree{"_partials/color.html": "#aa0055\n", "_partials/footer.txt": "Our address\n"}.onDisk(t))
	for _, c := range []struct {
		name, priority string
		required       []string
		variables      string
		shows          string
	}{
		{"confirm-email", "high", []string{"url"}, `{"url": "app://confirm/1"}`, "app://confirm/1"},
		{"password-reset", "high", []string{"url"}, `{"url": "https://example.com/r"}`, "https://example.com/r"},
		{"login-code", "high", []string{"code"}, `{"code": "004211"}`, "004211"},
		{"receipt", "", []string{"total"}, `{"total": 1200}`, "$1,200.00"},
		{"welcome", "", nil, `null`, "Hello,"},
	} {
		t.Run(c.name, func(t *testing.T) {
			template := mustFindTemplate(t, plain, c.name, "")
			if template.Priority != c.priority || !slices.Equal(template.Required(), c.required) {
				t.Errorf("the priority is %q, and it requires %v", template.Priority, template.Required())
			}
			least := mustRenderTemplate(t, template, c.variables)
			example, err := template.Render(template.Example)
			if err != nil {
				t.Fatal(err)
			}
			for body, want := range map[string]string{least.HTML: c.shows, least.Text: c.shows, example.HTML: "Hello Ada,", example.Text: "Hello Ada,"} {
				if !strings.Contains(body, want) {
					t.Errorf("%q is not in\n%s", want, body)
				}
			}
			for line := range strings.Lines(example.HTML) {
				if len(line) > 250 {
					t.Errorf("a line has %d bytes: %s", len(line), line)
				}
			}
			ours := mustRenderTemplate(t, mustFindTemplate(t, branded, c.name, ""), c.variables)
			if !strings.Contains(ours.HTML, "#aa0055") || !strings.Contains(ours.Text, "Our address") {
				t.Errorf("not rebranded: %q", ours)
			}
		})
	}
}

func TestPaymentAlertSpeaksOnlyOfLowAndHighAmounts(t *testing.T) {
	template := mustFindTemplate(t, loadBuiltInTemplates(t, ""), "payment-alert", "")
	for amount, text := range map[string]string{
		`4.5`: "Low payment of $4.50 by a@example.com", `4.99`: "Low payment of $4.99 by a@example.com",
		`5`: "", `1499.99`: "",
		`1500`: "High payment of $1,500.00 by a@example.com", `"1500"`: "High payment of $1,500.00 by a@example.com",
	} {
		got := mustRenderTemplate(t, template, `{"email": "a@example.com", "amount": `+amount+`}`)
		if want := (Rendered{Subject: "Payment Alert", Text: text}); got != want {
			t.Errorf("%s: got %q, want %q", amount, got, want)
		}
	}
}

func BenchmarkTemplateTryAndRender(b *testing.B) {
	set := loadBuiltInTemplates(b, "")
	for _, name := range []string{"confirm-email", "receipt"} {
		b.Run(name, func(b *testing.B) {
			template := mustFindTemplate(b, set, name, "")
			b.ReportAllocs()
			for b.Loop() {
				_, _ = template.Try(template.Example)
				if _, err := template.Render(template.Example); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkPlainTextOfAReceipt(b *testing.B) {
	template := mustFindTemplate(b, loadBuiltInTemplates(b, ""), "receipt", "")
	rendered, err := template.Render(template.Example)
	if err != nil {
		b.Fatal(err)
	}
	b.SetBytes(int64(len(rendered.HTML)))
	b.ReportAllocs()
	for b.Loop() {
		plaintext.FromHTML(rendered.HTML)
	}
}
