package bulk

import (
	"fmt"
	"strings"
	"testing"

	"mailq/internal/input"
)

const encodedList = "Email,First Name,Prénom,R&D,Rank,Note\nada@example.org,Ada,Zoë,yes,,&#123;&#123;Email&#125;&#125; <i>\n"

// asBodies gives a text as the API's HTML, and as the page's Markdown.
func asBodies(body string) map[string]Options {
	return map[string]Options{
		"html":     {Email: fmt.Appendf(nil, `{"subject": "s", "html": %q}`, body)},
		"markdown": {Email: []byte(`{"subject": "s"}`), Markdown: body},
	}
}

func refusedWith(err error, words string) bool {
	return input.IsError(err) && strings.Contains(err.Error(), words)
}

func TestAPlaceholderThatAnEditorEncodedIsFilled(t *testing.T) {
	t.Parallel()
	preview := previewer(t)
	for body, want := range map[string]string{
		"&#123;&#123;First Name&#125;&#125;":                      "Ada",
		"&#x7B;&#x007b;First Name&#X7D;&#x7d;":                    "Ada",
		"&lbrace;&lcub;First Name&rbrace;&rcub;":                  "Ada",
		"&#123;&#123;&#123;FIRST_NAME&#125;&#125;&#125;":          "Ada",
		"&#123;&#123;First Name}}":                                "Ada",
		"{{&nbsp;First&nbsp;Name&nbsp;}}":                         "Ada",
		"{{\u00a0First Name\u00a0}}":                              "Ada",
		"{{Pr&eacute;nom}} {{R&amp;D}}":                           "Zoë yes",
		"{{Rank|you &amp; me}}":                                   "you & me",
		"&#123;&#123;if .rank&#125;&#125;a{{else}}b{{end}}":       "b",
		"https://example.com/%7B%7BFirst%20Name%7D%7D":            "https://example.com/Ada",
		"%7b%7bPr%C3%A9nom%7d%7d":                                 "Zoë",
		"https://example.com/%7B%7BRank%7Cnone%7D%7D":             "https://example.com/none",
		"https://example.com/%7B%7BFirst-Name%7D%7D":              "https://example.com/Ada",
		"https://example.com/{{First%20Name}}":                    "https://example.com/Ada",
		"&#123;&#123;Note&#125;&#125;":                            "&#123;&#123;Email&#125;&#125; <i>",
		`{{"{{"}}First Name}}`:                                    "{{First Name}}",
		"{{&quot;{{&quot;}}First Name}}":                          "{{First Name}}",
		`&#123;&#123;"&#123;&#123;"&#125;&#125;Email&#125;&#125;`: "{{Email}}",
		`{{"%7B%7BEmail%7D%7D &amp;"}}`:                           "%7B%7BEmail%7D%7D &amp;",
		`{{ "&amp;" }}`:                                           "&amp;",
		"&#123;&#123; and {{First Name}}":                         "{{ and Ada",
		"https://example.com/%7B%7BFirst Name%7D%7D":              "https://example.com/Ada",
		"&#123;{{First Name}}&#125;":                              "{Ada}",
		"{{Rank|a%20b&copy=1}}":                                   "a%20b&copy=1",
		"https://example.com/%7B%22a%22%3A%7B%22b%22%3A1%7D%7D":   "https://example.com/%7B%22a%22%3A%7B%22b%22%3A1%7D%7D",
	} {
		for way, options := range asBodies("Hi " + body + " bye") {
			p, err := preview(encodedList, options)
			if err != nil || len(p.Emails) != 1 {
				t.Errorf("%s as %s: %v %v", body, way, err, p.Problems)
			} else if !strings.Contains(p.Emails[0].Text, "Hi "+want+" bye") || strings.Contains(p.Emails[0].HTML, "<i>") {
				t.Errorf("%s as %s gives %q, want %q", body, way, p.Emails[0].Text, want)
			}
		}
	}
}

