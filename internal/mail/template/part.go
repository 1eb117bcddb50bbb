package template

import (
	"io"
	"runtime"
	"text/template"
	"text/template/parse"
)

// part is a subject or a body, ready to run.
type part struct {
	entry  string
	trees  map[string]*parse.Tree
	isHTML bool
	size   int // of its fixed text, to size the buffer by
	idle   chan *runner
	plain  plainPart // nil unless it is plain
}

// A runner serves one message at a time, since a template's functions cannot tell which run calls them.
type runner struct {
	execute func(w io.Writer, data any) error
	root    *parse.ListNode
	meter   meter
}

func newPart(entry string, trees map[string]*parse.Tree, isHTML bool, size int) (*part, error) {
	p := &part{entry: entry, trees: trees, isHTML: isHTML, size: size, idle: make(chan *runner, 2*runtime.GOMAXPROCS(0))}
	first, err := p.newRunner()
	if err != nil {
		return nil, err
	}
	p.plain = newPlainPart(first.root)
	p.idle <- first
	return p, nil
}

func (p *part) newRunner() (*runner, error) {
	r := &runner{}
	if p.isHTML {
		compiled, err := compileHTML(p.entry, p.trees, &r.meter)
		if err != nil {
			return nil, err
		}
		r.execute, r.root = compiled.Execute, compiled.Tree.Root
		return r, nil
	}
	compiled := template.New(p.entry).Option("missingkey=error").Funcs(functions(&r.meter))
	for name, tree := range p.trees {
		if _, err := compiled.AddParseTree(name, tree); err != nil {
			return nil, err
		}
	}
	r.execute, r.root = compiled.Execute, p.trees[p.entry].Root
	return r, nil
}

// render runs the part; an absent part gives nothing.
func (p *part) render(out *output, v Variables, keep bool) (string, error) {
	if p == nil {
		return "", nil
	}
	out.kept.Reset()
	out.keep, out.isHTML, out.meter = keep, p.isHTML, &out.worked
	if keep {
		out.kept.Grow(p.size + p.size/8 + 64)
	}
	filled, err := p.plain.fill(out, v)
	if !filled {
		err = p.execute(out, v)
	}
	if out.worked.exhausted() {
		err = errTooMuchWork
	}
	return out.kept.String(), err
}

// execute runs the part in Go's template engine.
func (p *part) execute(out *output, v Variables) (err error) {
	var r *runner
	select {
	case r = <-p.idle:
	default:
		if r, err = p.newRunner(); err != nil {
			return err
		}
	}
	r.meter, out.meter = out.worked, &r.meter
	// As a bare map, it has no methods for a template to call in place of a variable.
	err = r.execute(out, map[string]any(v))
	out.worked = r.meter
	select {
	case p.idle <- r:
	default:
	}
	return err
}
