package template

import "text/template/parse"

// walk visits every node. atTop says whether "." there is still the whole set of variables.
func walk(node parse.Node, atTop bool, visit func(node parse.Node, atTop bool)) {
	visit(node, atTop)
	switch node := node.(type) {
	case *parse.ListNode:
		for _, child := range node.Nodes {
			walk(child, atTop, visit)
		}
	case *parse.PipeNode:
		for _, command := range node.Cmds {
			for _, argument := range command.Args {
				walk(argument, atTop, visit)
			}
		}
	case *parse.ActionNode:
		walk(node.Pipe, atTop, visit)
	case *parse.ChainNode:
		walk(node.Node, atTop, visit)
	case *parse.TemplateNode:
		if node.Pipe != nil {
			walk(node.Pipe, atTop, visit)
		}
	case *parse.IfNode, *parse.WithNode, *parse.RangeNode:
		branch := branchOf(node)
		walk(branch.Pipe, atTop, visit)
		walk(branch.List, atTop && node.Type() == parse.NodeIf, visit)
		if branch.ElseList != nil {
			walk(branch.ElseList, atTop, visit)
		}
	}
}

func branchOf(node parse.Node) *parse.BranchNode {
	switch node := node.(type) {
	case *parse.IfNode:
		return &node.BranchNode
	case *parse.WithNode:
		return &node.BranchNode
	case *parse.RangeNode:
		return &node.BranchNode
	}
	return nil
}

func functionOf(command *parse.CommandNode) string {
	if identifier, ok := command.Args[0].(*parse.IdentifierNode); ok {
		return identifier.Ident
	}
	return ""
}