func TestAnEncodedPlaceholderThatIsNotFilledIsRefused(t *testing.T) {
	t.Parallel()
	preview := previewer(t)
	for body, want := range map[string]string{
		"&#123;&#123;Town&#125;&#125;":           "needs a column for town",
		"{{Email&#125;&#125; &lt;b&gt;":          "is not closed with }}",
		"&#123;First Name&#125;":                 "{First Name} would be mailed as it is",
		"&#123;&#123;First Name&#125;":           "{First Name} would be mailed as it is",
		"{&#123;Rank|none}}":                     "{{Rank|none}} would be mailed as it is",
		"&laquo;First&nbsp;Name&raquo;":          "«First Name» would be mailed as it is",
		`\[First Name\]`:                         "[First Name] would be mailed as it is",
		`\{\{Rank|none\}\}`:                      "{{Rank|none}} would be mailed as it is",
		"https://example.com/%7BFirst%20Name%7D": "{First Name} would be mailed as it is",
	} {
		for way, options := range asBodies(body) {
			if p, err := preview(encodedList, options); !refusedWith(err, want) {
				t.Errorf("%s as %s: got %v and %d mails, want %q", body, way, err, p.Accepted, want)
			}
		}
	}
	for email, want := range map[string]string{
		`{"template": {"id": "encoded"}}`: "the template's html: {{First Name}} would be mailed as it is: write {{.first_name}}",
		`{"template": {"id": "welcome", "variables": {"product": "&#123;&#123;Rank&#125;&#125;"}}}`: "It now has encoded or escaped signs",
	} {
		if _, err := preview(encodedList, Options{Email: []byte(email)}); !refusedWith(err, want) {
			t.Errorf("%s: got %v, want %q", email, err, want)
		}
	}
}

func TestAColumnsNameThatAReaderWouldSeeIsRefused(t *testing.T) {
	t.Parallel()
	preview := previewer(t)
	const list = "Email,Name,Code,Order #,Date/Time,Rank\nada@example.org,Ada,7,8,noon,\n"
	for _, c := range []struct{ body, only, want string }{
		{"&#60;Code&#62;", "", "<Code>"},
		{"&lt;&lt;Code&gt;&gt;", "", "&lt;&lt;Code&gt;&gt;"},
		{`<p style="display:none">&lt;Code&gt;</p>`, "html", "&lt;Code&gt;"},
		{"order[1][Name]", "", "[Name]"},
		{"[Order #]", "", "[Order #]"},
		{"<Date/Time>", "", "<Date/Time>"},
		{"{Name|there}", "", "{Name|there}"},
		{"[Name|there]", "", "[Name|there]"},
		{"{ see [Name] }", "", "[Name]"},
		{"[see %Name%]", "", "%Name%"},
		{"{{Rank|[Name]}}", "", "[Name]"},
		{"{{Rank|%7B%7BName%7D%7D}}", "", "{{Name}}"},
		{"https://example.com/?u=%257B%257BName%257D%257D", "", "{{Name}}"},
		{"&amp;#123;&amp;#123;Name&amp;#125;&amp;#125;", "", "{{Name}}"},
		{"[**Name**]", "markdown", "[**Name**]"},
		{`\[Name\]\(s\)`, "markdown", "[Name]("},
		{"[<b>Name</b>]", "html", "[Name]"},
		{"<span>{</span>{<b>Name</b>}}", "html", "{{Name}}"},
		{`<a href="https://example.com/?c=%3CCode%3E">x</a>`, "html", "<Code>"},
	} {
		for way, options := range asBodies("Hi " + c.body) {
			if _, err := preview(list, options); (c.only == "" || c.only == way) && !refusedWith(err, c.want+" would be mailed") {
				t.Errorf("%s as %s: got %v, want %s refused", c.body, way, err, c.want)
			}
		}
	}
}

// Searching on from each half placeholder to the end of the text would take minutes here.
func TestALongTextOfHalfPlaceholdersIsAnswered(t *testing.T) {
	t.Parallel()
	preview := previewer(t)
	for unit, want := range map[string]string{
		"%7b%7b%7ba%7d%7d ": "needs a column for a",
		`{{\" {{a}} `:       "is not closed with }}",
		"{{ %7b%7ba%7d%7d ": "is not closed with }}",
	} {
		if _, err := preview(encodedList, asBodies(strings.Repeat(unit, 25_000))["html"]); !refusedWith(err, want) {
			t.Errorf("%s: got %.200v, want %q", unit, err, want)
		}
	}
}
