package template

import (
	"bytes"
	"html/template"
	"slices"
	"strings"
	"text/template/parse"
)

// guardQuery takes the place of guardPrinted where a variable stands for whole parameters, as in "/confirm?{{.query}}".
// html/template would escape the = and & of a whole query string there, as it must in "?name={{.name}}".
const guardQuery = "_query"

// printedQuery is printedValue for such a place. Outside a link, a template.URL is text like any other.
func printedQuery(name string, value any) (any, error) {
	if text, ok := value.(string); ok && strings.Contains(text, "=") && !strings.Contains(text, "#") { // a # would cut off the link's rest
		return template.URL(text), nil
	}
	return printedValue(name, value)
}

// markQueries edits the guarded actions that have a parameter's start before them, and its end after them.
func markQueries(root *parse.ListNode) {
	closed := closedActions{}
	closed.find(root, true)
	closed.mark(root, linkPlace{})
}

// closedActions are the actions after which a parameter always ends, whichever branches are taken.
type closedActions map[*parse.ActionNode]bool

// find goes through list from its end. ends says whether a parameter ends right after list, and the result whether
// one ends right before it.
func (closed closedActions) find(list *parse.ListNode, ends bool) bool {
	if list == nil {
		return ends
	}
	for _, node := range slices.Backward(list.Nodes) {
		if text, ok := node.(*parse.TextNode); ok {
			if len(text.Text) > 0 {
				ends = bytes.ContainsAny(text.Text[:1], "&#\"'>) \t\r\n")
			}
		} else if branch := branchOf(node); branch != nil {
			first, second := closed.find(branch.List, ends), closed.find(branch.ElseList, ends)
			ends = first && second
		} else {
			if action, ok := node.(*parse.ActionNode); ok {
				closed[action] = ends
			}
			ends = false
		}
	}
	return ends
}

func (closed closedActions) mark(list *parse.ListNode, at linkPlace) linkPlace {
	if list == nil {
		return at
	}
	for _, node := range list.Nodes {
		if text, ok := node.(*parse.TextNode); ok {
			at = at.after(text.Text)
			continue
		}
		if action, ok := node.(*parse.ActionNode); ok && at.beforeParameter && closed[action] {
			if last := action.Pipe.Cmds[len(action.Pipe.Cmds)-1]; functionOf(last) == guardPrinted {
				last.Args[0] = parse.NewIdentifier(guardQuery).SetPos(last.Pos)
			}
		} else if branch := branchOf(node); branch != nil {
			first, second := closed.mark(branch.List, at), closed.mark(branch.ElseList, at)
			at.inQuery = first.inQuery || second.inQuery
		}
		at.beforeParameter = false
	}
	return at
}

// A linkPlace is what a template's own text says of the link that it may be in.
type linkPlace struct{ inQuery, beforeParameter bool }

// after returns the place at the end of text. Only a link's first ? begins parameters: a later one is part of a value.
func (at linkPlace) after(text []byte) linkPlace {
	if len(text) == 0 {
		return at
	}
	if start := max(bytes.LastIndexAny(text, `"<>`), bytes.LastIndex(text, []byte("='"))); start >= 0 {
		at, text = linkPlace{}, text[start:]
	}
	_, query, found := bytes.Cut(text, []byte("?"))
	beginsQuery := found && len(query) == 0 && !at.inQuery
	return linkPlace{at.inQuery || found, beginsQuery || bytes.HasSuffix(text, []byte("&")) || bytes.HasSuffix(text, []byte("&amp;"))}
}
