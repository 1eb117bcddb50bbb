package template

import "testing"

func TestTemplateLinksWorkUnlessTheyRunCode(t *testing.T) {
	const link = `<a href="{{.url}}">x</a>`
	const refused = ` is used as a link, and must not be a javascript:, vbscript:, data: or file: URL`
	cases := []templateCase{
		{link, `{"url": "shop://order?id=1&x=\"y\""}`, `<a href="shop://order?id=1&amp;x=%22y%22">x</a>`},
		{link, `{"url": " https://example.com/a "}`, `<a href="https://example.com/a">x</a>`},
		{`<img src="{{.url}}">`, `{"url": "cid:logo"}`, `<img src="cid:logo">`},
		{`<a href="https://example.com/?q={{.q}}">x</a>`, `{"q": "data: a&b"}`, `<a href="https://example.com/?q=data%3a%20a%26b">x</a>`},
		{`{{define "u"}}{{.url}}{{end}}<a href="{{template "u" .}}">x</a>`, `{"url": "tel:112"}`, `<a href="tel:112">x</a>`},
		{`<a href="{{.a}}{{.b}}">x</a>`, `{"a": "java", "b": "script:x"}`, `template "note": the variable "b"` + refused},
		{`<a href="{{.a}}:{{.b}}">x</a>`, `{"a": "javascript", "b": "x"}`, `template "note": the variable "a"` + refused},
		{`{{range .all}}` + link + `{{end}}`, `{"all": [{"url": "a"}, {"url": "data:,x"}]}`, `template "note": the variable "all[1].url"` + refused},
	}
	for _, url := range []string{`javascript:x()`, ` JavaScript:x()`, `java\tscript:x()`, `vbscript:x`, `data:text/html,x`, `file://host/x`} {
		cases = append(cases, templateCase{link, `{"url": "` + url + `"}`, `template "note": the variable "url"` + refused})
	}
	checkTemplateBodies(t, "body.html", cases)
}

func TestAVariableAfterAQuestionMarkMayHoldAWholeQueryString(t *testing.T) {
	const query = `{"q": "t=a%2Bb&n=\"é x\"<", "word": "a&b", "none": null}`
	const whole, escaped = `t=a%2Bb&amp;n=%22%c3%a9%20x%22%3c`, `t%3da%252Bb%26n%3d%22%c3%a9%20x%22%3c`
	checkTemplateBodies(t, "body.html", []templateCase{
		{`<a href="/c?{{.q}}">`, query, `<a href="/c?` + whole + `">`},
		{`<a href="/c?a=1&{{.q}}&amp;{{.q}}">`, query, `<a href="/c?a=1&` + whole + `&amp;` + whole + `">`},
		{`<a href="/c?{{with .q}}{{.}}{{end}}">`, query, `<a href="/c?` + whole + `">`},
		{`{{define "u"}}/c?{{.q}}{{end}}<a href="{{template "u" .}}">`, query, `<a href="/c?` + whole + `">`},
		{`<a href="/c?next={{.q}}">`, query, `<a href="/c?next=` + escaped + `">`},
		{`<a href="/c?{{.q}}=1">`, query, `<a href="/c?` + escaped + `=1">`},
		{`<a href="/c?next=/d?{{.q}}">`, query, `<a href="/c?next=/d?` + escaped + `">`},
		{`<a href="/c?{{if .q}}{{end}}n=why?{{.q}}">`, query, `<a href="/c?n=why?` + escaped + `">`},
		{`<a href="/c?{{.q}}_id=1">`, query, `<a href="/c?` + escaped + `_id=1">`},
		{`<a href="/c?{{with .q}}{{.}}{{end}}=1">`, query, `<a href="/c?` + escaped + `=1">`},
		{`<a href="/c?{{.q}}{{if .q}}=1{{end}}">`, query, `<a href="/c?` + escaped + `=1">`},
		{`<a href="/c?{{.q}}{{.word}}">`, query, `<a href="/c?` + escaped + `a%26b">`},
		{`<a href="/c?{{.q}}&t=1">`, `{"q": "a=1#"}`, `<a href="/c?a%3d1%23&t=1">`},
		{`Why? <a href='/c?{{.q}}{{if .q}}&t=1{{end}}'>`, query, `Why? <a href='/c?` + whole + `&t=1'>`},
		{`<a href="/c?{{.word}}">`, query, `<a href="/c?a%26b">`},
		{`<p>Why?{{.q}}`, query, `<p>Why?t=a%2Bb&amp;n=&#34;é x&#34;&lt;`},
		{`<a href="/c?{{.none}}">`, query, `template "note" needs the variable "none"`},
	})
}

func TestValueThatHTMLTemplateWouldBlankOutIsAnError(t *testing.T) {
	refused := `template "note": ` + errRenderedUnsafe.Error()
	checkTemplateBodies(t, "body.html", []templateCase{
		{`<p style="color:{{.a}}">`, `{"a": "#ff0000"}`, `<p style="color:#ff0000">`},
		{`<p style="color:{{.a}}">`, `{"a": "red;top:0"}`, refused},
		{`<img srcset="{{.a}}">`, `{"a": "a.png 1x, javascript:x 2x"}`, refused},
		{`<p title={{.a}}>`, `{"a": ""}`, refused},
		{`<p>{{.a}}</p>`, `{"a": "Mr ZgotmplZ"}`, `<p>Mr ZgotmplZ</p>`},
	})
}

func TestConditionalCommentsSurvive(t *testing.T) {
	cases := []templateCase{
		{`<!--[if mso]><v:rect href="{{.url}}">{{.a}}</v:rect><![endif]-->`, `{"url": "app://a b", "a": "--><b>"}`,
			`<!--[if mso]><v:rect href="app://a%20b">--&gt;&lt;b&gt;</v:rect><![endif]-->`},
		{`a<!-- a note to ourselves -->b`, `{}`, `ab`},
	}
	for _, body := range []string{
		`<!--[if (gte mso 9)|(IE)]><table><tr><td><![endif]-->x`,
		`<!--[if !mso]><!--><p>x</p><!--<![endif]-->`,
		`<!--[if !mso]><!-- --><p>x</p><!-- <![endif]-->`,
		`<![if !mso]><p>x</p><![endif]>`,
		`<!--[if mso]><style>td { color: red }</style><![endif]-->`,
	} {
		cases = append(cases, templateCase{body, `{}`, body})
	}
	checkTemplateBodies(t, "body.html", cases)
}
