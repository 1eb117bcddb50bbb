package plaintext

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

var fragments = strings.Split("<|<|>|>|</|/>|/| | |\n|\r|\r\n|\t|\x00|=|=|\"|'|<a |<A|<p>|</p>|</a |<img | href=|HREF| alt=| class='| hidden|x|é|"+
	"<!--|-->|--|-|!|<!|<?|<!DOCTYPE|<![CDATA[|<style>|</STYLE|<title>|</title>|<textarea>|</textarea>|<xmp>|</xmp>|<noscript>|"+
	"&|;|&amp;|&amp|&copy|&not|in;|&semi;|&#|&#x4|65|&fjlig;|&nosuch;", "|")

func TestTokensAreThoseOfTheHTMLPackage(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		var markup strings.Builder
		for range random.IntN(20) {
			markup.WriteString(fragments[random.IntN(len(fragments))])
		}
		if got, want := ownTokens(markup.String()), referenceTokens(markup.String()); strings.Join(got, "") != strings.Join(want, "") {
			t.Fatalf("%q:\n got %q\nwant %q", markup.String(), got, want)
		}
	}
}

func ownTokens(markup string) (tokens []string) {
	for t := (tokenizer{unread: markup}); ; {
		switch kind := t.next(); kind {
		case html.ErrorToken:
			return tokens
		case html.TextToken:
			tokens = append(tokens, t.decodedText())
		case html.EndTagToken:
			tokens = append(tokens, fmt.Sprint(kind, t.tag))
		default:
			var values [attributeCount]string
			for name := otherAttribute + 1; name < attributeCount; name++ {
				if t.given[name] {
					values[name] = "=" + t.attribute(name)
				}
			}
			tokens = append(tokens, fmt.Sprint(kind, t.tag, values))
		}
	}
}

func referenceTokens(markup string) (tokens []string) {
	for t := html.NewTokenizer(strings.NewReader(markup)); t.Next() != html.ErrorToken; {
		switch token := t.Token(); token.Type {
		case html.TextToken:
			tokens = append(tokens, token.Data)
		case html.EndTagToken:
			tokens = append(tokens, fmt.Sprint(token.Type, token.DataAtom))
		case html.StartTagToken, html.SelfClosingTagToken:
			var values [attributeCount]string
			for _, attribute := range token.Attr {
				values[attributeNamed(attribute.Key)] = "=" + attribute.Val
			}
			values[otherAttribute] = ""
			tokens = append(tokens, fmt.Sprint(token.Type, token.DataAtom, values))
			if token.Type == html.SelfClosingTagToken || token.DataAtom == atom.Noscript { // mail readers run no scripts
				t.NextIsNotRawText()
			}
		default:
		}
	}
	return tokens
}
