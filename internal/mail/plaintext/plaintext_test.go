package plaintext

import (
	"runtime"
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"mailq/internal/testenv"
)

func cases() []struct{ name, html, want string } {
	return []struct{ name, html, want string }{
		{"paragraphs and breaks", "<h1>Title</h1>\n<p>one\n  two<br>three<br><br><br>four</p><div>five</div>", "Title\n\none two\nthree\n\nfour\n\nfive"},
		{"inline markup splits no word", "un<b>believ</b>able <i>it</i> is", "unbelievable it is"},
		{"entities", "Q&amp;A&nbsp;&lt;3 &#8364;", "Q&A <3 €"},
		{"head, style and script", "<head><title>T</title><style>p{}</style><script>a<b</script></head>x", "x"},
		{"comments", "a<!--[if mso]>Outlook<![endif]--><!--[if !mso]><!-->b<!--<![endif]-->", "ab"},
		{"link", `Go <a href="https://example.com/?a=1&amp;b=2">here</a>.`, "Go here ( https://example.com/?a=1&b=2 )."},
		{"link that shows its URL", `<a href="https://example.com">https://example.com</a> <a href="mailto:a@example.com">a@example.com</a>`, "https://example.com a@example.com"},
		{"link to nowhere", `<a href="#top">Top</a> <a>x</a> <a href="javascript:f()">y</a>`, "Top x y"},
		{"linked image", `<a href="https://a.example"><img alt="Shop"></a><p><a href="https://b.example"><img></a>`, "Shop ( https://a.example )\n\nhttps://b.example"},
		{"unclosed link", `<a href="https://a.example">a <a href="https://b.example">b`, "a ( https://a.example ) b ( https://b.example )"},
		{"table", "<table><tr><th>Item<th>Price<tr><td>Tea</td><td>$4</td></tr></table>", "Item  Price\nTea  $4"},
		{"cells of one paragraph stay in their row", "<table><tr><td><p>Tea</p></td>\n<td>\n<p>$4</p></td></tr><tr><td><p>Jam</p></td><td><p>$5</p></td></tr></table>", "Tea  $4\n\nJam  $5"},
		{"columns", "<table><tr><td><p>a</p><p>b</p></td><td><p>c</p></td></tr></table>", "a\n\nb\n\nc"},
		{"lists", `<p>Do</p><ol start="3"><li>a<ul><li>b<li>c</ul><li><p>d</ol>end`, "Do\n\n3. a\n  - b\n  - c\n\n4. d\n\nend"},
		{"preformatted", "<pre>a\n  b</pre>c  d", "a\n  b\n\nc d"},
		{"hidden preheader", `<div style="color:red; DISPLAY : none !important"><div>a</div>b<br></div>c`, "c"},
		{"clipped preheader", `<span style="max-height:0px;overflow:hidden">a</span><p hidden>b</p>c`, "c"},
		{"preheader hidden by a class", `<style>/* x */ .a, .pre { display: none !important } @media (max-width:9px) { .b { color: red } .c { display: none } }</style><span class="x pre">a</span><p class="c">b</p>`, "b"},
		{"hidden from Outlook alone", `<a style="mso-hide:all">a</a>`, "a"},
		{"hidden and never closed", `<div><p hidden>a<p>b<p hidden>c</div>d<img hidden alt="e">f`, "b\ndf"},
		{"preheader padding", "&#847;&zwnj;&nbsp;&#847;&zwnj; می\u200cروم", "می\u200cروم"},
		{"padding that touches a word", "Sale&zwnj;&zwnj;&#8203;&nbsp;&zwnj;&#8203;&zwj;&lrm;&rlm;&#65279; &#8288;&#10240; &#65279;48&zwnj;29 a&shy;b é&zwnj;&zwnj;", "Sale 4829 ab é"},
		{"joined emoji", "👩\u200d💻", "👩\u200d💻"},
		{"empty links", `a<a href="https://a.example"></a> <a href="https://b.example"> &zwnj;<img hidden></a><a href="https://">b</a> <a href="mailto:">c</a>`, "a b c"},
		{"images side by side", `<img alt="One"><img alt="Two">Three<img alt="">s`, "One Two Threes"},
		{"endless attributes", "a " + manyAttributes(200) + "b</a> " + manyAttributes(101) + "c", "a b ( u ) c ( u )"},
		{"hidden in mixed case", `<p style="Display:None">a</p><p Hidden>b</p>c`, "c"},
		{"link whose parameter is named like an entity", `<a href="/?a=1&copy=2&amp;b&notes">x</a>`, "x ( /?a=1&copy=2&b&notes )"},
		{"noscript", "<noscript><p>a</p></noscript>", "a"},
	}
}

func TestPlainTextIsWhatAReaderSees(t *testing.T) {
	for _, c := range cases() {
		if got := FromHTML(c.html); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestPlainTextCostsLittleMoreThanItsHTML(t *testing.T) {
	if testenv.Race() {
		t.Skip("the race detector makes the compiler allocate what it otherwise would not")
	}
	const size = 1 << 20
	fill := func(piece string) string { return strings.Repeat(piece, size/len(piece)) }
	for name, markup := range map[string]string{
		"tables in lists": fill(`<ul><li><table><td><a href="u">x`),
		"open lists":      fill("<ol>"),
		"deep items":      "<ul><ul><ul><ul><ul>" + fill("<li>x"),
		"attributes":      manyAttributes(size / 8),
		"long numbers":    `<ol start="1000000000000000000">` + fill("<li>x"),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		text := FromHTML(markup)
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; len(text) > size+2*slack || allocated > 4*size {
			t.Errorf("%s: 1 MB of HTML gave %d bytes of text, and took %d", name, len(text), allocated)
		}
	}
}

func manyAttributes(n int) string {
	var tag strings.Builder
	tag.WriteString(`<a href="u" title='>'`)
	for i := range n {
		tag.WriteString(" " + strconv.Itoa(i))
	}
	return tag.String() + ` last=">">`
}

func FuzzFromHTML(f *testing.F) {
	for _, c := range cases() {
		f.Add(c.html)
	}
	f.Fuzz(func(t *testing.T, markup string) {
		text := FromHTML(markup)
		if utf8.ValidString(markup) && !utf8.ValidString(text) {
			t.Errorf("not UTF-8: %q", text)
		}
		if len(text) > 8*len(markup) {
			t.Errorf("%d bytes of HTML gave %d of text", len(markup), len(text))
		}
	})
}

func TestEverySpaceAndInvisibleCharacterIsNoticed(t *testing.T) {
	for r := range unicode.MaxRune {
		if (unicode.IsSpace(r) || isInvisible(r)) && isCollapsed("a "+string(r)+"b") {
			t.Errorf("%U would stay in the text", r)
		}
	}
}
