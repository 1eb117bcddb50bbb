package inbox

import (
	"slices"
	"strings"
	"testing"
)

func TestLinksAreFoundInOrderAndOnce(t *testing.T) {
	for _, c := range []struct{ text, html, want string }{
		{"https://a.test/?x=1&y=2", `<a href=" https://a.test/?x=1&amp;y=2 ">go</a>`, "https://a.test/?x=1&y=2"},
		{"https://b.test", `<A HREF='myapp://open'>1</A><a href=https://a.test>2</a>`, "myapp://open https://a.test https://b.test"},
		{"", `<link href="https://a.test/a.css"><img src="https://a.test/a.png"><a href="#top">up</a><a href="">x</a>`, ""},
		{"", `<style>a{background:url(https://a.test/a.png)}</style><p>Paste https://a.test/x</p><p>Thanks</p>`, "https://a.test/x"},
		{"See https://a.test/x. Or (https://b.test/y), or <https://c.test/z>!", "", "https://a.test/x https://b.test/y https://c.test/z"},
		{"[a](https://a.test/Go_(game)) http://[::1]:80/x", "", "https://a.test/Go_(game) http://[::1]:80/x"},
		{"https://a.test/?a=1&copy=2", `<a href="https://a.test/?a=1&copy=2">x</a>`, "https://a.test/?a=1&copy=2"},
	} {
		if links, _ := extract("", c.text, c.html); !slices.Equal(links, strings.Fields(c.want)) {
			t.Errorf("text %q, html %q: links are %q, want %q", c.text, c.html, links, c.want)
		}
	}
}

func TestOneTimeCodesAreToldFromOtherNumbers(t *testing.T) {
	for _, c := range []struct{ subject, text, html, want string }{
		{subject: "042917 is your login code", text: "Your code is 042917.", want: "042917"},
		{text: "Use 4821 to sign in", want: "4821"},
		{text: "Your code: 123 456", want: "123456"},
		{html: "<p>123&nbsp;456</p>", want: "123456"},
		{text: "Your code is 2024. © 2026 Acme", want: "2024"},
		{text: "Type this code to sign in.\n\n  1999\n\nAcme, since 2011", want: "1999"},
		{text: "Use the code X7K9-P2QA TODAY", want: "X7K9-P2QA"},
		{text: "Enter this code to finish signing in:\n\nWXYZAB\n\nTHANKS", want: "WXYZAB"},
		{text: "Your code is WXYZAB", want: "WXYZAB"},
		{text: "您的验证码是582913，请勿泄露", want: "582913"},
		{html: "<td>Code</td><td><b>12</b><span>34</span>56</td><td>10 minutes</td>", want: "123456"},
		{text: "Your code is 777123." + strings.Repeat(" Thanks.", 20) + " Springfield 62704", want: "777123"},
		{text: "Your code is a7k9p2.", want: "a7k9p2"},
		{text: "Your code is abc123", want: "abc123"},
		{subject: "abc123 is your login code", want: "abc123"},
		{text: "Enter x7k9-p2qa within 10min", want: "x7k9-p2qa"},
		{text: "Your code is Xk4fT9, and is case-sensitive", want: "Xk4fT9"},
		{text: "Your login code:\n\nwopeka\n\nThanks", want: "wopeka"},
		{text: "Your code is xkqpzt.", want: "xkqpzt"},
		{text: "Your code is ready. The code is single-use, works with oauth2 and lasts 24hours.\nYour code is below"},
		{text: "Flight BA2490 is ON TIME"},
		{text: "No code here: $1500, 2500 €, USD 3000, 1234.50, 12,345, 100 000 kr"},
		{text: "In 2026, on 2026-01-02 or 02/01/2026, order #48213, call +1 555 123 4567 or 555-123-4567"},
		{text: "Get a code at https://a.test/123456?code=654321 or from ana+123456@a.test"},
		{text: "1234 Main Street\nSuite 5678"},
		{html: `<style>.code{color:#123456;z-index:9999}</style><!-- 4444 --><p style="width:6000px" id="5555">code</p>`},
		{text: "123 and 123456789"},
	} {
		if _, codes := extract(c.subject, c.text, c.html); !slices.Equal(codes, strings.Fields(c.want)) {
			t.Errorf("%+v: codes are %q", c, codes)
		}
	}
}

func FuzzExtract(f *testing.F) {
	f.Add("Your code is 123 456 (https://a.test/x).", `<a href="https://a.test/?a&amp;b">code <b>A1B2</b></a>`)
	f.Fuzz(func(t *testing.T, text, markup string) {
		links, codes := extract("", text, markup)
		for _, found := range [][]string{links, codes} {
			if found == nil || slices.Contains(found, "") || len(slices.Compact(slices.Sorted(slices.Values(found)))) != len(found) {
				t.Errorf("%q is nil, or holds an empty or repeated value", found)
			}
		}
		for _, code := range codes {
			if len(code) < 4 || strings.Trim(strings.ToUpper(code), "-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") != "" {
				t.Errorf("%q cannot be typed as a code", code)
			}
		}
		for _, link := range links {
			if markup == "" && !strings.Contains(text, link) {
				t.Errorf("the link %q is not in the text", link)
			}
		}
	})
}
