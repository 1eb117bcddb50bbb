package e2e

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"mailq/internal/testenv"
)

// A shown is an admin page, or a part of one, as a browser without scripts has it. It stays as it was loaded.
type shown struct {
	t      *testing.T
	client *http.Client
	key    string
	url    *url.URL
	node   *html.Node
}

func (m *mailq) visit(path string) shown { return m.visitAs(adminKey, path) }

func (m *mailq) visitAs(key, path string) shown {
	m.t.Helper()
	jar, _ := cookiejar.New(nil)
	base, _ := url.Parse(m.url)
	return shown{m.t, &http.Client{Jar: jar, Transport: client.Transport, Timeout: testenv.Patience}, key, base, nil}.load(http.MethodGet, path, nil)
}

func (p shown) load(method, target string, form url.Values) shown {
	p.t.Helper()
	address, _ := p.url.Parse(target)
	request, _ := http.NewRequest(method, address.String(), strings.NewReader(form.Encode()))
	request.Header.Set("Authorization", "Bearer "+p.key)
	request.Header.Set("Content-Type", formType)
	answer, err := p.client.Do(request)
	must(p.t, err)
	defer answer.Body.Close()
	body, _ := io.ReadAll(answer.Body)
	if answer.StatusCode != http.StatusOK {
		p.t.Fatalf("%s %s: status %d\n%s", method, target, answer.StatusCode, body)
	}
	p.url = answer.Request.URL
	p.node, _ = html.Parse(strings.NewReader(string(body)))
	return p
}

func attribute(node *html.Node, name string) string {
	if i := slices.IndexFunc(node.Attr, func(a html.Attribute) bool { return a.Key == name }); i >= 0 {
		return node.Attr[i].Val
	}
	return ""
}

// all finds elements by "tag", ".class" or "#id".
func (p shown) all(selector string) (found []shown) {
	for node := range p.node.Descendants() {
		if node.Type == html.ElementNode && (selector == node.Data || selector == "#"+attribute(node, "id") ||
			selector[0] == '.' && slices.Contains(strings.Fields(attribute(node, "class")), selector[1:])) {
			part := p
			part.node = node
			found = append(found, part)
		}
	}
	return found
}

// one returns the first element of a kind whose text is this one, or else the first that holds it.
func (p shown) one(selector, text string) shown {
	p.t.Helper()
	parts := slices.DeleteFunc(p.all(selector), func(part shown) bool { return !strings.Contains(part.text(), text) })
	if len(parts) > 0 {
		return parts[max(slices.IndexFunc(parts, func(part shown) bool { return text != "" && part.text() == text }), 0)]
	}
	p.t.Fatalf("%s has no %s with %q:\n%s", p.url, selector, text, p.text())
	return p
}

func (p shown) text() string {
	var text strings.Builder
	for node := range p.node.Descendants() {
		if node.Type == html.TextNode {
			text.WriteString(node.Data)
		} else if node.Data == "p" || node.Data == "td" || node.Data == "li" {
			text.WriteByte(' ')
		}
	}
	return strings.Join(strings.Fields(text.String()), " ")
}

func (p shown) says(texts ...string) shown {
	p.t.Helper()
	for _, text := range texts {
		if !strings.Contains(p.text(), text) {
			p.t.Errorf("%s does not say %q:\n%s", p.url, text, p.text())
		}
	}
	return p
}

func (p shown) saysNot(texts ...string) shown {
	p.t.Helper()
	for _, text := range texts {
		if strings.Contains(p.text(), text) {
			p.t.Errorf("%s says %q:\n%s", p.url, text, p.text())
		}
	}
	return p
}

func (p shown) href() string { return attribute(p.node, "href") }

func (p shown) follow(link string) shown {
	p.t.Helper()
	return p.load(http.MethodGet, p.one("a", link).href(), nil)
}

// press posts a button's form, with the rows of some ids ticked.
func (p shown) press(label string, ticked ...string) shown {
	p.t.Helper()
	button, form := p.one("button", label).node, p
	for form.node = button; form.node.Data != "form"; {
		form.node = form.node.Parent
	}
	values := url.Values{"id": ticked}
	for _, input := range append(form.all("input"), shown{node: button}) {
		if name := attribute(input.node, "name"); name != "" && attribute(input.node, "type") != "checkbox" {
			values.Add(name, attribute(input.node, "value"))
		}
	}
	action := attribute(button, "formaction")
	if action == "" {
		action = attribute(form.node, "action")
	}
	return p.load(http.MethodPost, action, values)
}

// rows returns the rows of a list of mail, by id, and the ids in their order.
func (p shown) rows() (byID map[string]shown, ids []string) {
	byID = map[string]shown{}
	for _, row := range p.all("tr") {
		for _, link := range row.all("a") {
			id := strings.TrimPrefix(link.href(), "/admin/mail/")
			byID[id], ids = row, append(ids, id)
		}
	}
	return byID, ids
}

func (p shown) lists(want ...string) shown {
	p.t.Helper()
	if _, ids := p.rows(); !sameSet(ids, want) {
		p.t.Errorf("%s lists %v, want %v:\n%s", p.url, ids, want, p.text())
	}
	return p
}

// adminPage returns a page that must show each of texts.
func (m *mailq) adminPage(path string, texts ...string) response {
	m.t.Helper()
	return m.admin("GET "+path, "").showing(texts...)
}

// adminForm posts a form, and returns the page that it leads to.
func (m *mailq) adminForm(path, form string) response {
	return m.call(adminKey, "POST "+path, form, "Content-Type", formType)
}

// confirmation is the form that a question's page would post.
func (r response) confirmation() string {
	form := url.Values{}
	values := r.captures(`type="hidden" name="\w+" value="([^"]*)"`)
	for i, name := range r.captures(`type="hidden" name="(\w+)"`) {
		form.Add(name, values[i])
	}
	return form.Encode()
}

func (p shown) comesToSay(text string) shown {
	p.t.Helper()
	testenv.Eventually(p.t, p.url.String()+" to say "+text, func() bool {
		p = p.load(http.MethodGet, p.url.String(), nil)
		return strings.Contains(p.text(), text)
	})
	return p
}
