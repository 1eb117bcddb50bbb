package plaintext

import (
	"bytes"
	"slices"

	"golang.org/x/net/html/atom"
)

// hiddenElement follows an element that readers do not see, to find its end.
type hiddenElement struct {
	tag  atom.Atom
	open map[atom.Atom]int // the element itself, and those open inside it
}

func (h *hiddenElement) active() bool { return len(h.open) > 0 }

func (h *hiddenElement) begin(tag atom.Atom) {
	if h.open == nil {
		h.open = map[atom.Atom]int{}
	}
	h.tag, h.open[tag] = tag, 1
}

// holdsStart reports whether a start tag is inside the hidden element.
func (h *hiddenElement) holdsStart(tag atom.Atom) bool {
	if !h.active() {
		return false
	}
	nested := h.open[atom.Table]+h.open[atom.Ul]+h.open[atom.Ol] > 0
	if tag == h.tag && endTagIsOptional(tag) && !nested {
		clear(h.open)
		return false
	}
	h.open[tag]++
	return true
}

// holdsEnd reports whether an end tag is the hidden element's own, or inside it.
func (h *hiddenElement) holdsEnd(tag atom.Atom) bool {
	if !h.active() {
		return false
	}
	if h.open[tag] > 0 {
		if h.open[tag]--; h.open[h.tag] == 0 {
			clear(h.open)
		}
	} else if endTagIsOptional(h.tag) || tag == atom.Td {
		clear(h.open) // its parent has ended
		return false
	}
	return true
}

func endTagIsOptional(tag atom.Atom) bool {
	return tag == atom.P || tag == atom.Li || tag == atom.Td || tag == atom.Th || tag == atom.Tr
}

func isVoidElement(tag atom.Atom) bool {
	switch tag {
	case atom.Img, atom.Br, atom.Hr, atom.Input, atom.Meta, atom.Link, atom.Col, atom.Area, atom.Base, atom.Embed, atom.Source, atom.Track, atom.Wbr:
		return true
	default:
		return false
	}
}

func isInvisibleElement(tag atom.Atom) bool {
	return tag == atom.Style || tag == atom.Script || tag == atom.Title || tag == atom.Template ||
		tag == atom.Iframe || tag == atom.Noembed || tag == atom.Noframes
}

// hiddenClasses are those that a <style> hides outright, outside any @media.
type hiddenClasses [][]byte

// maxHiddenClasses bounds the work for each tag.
const maxHiddenClasses = 16

func (c *hiddenClasses) learn(css []byte) {
	depth := 0
	for rule := range bytes.SplitSeq(css, []byte("}")) {
		depth = max(depth+bytes.Count(rule, []byte("{"))-1, 0)
		selectors, style, _ := bytes.Cut(rule, []byte("{"))
		if depth > 0 || !mentionsHiding(style) || !styleHides(style) {
			continue
		}
		if comment := bytes.LastIndex(selectors, []byte("*/")); comment >= 0 {
			selectors = selectors[comment+2:]
		}
		for selector := range bytes.SplitSeq(selectors, []byte(",")) {
			class, ok := bytes.CutPrefix(bytes.TrimSpace(selector), []byte("."))
			if ok && len(class) <= 64 && len(*c) < maxHiddenClasses {
				*c = append(*c, bytes.Clone(class))
			}
		}
	}
}

// mayHide is a quick look at a whole start tag, before its attributes are read.
func (c *hiddenClasses) mayHide(tag []byte) bool {
	return mentionsHiding(tag) || slices.ContainsFunc(*c, func(class []byte) bool { return bytes.Contains(tag, class) })
}

func mentionsHiding(text []byte) bool {
	return bytes.Contains(text, []byte("none")) || bytes.Contains(text, []byte("hidden")) ||
		bytes.Contains(text, []byte("NONE")) || bytes.Contains(text, []byte("HIDDEN"))
}

func (c *hiddenClasses) attributeHides(key, value []byte) bool {
	switch string(key) {
	case "hidden":
		return true
	case "style":
		return styleHides(value)
	case "class":
		for name := range bytes.FieldsSeq(value) {
			if slices.ContainsFunc(*c, func(class []byte) bool { return bytes.Equal(class, name) }) {
				return true
			}
		}
	}
	return false
}

// styleHides knows the two ways in which mail hides a preheader.
func styleHides(style []byte) bool {
	var flat, clipped bool
	for declaration := range bytes.SplitSeq(style, []byte(";")) {
		property, value, _ := bytes.Cut(declaration, []byte(":"))
		property = bytes.TrimSpace(property)
		value, _, _ = bytes.Cut(value, []byte("!"))
		value = bytes.TrimSpace(value)
		switch {
		case bytes.EqualFold(property, []byte("display")) && bytes.EqualFold(value, []byte("none")):
			return true
		case bytes.EqualFold(property, []byte("max-height")):
			flat = string(value) == "0" || string(value) == "0px"
		case bytes.EqualFold(property, []byte("overflow")):
			clipped = bytes.EqualFold(value, []byte("hidden"))
		}
	}
	return flat && clipped
}
