package template

import (
	"regexp"
	"slices"
	"strings"
	"text/template/parse"
)

var numberVerb = regexp.MustCompile(`%[^a-zA-Z%]*[deEfFgG]`)

// Numbers lists the variables that the template takes for numbers: amounts of money, and what it compares with a
// number or formats as one.
func (t *Template) Numbers() (names []string) {
	var handedOn []string // to a $variable or a partial, where they lose their names
	visit := func(node parse.Node, _ bool) {
		switch node := node.(type) {
		case *parse.TemplateNode:
			if node.Pipe != nil {
				handedOn = append(handedOn, guardedName(node.Pipe, ""))
			}
		case *parse.PipeNode:
			if len(node.Decl) > 0 {
				handedOn = append(handedOn, guardedName(node, ""))
			}
			for i, command := range node.Cmds {
				for _, operand := range numberOperands(command, node.Cmds[:i]) {
					names = append(names, neededIn(operand)...)
				}
			}
		}
	}
	for _, p := range []*part{t.subject, t.html, t.text} {
		if p != nil {
			for _, tree := range p.trees {
				walk(tree.Root, true, visit)
			}
		}
	}
	if slices.ContainsFunc(names, func(name string) bool { return name == "." || strings.HasPrefix(name, "$") }) {
		names = append(names, handedOn...)
	}
	return names
}

func numberOperands(command *parse.CommandNode, piped []*parse.CommandNode) []parse.Node {
	operands := append(slices.Clone(command.Args[1:]), &parse.PipeNode{Cmds: piped})
	switch functionOf(command) {
	case "money":
		return operands[:1]
	case "lt", "le", "gt", "ge":
		if !slices.ContainsFunc(command.Args, func(n parse.Node) bool { return n.Type() == parse.NodeString }) {
			return operands
		}
	case "printf":
		if format, ok := operands[0].(*parse.StringNode); ok && numberVerb.MatchString(format.Text) {
			return operands
		}
	}
	return nil
}

// neededIn reads the names off the guards in an operand.
func neededIn(operand parse.Node) (names []string) {
	walk(operand, true, func(node parse.Node, _ bool) {
		if pipe, ok := node.(*parse.PipeNode); ok {
			for _, command := range pipe.Cmds {
				if functionOf(command) == guardNeeded && len(command.Args) > 1 {
					if name, ok := command.Args[1].(*parse.StringNode); ok {
						names = append(names, name.Text)
					}
				}
			}
		}
	})
	return names
}
