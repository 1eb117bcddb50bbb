package template

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"text/template/parse"
)

// Go's templates print null as "<no value>" and a list as "[a b]", and take a
// json.Number of 0 for true. So each use of a value is rewritten, once, to pass
// through one of these functions.
const (
	guardPrinted = "_printed"
	guardNeeded  = "_needed"
	guardTested  = "_tested"
	// This one only counts work.
	guardRanged = "_ranged"
)

type nullVariableError string

func (e nullVariableError) Error() string { return fmt.Sprintf("the variable %q is null", string(e)) }

type unprintableVariableError string

func (e unprintableVariableError) Error() string {
	return fmt.Sprintf("the variable %q must be text or a number, not a list or an object", string(e))
}

func printedValue(name string, value any) (any, error) {
	switch value := asText(value).(type) {
	case map[string]any, []any:
		return nil, unprintableVariableError(name)
	case float64:
		return json.Number(strconv.FormatFloat(value, 'f', -1, 64)), nil
	}
	return neededValue(name, value)
}

func neededValue(name string, value any) (any, error) {
	if value == nil {
		return nil, nullVariableError(name)
	}
	if number, ok := value.(json.Number); ok && hasExponent(number) {
		return plainDecimal(number), nil
	}
	return asText(value), nil
}

func (m *meter) testedValue(_ string, value any) any {
	if number, ok := value.(json.Number); ok {
		m.countValues(value)
		if f, err := number.Float64(); err == nil && f == 0 {
			return 0
		}
	}
	return asCondition(value)
}

// guardList rewrites a list of nodes. dot names the value of "." for errors.
func guardList(list *parse.ListNode, dot string) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		switch node := node.(type) {
		case *parse.ActionNode:
			if len(node.Pipe.Decl) > 0 {
				guardPipe(node.Pipe, "", dot)
			} else {
				guardPipe(node.Pipe, guardPrinted, dot)
			}
		case *parse.IfNode:
			guardBranch(&node.BranchNode, guardTested, dot, dot)
		case *parse.WithNode:
			guardBranch(&node.BranchNode, guardTested, dot, guardedName(node.Pipe, dot))
		case *parse.RangeNode:
			guardBranch(&node.BranchNode, "", dot, guardedName(node.Pipe, dot))
			// As an argument, the list is still what a failure is reported at.
			call := guardCommand(guardRanged, "", node.Pipe.Pos)
			call.Args = append(call.Args, &parse.PipeNode{NodeType: parse.NodePipe, Pos: call.Pos, Cmds: node.Pipe.Cmds})
			node.Pipe.Cmds = []*parse.CommandNode{call}
		case *parse.TemplateNode:
			if node.Pipe != nil {
				guardPipe(node.Pipe, "", dot)
			}
		}
	}
}

func guardBranch(branch *parse.BranchNode, guard, dot, innerDot string) {
	guardPipe(branch.Pipe, guard, dot)
	guardList(branch.List, innerDot)
	guardList(branch.ElseList, dot)
}

// guardPipe guards what goes into every call, and the result with guard, if there is one.
func guardPipe(pipe *parse.PipeNode, guard, dot string) {
	name := guardedName(pipe, dot)
	var commands []*parse.CommandNode
	mayBeAnything := true
	add := func(guard string) {
		if guard != "" && mayBeAnything {
			commands = append(commands, guardCommand(guard, name, pipe.Pos))
		}
	}
	for i, command := range pipe.Cmds {
		function := functionOf(command)
		if i > 0 {
			add(argumentGuard(function))
		}
		for j, argument := range command.Args {
			command.Args[j] = guardArgument(argument, argumentGuard(function), dot)
		}
		commands = append(commands, command)
		// The other functions give text, a count or a truth value, which need no guard.
		mayBeAnything = slices.Contains([]string{"", "and", "or", "index", "slice", "call"}, function)
	}
	add(guard)
	pipe.Cmds = commands
}

func argumentGuard(function string) string {
	switch function {
	case "", "eq", "ne":
		return ""
	case "and", "or", "not":
		return guardTested
	}
	return guardNeeded
}

func guardArgument(argument parse.Node, guard, dot string) parse.Node {
	switch argument := argument.(type) {
	case *parse.PipeNode:
		guardPipe(argument, guard, dot)
	case *parse.FieldNode, *parse.VariableNode, *parse.ChainNode, *parse.DotNode:
		if guard != "" {
			call := guardCommand(guard, guardedName(argument, dot), argument.Position())
			call.Args = append(call.Args, argument)
			return &parse.PipeNode{NodeType: parse.NodePipe, Pos: call.Pos, Cmds: []*parse.CommandNode{call}}
		}
	}
	return argument
}

func guardCommand(guard, name string, pos parse.Pos) *parse.CommandNode {
	return &parse.CommandNode{NodeType: parse.NodeCommand, Pos: pos, Args: []parse.Node{
		parse.NewIdentifier(guard).SetPos(pos),
		&parse.StringNode{NodeType: parse.NodeString, Pos: pos, Quoted: strconv.Quote(name), Text: name},
	}}
}

func guardedName(node parse.Node, dot string) string {
	if pipe, ok := node.(*parse.PipeNode); ok {
		node = pipe.Cmds[0]
		// index . "note" reads the variable note.
		if arguments := pipe.Cmds[0].Args; functionOf(pipe.Cmds[0]) == "index" {
			if key, ok := arguments[len(arguments)-1].(*parse.StringNode); ok {
				return key.Text
			}
		}
	}
	if node.String() == "." {
		return dot
	}
	return variableNameIn(node.String())
}
