package bulk

import (
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/util"
)

// newMarkdown reads no HTML, so that <your name> is shown and not dropped, and keeps the writer's line breaks.
func newMarkdown() goldmark.Markdown {
	read := parser.NewParser(
		parser.WithBlockParsers(
			util.Prioritized(parser.NewSetextHeadingParser(), 1), util.Prioritized(parser.NewThematicBreakParser(), 2),
			util.Prioritized(parser.NewListParser(), 3), util.Prioritized(parser.NewListItemParser(), 4),
			util.Prioritized(parser.NewCodeBlockParser(), 5), util.Prioritized(parser.NewATXHeadingParser(), 6),
			util.Prioritized(parser.NewFencedCodeBlockParser(), 7), util.Prioritized(parser.NewBlockquoteParser(), 8),
			util.Prioritized(parser.NewParagraphParser(), 9)),
		parser.WithInlineParsers(
			util.Prioritized(parser.NewCodeSpanParser(), 1), util.Prioritized(parser.NewLinkParser(), 2),
			util.Prioritized(parser.NewAutoLinkParser(), 3), util.Prioritized(parser.NewEmphasisParser(), 4)),
		parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...))
	return goldmark.New(goldmark.WithParser(read), goldmark.WithExtensions(extension.Linkify, extension.Table, extension.Strikethrough),
		goldmark.WithRendererOptions(html.WithHardWraps()))
}

// maxMarkdown is small since some nestings take quadratic time.
const maxMarkdown = 64 << 10

const markdownField = "message"

// inLayout makes the source of an HTML body. Cells are filled in after the Markdown is read, so they are never markup.
func (w *wording) inLayout(title, markdown string) (string, error) {
	// A brace that the Markdown escapes must not begin an action. Mail programs want their styles inline.
	replacements := []string{
		"{", "&#123;", "<a ", `<a style="color:{{template "color" $}}" `, "<img ", `<img style="max-width:100%" `,
		"<p>", `<p style="margin:0 0 16px">`, "<table>", `<table cellpadding="6" style="margin:0 0 16px">`, "<pre>", `<pre style="white-space:pre-wrap">`,
	}
	stem := rand.Text()
	markdown, err := w.translate(markdownField, markdown, func(action string) string {
		word := fmt.Sprintf("x%s%dx", stem, len(replacements))
		replacements = append(replacements, word, action)
		return word
	})
	if err != nil {
		return "", err
	}
	var body strings.Builder
	err = newMarkdown().Convert([]byte(markdown), &body)
	return `{{template "layout" .}}{{define "title"}}` + strings.ReplaceAll(title, "<", "&lt;") + `{{end}}{{define "content"}}` +
		strings.NewReplacer(replacements...).Replace(body.String()) + `{{end}}`, err
}
