package template

import (
	"bytes"
	"html/template"
	"regexp"
	"strings"
	"text/template/parse"
)

// guardQuery takes the place of guardPrinted where a link's query may begin or go on, as in "/confirm?{{.query}}".
// html/template would escape the = and & of a whole query string there, as it must in "?name={{.name}}".
const guardQuery = "_query"

var beforeParameter = regexp.MustCompile(`(\?|&|&amp;)$`)

// printedQuery is printedVariable for such a place. Outside a link, a template.URL is text like any other.
func printedQuery(name string, value any) (any, error) {
	if text, ok := value.(string); ok && strings.Contains(text, "=") {
		return template.URL(text), nil
	}
	return printedVariable(name, value)
}

// markQueries edits guarded nodes. before is the text that stands just before them.
func markQueries(list *parse.ListNode, before []byte) {
	if list == nil {
		return
	}
	for i, node := range list.Nodes {
		var branch *parse.BranchNode
		switch node := node.(type) {
		case *parse.TextNode:
			if len(node.Text) > 0 {
				before = node.Text[max(len(node.Text)-len("&amp;"), 0):]
			}
			continue
		case *parse.ActionNode:
			last := node.Pipe.Cmds[len(node.Pipe.Cmds)-1]
			if functionOf(last) == guardPrinted && beforeParameter.Match(before) && !beginsWithEquals(list.Nodes[i+1:]) {
				last.Args[0] = parse.NewIdentifier(guardQuery).SetPos(last.Pos)
			}
		case *parse.IfNode:
			branch = &node.BranchNode
		case *parse.WithNode:
			branch = &node.BranchNode
		case *parse.RangeNode:
			branch = &node.BranchNode
		}
		if branch != nil {
			markQueries(branch.List, before)
			markQueries(branch.ElseList, before)
		}
		before = nil
	}
}

// beginsWithEquals tells that what stands before the nodes is a parameter's name.
func beginsWithEquals(nodes []parse.Node) bool {
	if len(nodes) == 0 {
		return false
	}
	text, ok := nodes[0].(*parse.TextNode)
	return ok && bytes.HasPrefix(text.Text, []byte("="))
}
