// Package plaintext makes the text part of a message from its HTML.
package plaintext

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// slack is how far the text may outgrow its HTML before lists are written more briefly.
const slack = 1 << 10

// FromHTML makes the text part of an HTML mail: what a reader would see, with
// each link followed by its URL. It is one pass, and builds no tree.
func FromHTML(markup string) string {
	w := walker{tokens: tokenizer{unread: markup}, size: len(markup)}
	w.out.text = make([]byte, 0, len(markup)/2+slack)
	for {
		left := len(w.tokens.unread)
		kind := w.tokens.next()
		// Growing in many steps would leave several times the text as garbage.
		if size := left - len(w.tokens.unread); len(w.out.text)+size+slack/2 > cap(w.out.text) {
			w.out.text = slices.Grow(w.out.text, left+2*slack)
		}
		switch kind {
		case html.TextToken:
			w.text()
		case html.StartTagToken, html.SelfClosingTagToken:
			w.start(w.tokens.tag, kind == html.SelfClosingTagToken)
		case html.EndTagToken:
			w.end(w.tokens.tag)
		default:
			w.endLink()
			return string(bytes.TrimRight(w.out.text, " \t\n"))
		}
	}
}

type walker struct {
	tokens  tokenizer
	out     writer
	hidden  hiddenElement
	classes hiddenClasses
	pre     int // open <pre> elements
	lists   lists
	size    int // of the markup

	link      []byte // the open link's URL
	linkStart int    // where its text begins
	linkImage bool   // whether it holds an image
}

func (w *walker) text() {
	switch {
	case w.hidden.active():
		if w.hidden.tag == atom.Style {
			w.classes.learn(w.tokens.text)
		}
	case w.pre > 0:
		w.out.write(w.tokens.decodedText())
	case skipUntil(w.tokens.text, 0, ^space) == len(w.tokens.text): // most of the text between tags
		w.out.space(1)
	default:
		w.out.words(w.tokens.decodedText())
	}
}

func (w *walker) start(tag atom.Atom, selfClosing bool) {
	if w.hidden.holdsStart(tag) {
		return
	}
	if w.classes.hides(&w.tokens) {
		if !selfClosing && !isVoidElement(tag) {
			w.hidden.begin(tag)
		}
		return
	}
	w.separate(tag)
	switch tag {
	case atom.Td, atom.Th:
		w.out.cell()
	case atom.Br:
		w.out.lineBreak()
	case atom.Img:
		w.image(w.tokens.attribute(altAttribute))
	case atom.A:
		w.endLink()
		w.link, w.linkStart, w.linkImage = append(w.link, strings.TrimSpace(w.tokens.attribute(hrefAttribute))...), len(w.out.text), false
	case atom.Pre:
		w.pre++
	case atom.Ul:
		w.lists.open(0)
	case atom.Ol:
		first, _ := strconv.Atoi(cmp.Or(w.tokens.attribute(startAttribute), "1"))
		w.lists.open(max(first, 1))
	case atom.Li:
		w.out.bullet = w.lists.nextBullet(w.out.bullet[:0], len(w.out.text) > w.size-len(w.tokens.unread)+slack)
	default:
	}
}

func (w *walker) end(tag atom.Atom) {
	if w.hidden.holdsEnd(tag) {
		return
	}
	switch tag {
	case atom.A:
		w.endLink()
	case atom.Pre:
		w.pre = max(w.pre-1, 0)
	case atom.Ul, atom.Ol:
		w.lists.close()
	case atom.Li:
		w.out.bullet = w.out.bullet[:0]
	default:
	}
	w.separate(tag)
}

// image keeps its alt apart from the words and images beside it.
func (w *walker) image(alt string) {
	if w.linkImage = true; len(alt) > 0 {
		w.out.space(1)
		w.out.words(alt)
		w.out.space(1)
	}
}

// separate asks for the gap that stands before and after an element.
func (w *walker) separate(tag atom.Atom) {
	switch tag {
	case atom.Table:
		w.out.row()
		w.out.lines(2)
	case atom.Tr:
		w.out.row()
	case atom.P, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6, atom.Blockquote, atom.Pre, atom.Hr, atom.Dl:
		w.out.lines(2)
	case atom.Ul, atom.Ol:
		if w.lists.depth > 0 {
			w.out.lines(1)
		} else {
			w.out.lines(2)
		}
	case atom.Div, atom.Li, atom.Dt, atom.Dd, atom.Center, atom.Caption, atom.Address, atom.Section, atom.Article,
		atom.Header, atom.Footer, atom.Main, atom.Nav, atom.Aside, atom.Figure, atom.Figcaption, atom.Details, atom.Summary:
		w.out.lines(1)
	default:
	}
}

// endLink adds the URL, unless it leads nowhere, there is nothing to click on, or the link's text already says it.
func (w *walker) endLink() {
	url := w.link
	w.link = w.link[:0]
	if len(url) == 0 || url[0] == '#' {
		return
	}
	label := bytes.TrimSpace(w.out.text[w.linkStart:])
	scheme, address, hasScheme := bytes.Cut(url, []byte(":"))
	switch {
	case bytes.EqualFold(scheme, []byte("javascript")), bytes.EqualFold(scheme, []byte("data")):
	case hasScheme && len(bytes.Trim(address, "/")) == 0: // as editors leave "https://"
	case len(label) == 0 && !w.linkImage:
	case len(label) == 0:
		w.out.space(1)
		w.out.words(string(url))
		w.out.space(1)
	case !bytes.HasSuffix(label, url) && !bytes.Equal(label, address):
		// The spaces keep the brackets out of the link that a mail client makes.
		w.out.text = append(append(append(w.out.text, " ( "...), url...), " )"...)
	}
}
