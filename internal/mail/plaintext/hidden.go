package plaintext

import (
	"slices"
	"strings"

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
type hiddenClasses []string

// maxHiddenClasses bounds the work for each tag.
const maxHiddenClasses = 16

func (c *hiddenClasses) learn(css string) {
	depth := 0
	for rule := range strings.SplitSeq(css, "}") {
		depth = max(depth+strings.Count(rule, "{")-1, 0)
		selectors, style, _ := strings.Cut(rule, "{")
		if depth > 0 || !styleHides(style) {
			continue
		}
		if comment := strings.LastIndex(selectors, "*/"); comment >= 0 {
			selectors = selectors[comment+2:]
		}
		for selector := range strings.SplitSeq(selectors, ",") {
			class, ok := strings.CutPrefix(strings.TrimSpace(selector), ".")
			if ok && len(class) <= 64 && len(*c) < maxHiddenClasses {
				*c = append(*c, class)
			}
		}
	}
}

// hides reports whether the element that begins with the current tag is not shown.
func (c *hiddenClasses) hides(t *tokenizer) bool {
	if isInvisibleElement(t.tag) || t.given[hiddenAttribute] || t.given[styleAttribute] && styleHides(t.attribute(styleAttribute)) {
		return true
	}
	if len(*c) > 0 {
		for name := range strings.FieldsSeq(t.attribute(classAttribute)) {
			if slices.Contains(*c, name) {
				return true
			}
		}
	}
	return false
}

// styleHides knows the two ways in which mail hides a preheader.
func styleHides(style string) bool {
	// Most styles have neither "none" nor "hidden", and need no parsing.
	if !strings.Contains(style, "one") && !strings.Contains(style, "dden") && !strings.Contains(style, "N") {
		return false
	}
	var flat, clipped bool
	for declaration := range strings.SplitSeq(style, ";") {
		property, value, _ := strings.Cut(declaration, ":")
		value, _, _ = strings.Cut(value, "!")
		switch property, value = strings.TrimSpace(property), strings.TrimSpace(value); {
		case strings.EqualFold(property, "display") && strings.EqualFold(value, "none"):
			return true
		case strings.EqualFold(property, "max-height"):
			flat = value == "0" || value == "0px"
		case strings.EqualFold(property, "overflow"):
			clipped = strings.EqualFold(value, "hidden")
		}
	}
	return flat && clipped
}
