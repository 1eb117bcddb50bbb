package template

import (
	"bytes"
	"errors"
	"fmt"
	"html/template"
	"regexp"
	"strings"
	"text/template/parse"
)

// html/template drops comments. With the "<" of their markers hidden from it,
// Outlook's conditional comments survive, and what they hold is escaped like
// any other markup.
var conditionalCommentMarker = regexp.MustCompile(`(?i)<!(--\s*)?\[if\b[^\]]*\]>(\s*<!--[\s-]*>)?|(<!--\s*)?<!\[endif\]`)

// hiddenAngleBracket is a Unicode noncharacter, so no file has a use for it.
const hiddenAngleBracket = "\ufdd0"

// urlFilter is the function that html/template calls wherever a value may begin a URL. It has no public way to allow
// other schemes, so the function is replaced. TestTemplateLinksWorkUnlessTheyRunCode fails if the name changes.
const urlFilter = "_html_template_urlfilter"

// compileHTML escapes copies of trees, and returns the one named entry.
func compileHTML(entry string, originals map[string]*parse.Tree, m *meter) (*template.Template, error) {
	trees := map[string]*parse.Tree{}
	for name, tree := range originals {
		trees[name] = tree.Copy()
		markQueries(trees[name].Root)
	}
	editText(trees, func(text []byte) []byte {
		return conditionalCommentMarker.ReplaceAllFunc(text, func(marker []byte) []byte {
			return bytes.ReplaceAll(marker, []byte("<"), []byte(hiddenAngleBracket))
		})
	})
	set := template.New("").Option("missingkey=error").Funcs(functions(m))
	for name, tree := range trees {
		if _, err := set.AddParseTree(name, tree); err != nil {
			return nil, err
		}
	}
	compiled := set.Lookup(entry)
	// html/template escapes a tree on its first run. This run is given no room and no steps, so it ends at once.
	if err, ok := errors.AsType[*template.Error](compiled.Execute(&output{meter: &meter{used: maxSteps * bytesPerStep}}, nil)); ok {
		if err.ErrorCode == template.ErrEndContext {
			return nil, fmt.Errorf("%s: ends inside a tag, a quoted attribute, a comment or a <style>", entry)
		}
		if err.ErrorCode == template.ErrBranchEnd {
			err.Description, _, _ = strings.Cut(err.Description, ": {")
			err.Description += ": a tag or quote that opens in a branch must close in it"
		}
		return nil, err
	}
	editText(trees, func(text []byte) []byte {
		return bytes.ReplaceAll(text, []byte(hiddenAngleBracket), []byte("<"))
	})
	return compiled.Funcs(template.FuncMap{urlFilter: filterLink}), nil
}

func editText(trees map[string]*parse.Tree, edit func([]byte) []byte) {
	for _, tree := range trees {
		walk(tree.Root, true, func(node parse.Node, _ bool) {
			if text, ok := node.(*parse.TextNode); ok {
				text.Text = edit(text.Text)
			}
		})
	}
}

// unsafeLinkError holds the link, to find its variable by.
type unsafeLinkError string

func (unsafeLinkError) Error() string {
	return "is used as a link, and must not be a javascript:, vbscript:, data: or file: URL"
}

// filterLink stands in for html/template's filter, which lets only
// http, https and mailto through, and so breaks app links and cid:.
func filterLink(value any) (string, error) {
	link, ok := value.(string)
	if !ok {
		link = fmt.Sprint(value)
	}
	// A pasted space would become %20, and the link a relative one.
	trimmed := strings.TrimSpace(link)
	scheme, _, found := strings.Cut(trimmed, ":")
	scheme = strings.ToLower(strings.Map(func(r rune) rune {
		if r <= ' ' {
			return -1 // browsers skip these
		}
		return r
	}, scheme))
	for _, unsafe := range [...]string{"javascript", "vbscript", "data", "file"} {
		// The template may supply the colon, or another value the first letters.
		if scheme == unsafe || found && strings.HasSuffix(unsafe, scheme) {
			return "", unsafeLinkError(link)
		}
	}
	return trimmed, nil
}

// blankedByHTMLTemplate spots the word that html/template writes in place of a
// value which its filters for styles, attributes and srcset refuse. They give no other sign.
// TestValueThatHTMLTemplateWouldBlankOutIsAnError fails if the word changes.
func blankedByHTMLTemplate(written []byte) bool {
	const word = "ZgotmplZ"
	return bytes.Contains(written, []byte(word)) && (len(written) == len(word) || bytes.Contains(written, []byte("#"+word)))
}
