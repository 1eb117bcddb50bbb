package template

import (
	"encoding/json"
	"errors"
	"fmt"
	"text/template/parse"
)

// Work is counted and not timed, so that a message gets the same verdict when it is accepted, shown and sent.
const maxSteps, bytesPerStep = 1_000_000, 128

var errTooMuchWork = errors.New("it takes more than 1,000,000 steps: look for a loop inside a loop, or send shorter lists")

// A meter counts the work of one message's parts, in bytes.
type meter struct{ used int }

func (m *meter) addSteps(n int) { m.used += n * bytesPerStep }

func (m *meter) exhausted() bool { return m.used > maxSteps*bytesPerStep }

// countValues counts the length of text and numbers, on which a function's time depends.
func (m *meter) countValues(values ...any) {
	for _, value := range values {
		switch value := value.(type) {
		case string:
			m.used += len(value)
		case json.Number:
			m.used += len(value)
		}
	}
}

// ranged counts the sorting that precedes a loop over an object, however soon that loop breaks.
func (m *meter) ranged(_ string, value any) any {
	object, _ := value.(map[string]any)
	for name := range object {
		m.used += bytesPerStep + len(name)
	}
	return value
}

// countingOutput counts what a function writes, which may be far more than it was given: a list is one value.
func (m *meter) countingOutput(function func(...any) string) func(...any) string {
	return func(values ...any) string {
		if m.exhausted() {
			return ""
		}
		text := function(values...)
		m.used += len(text)
		return text
	}
}

func (m *meter) changingCase(recase func(string) string) func(any) string {
	counted := m.countingOutput(func(values ...any) string { return recase(fmt.Sprint(values...)) })
	return func(value any) string { return counted(value) }
}

// markSteps puts an empty text before each action, and at the start of each loop's body. Go's templates cannot be
// interrupted, but they write even an empty text, and stop when a write fails.
func markSteps(root *parse.ListNode) {
	step := func(at parse.Node) parse.Node { return &parse.TextNode{NodeType: parse.NodeText, Pos: at.Position()} }
	walk(root, true, func(node parse.Node, _ bool) {
		switch node := node.(type) {
		case *parse.RangeNode:
			node.List.Nodes = append([]parse.Node{step(node)}, node.List.Nodes...)
		case *parse.ListNode:
			var marked []parse.Node
			for _, child := range node.Nodes {
				if child.Type() != parse.NodeText {
					marked = append(marked, step(child))
				}
				marked = append(marked, child)
			}
			node.Nodes = marked
		}
	})
}
