package template

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"text/template"
	"text/template/parse"
)

var undefinedFunction = regexp.MustCompile(`function "(\w+)" not defined$`)

// parsedFile is one parsed file: its own text, and what it defines.
type parsedFile struct {
	tree    *parse.Tree
	defines map[string]*parse.Tree
}

func parseFile(path, source string) (*parsedFile, error) {
	parsed, err := template.New(path).Funcs(functions(&meter{})).Parse(source)
	if err != nil {
		// Mustache and Handlebars have no dot.
		if match := undefinedFunction.FindStringSubmatch(err.Error()); match != nil {
			err = fmt.Errorf("%w (a variable is written {{.%s}})", err, match[1])
		}
		return nil, err
	}
	file := &parsedFile{tree: parsed.Tree, defines: map[string]*parse.Tree{}}
	for _, t := range parsed.Templates() {
		guardList(t.Root, ".")
		markSteps(t.Root)
		if t != parsed {
			file.defines[t.Name()] = t.Tree
		}
	}
	return file, nil
}

// linker gathers the partials that one file reaches, and the variables that they use.
type linker struct {
	available map[string]*parse.Tree
	reached   map[string]*parse.Tree
	visited   map[call]bool
	uses      map[string]bool
	size      int
	errs      []error
}

type call struct {
	name  string
	atTop bool
}

// compilePart links a subject or body with its partials, and adds its top-level variables to uses.
func compilePart(file *parsedFile, partials map[string]*parse.Tree, isHTML bool, uses map[string]bool) (*part, error) {
	entry := file.tree.Name
	if isHTML && parse.IsEmptyTree(file.tree.Root) {
		return nil, fmt.Errorf(`%s: the file is empty, or has only {{define}} and no {{template "layout" .}}`, entry)
	}
	partials[entry] = file.tree
	maps.Copy(partials, file.defines)
	l := linker{available: partials, reached: map[string]*parse.Tree{}, visited: map[call]bool{}, uses: uses}
	l.visit(entry, true)
	if err := errors.Join(l.errs...); err != nil {
		return nil, err
	}
	return newPart(entry, l.reached, isHTML, l.size)
}

// visit follows one template. calledAtTop says that it was handed all the variables.
func (l *linker) visit(name string, calledAtTop bool) {
	if l.visited[call{name, calledAtTop}] {
		return
	}
	l.visited[call{name, calledAtTop}] = true
	tree := l.available[name]
	l.reached[name] = tree
	walk(tree.Root, calledAtTop, func(node parse.Node, atTop bool) {
		switch node := node.(type) {
		case *parse.TextNode:
			l.size += len(node.Text)
		case *parse.FieldNode:
			if atTop {
				l.uses[node.Ident[0]] = true
			}
		case *parse.VariableNode:
			if calledAtTop && node.Ident[0] == "$" && len(node.Ident) > 1 {
				l.uses[node.Ident[1]] = true
			}
		case *parse.TemplateNode:
			place, _ := tree.ErrorContext(node)
			if l.available[node.Name] == nil {
				l.errs = append(l.errs, fmt.Errorf("%s: there is no partial or {{define}} named %q", place, node.Name))
				return
			}
			argument := ""
			if node.Pipe != nil {
				argument = node.Pipe.String()
			}
			l.visit(node.Name, argument == "." && atTop || argument == "$" && calledAtTop)
		}
	})
}
