package template

import (
	"encoding/json"
	"strings"
	"text/template/parse"
)

// A plainPart is a part that has only fixed text and top-level variables. It is filled in without Go's template engine,
// which calls each guard and escaper by reflection. Whatever is unusual about a value is still left to the engine.
type plainPart []plainNode

// A plainNode is fixed text, or a variable.
type plainNode struct {
	text     []byte
	variable string
	escapers []plainEscaper
}

// A plainEscaper does what one of html/template's does, or reports false if that is not simple.
type plainEscaper func(value string) (escaped string, ok bool)

// plainEscapers are by the names that html/template gives its own. A part that needs another is not plain.
var plainEscapers = map[string]plainEscaper{
	"_html_template_htmlescaper":   escapeHTML,
	"_html_template_attrescaper":   escapeHTML,
	"_html_template_rcdataescaper": escapeHTML,
	"_html_template_urlnormalizer": unchangedIfOnly("-._~!#$&*+,/:;=?@[]"),
	"_html_template_urlescaper":    unchangedIfOnly("-._~"),
	urlFilter: func(link string) (string, bool) {
		link, err := filterLink(link)
		return link, err == nil
	},
}

var htmlEscapes = strings.NewReplacer("\x00", "\uFFFD", `"`, "&#34;", "&", "&amp;", "'", "&#39;", "+", "&#43;", "<", "&lt;", ">", "&gt;")

func escapeHTML(text string) (string, bool) { return htmlEscapes.Replace(text), true }

// unchangedIfOnly passes a value of letters, digits and some signs.
func unchangedIfOnly(signs string) plainEscaper {
	var allowed [256]bool
	for _, char := range []byte(signs + "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ") {
		allowed[char] = true
	}
	return func(value string) (string, bool) {
		for i := range len(value) {
			if !allowed[value[i]] {
				return "", false
			}
		}
		return value, true
	}
}

// newPlainPart reads a tree that has been guarded and, if it is HTML, escaped. It returns nil unless the tree is plain.
func newPlainPart(root *parse.ListNode) (plain plainPart) {
	for _, node := range root.Nodes {
		switch node := node.(type) {
		case *parse.TextNode:
			plain = append(plain, plainNode{text: node.Text})
		case *parse.ActionNode:
			variable, ok := newPlainVariable(node.Pipe)
			if !ok {
				return nil
			}
			plain = append(plain, variable)
		default:
			return nil
		}
	}
	return plain
}

func newPlainVariable(pipe *parse.PipeNode) (node plainNode, ok bool) {
	if len(pipe.Decl) > 0 || len(pipe.Cmds) < 2 || len(pipe.Cmds[0].Args) != 1 || functionOf(pipe.Cmds[1]) != guardPrinted {
		return node, false
	}
	var path []string
	switch operand := pipe.Cmds[0].Args[0].(type) {
	case *parse.FieldNode:
		path = operand.Ident
	case *parse.VariableNode: // it is $, since a plain part declares no other
		path = operand.Ident[1:]
	}
	if len(path) != 1 || len(pipe.Cmds[1].Args) != 2 {
		return node, false
	}
	node.variable = path[0]
	for _, command := range pipe.Cmds[2:] {
		escaper := plainEscapers[functionOf(command)]
		if escaper == nil {
			return node, false
		}
		node.escapers = append(node.escapers, escaper)
	}
	return node, true
}

// fill writes what the engine would, and counts the same work. It reports false, having done neither, if the engine
// must see a value.
func (plain plainPart) fill(out *output, v Variables) (filled bool, err error) {
	if plain == nil {
		return false, nil
	}
	type value struct{ given, escaped string }
	values := make([]value, 0, 16)
	for _, node := range plain {
		if node.variable == "" {
			continue
		}
		given, ok := plainText(v[node.variable])
		escaped := given
		for i := 0; ok && i < len(node.escapers); i++ {
			escaped, ok = node.escapers[i](escaped)
		}
		if !ok {
			return false, nil
		}
		values = append(values, value{given, escaped})
	}
	for _, node := range plain {
		text := node.text
		if node.variable != "" {
			out.meter.used += len(values[0].given)
			text, values = append(out.scratch[:0], values[0].escaped...), values[1:]
		}
		if _, err := out.Write(text); err != nil {
			return true, err
		}
	}
	return true, nil
}

// maxPlainValue keeps a part that repeats a long value from escaping all the copies before their size is checked.
const maxPlainValue = 2 << 10

func plainText(value any) (text string, ok bool) {
	switch value := value.(type) {
	case string:
		text, ok = value, true
	case json.Number:
		text, ok = string(value), !hasExponent(value)
	}
	return text, ok && len(text) <= maxPlainValue
}
