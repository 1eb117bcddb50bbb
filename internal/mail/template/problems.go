package template

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Problem is a fault in a Document.
type Problem struct {
	Language string
	Field    string // subject, html or text, if it is in one of them
	Line     int    // or 0
	Cause    string
}

// Problems are all the faults of a Document that could be found at once.
type Problems []Problem

func (all Problems) Error() string {
	var lines []string
	for _, p := range all {
		place := p.Field
		if p.Language != "" {
			place = strings.TrimSuffix("translations."+p.Language+"."+p.Field, ".")
		}
		if p.Line > 0 {
			place += ", line " + strconv.Itoa(p.Line)
		}
		lines = append(lines, strings.TrimPrefix(place+": "+p.Cause, ": "))
	}
	return strings.Join(lines, "; ")
}

var fieldOfFile = map[string]string{subjectFile: "subject", htmlFile: "html", textFile: "text"}

// html/template takes twice as long to compile for each loop that stands inside another.
const maxNesting, maxNestedLoops = 50, 5

// IsLanguage reports whether a translation may have this name.
func IsLanguage(tag string) bool {
	key, ok := localeKey(tag)
	return ok && key != "" && len(key) == len(tag)
}

// check finds what must be known before the document is compiled.
func (d Document) check() (problems Problems) {
	if d.HTML == "" && d.Text == "" {
		problems = append(problems, Problem{Field: "html", Cause: "the message is empty"})
	}
	seen := map[string]bool{}
	for i, language := range d.Languages() {
		key, _ := localeKey(language)
		if i > 0 && (!IsLanguage(language) || seen[key]) {
			return append(problems, Problem{Cause: fmt.Sprintf("translations: %.40q is given twice, or is not a language tag such as de or pt-BR", language)})
		}
		seen[key] = true
		w := d.In(language)
		for file, text := range w.files() {
			if open, tooDeep := openBlocks(*text); tooDeep {
				problems = append(problems, Problem{language, fieldOfFile[file], lineAt(*text, open[len(open)-1].at),
					fmt.Sprintf("more than %d loops, or %d blocks, stand inside each other", maxNestedLoops, maxNesting)})
			}
		}
	}
	return problems
}

type block struct {
	keyword string
	at      int
	loops   int // that it is in, itself included
}

var blockKeyword = regexp.MustCompile(`\{\{-?\s*(if|with|range|block|define|end)\b`)

// openBlocks returns the blocks that have no {{end}}, or those at the place where they are first nested too deep.
func openBlocks(text string) (open []block, tooDeep bool) {
	for _, match := range blockKeyword.FindAllStringSubmatchIndex(text, -1) {
		b := block{keyword: text[match[2]:match[3]], at: match[0]}
		if b.keyword == "end" {
			open = open[:max(len(open)-1, 0)]
			continue
		}
		if len(open) > 0 {
			b.loops = open[len(open)-1].loops
		}
		if b.keyword == "range" {
			b.loops++
		}
		if open = append(open, b); len(open) > maxNesting || b.loops > maxNestedLoops {
			return open, true
		}
	}
	return open, false
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

var (
	placedError   = regexp.MustCompile(`^(?:([\w-]+)/)?(subject\.txt|body\.html|body\.txt|template\.json)(?::(\d+))?(?::\d+)?: (.*)`)
	startedAt     = regexp.MustCompile(`started at .*:(\d+)$`)
	misplacedSign = regexp.MustCompile(`^(bad character|unclosed action|unrecognized character|unexpected .* in (command|operand)|missing value for command)`)
	bareVariable  = regexp.MustCompile(`^function "(\w+)" not defined`)
)

// problemsIn turns the lines of a compiler's error into places in the document, and into a writer's words.
func (d Document) problemsIn(name string, err error) (problems Problems) {
	for line := range strings.SplitSeq(err.Error(), "\n") {
		match := placedError.FindStringSubmatch(strings.TrimPrefix(line, name+"/"))
		if match == nil {
			problems = append(problems, Problem{Cause: line})
			continue
		}
		p := Problem{Language: match[1], Field: fieldOfFile[match[2]], Cause: match[4]}
		if started := startedAt.FindStringSubmatch(p.Cause); started != nil {
			match[3] = started[1]
		}
		p.Line, _ = strconv.Atoi(match[3])
		w := d.In(p.Language)
		text := cmp.Or(w.files()[match[2]], new(string))
		if open, _ := openBlocks(*text); len(open) > 0 && p.Cause == "unexpected EOF" {
			last := open[len(open)-1]
			p.Line, p.Cause = lineAt(*text, last.at), "this {{"+last.keyword+"}} has no {{end}}"
		} else if bare := bareVariable.FindStringSubmatch(p.Cause); bare != nil {
			p.Cause = fmt.Sprintf("%s is not known: as a variable, it is written {{{%[1]s}}}", bare[1])
		} else if misplacedSign.MatchString(p.Cause) {
			p.Cause = "what follows {{ cannot be read: a variable is written {{{first_name}}}, with three braces on each side and no spaces in its name"
		}
		problems = append(problems, p)
	}
	return slices.Compact(problems)
}
