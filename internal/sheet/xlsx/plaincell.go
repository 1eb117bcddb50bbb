package xlsx

import "bytes"

// plainCells reads cells that are spelt as spreadsheets spell nearly all of them, several times faster than tag by
// tag. Any other spelling is left to readCell.
type plainCells struct {
	start, formula, formulaEnd, value, valueEnd, text, textEnd string
}

// plainCellsIn takes the prefix of a sheet's elements, such as "x:".
func plainCellsIn(prefix string) plainCells {
	open, end := "<"+prefix, "</"+prefix
	return plainCells{
		start: open + "c", formula: open + "f>", formulaEnd: end + "f>", value: open + "v>", valueEnd: end + "v>" + end + "c>",
		text: open + "is>" + open + "t>", textEnd: end + "t>" + end + "is>" + end + "c>",
	}
}

// read returns the cell at the start of xml and its value. Its size is 0 unless it is plain and whole.
func (p *plainCells) read(xml []byte, column int) (c cell, value []byte, size int) {
	c.column = column
	rest, ok := cutPrefix(xml, p.start)
	for range 3 {
		if !ok || len(rest) < 4 || rest[0] != ' ' || rest[2] != '=' || rest[3] != '"' {
			break
		}
		end := 4
		for end < len(rest) && rest[end] != '"' {
			end++
		}
		if ok = end < len(rest) && rest[1] >= 'r' && rest[1] <= 't' && c.set(rest[1], rest[4:end]); ok {
			rest = rest[end+1:]
		}
	}
	if rest, empty := cutPrefix(rest, "/>"); ok && empty {
		return c, nil, len(xml) - len(rest)
	}
	if !ok || len(rest) == 0 || rest[0] != '>' {
		return c, nil, 0
	}
	rest = rest[1:]
	if formula, found := cutPrefix(rest, p.formula); found {
		if rest, ok = cutPrefix(formula[max(bytes.IndexByte(formula, '<'), 0):], p.formulaEnd); !ok {
			return c, nil, 0
		}
	}
	start, end := p.value, p.valueEnd
	if c.kind == inlineCell {
		start, end = p.text, p.textEnd
	}
	if rest, ok = cutPrefix(rest, start); ok {
		value = rest[:plainLength(rest)]
		rest, ok = cutPrefix(rest[len(value):], end)
	}
	if !ok {
		return c, nil, 0
	}
	return c, value, len(xml) - len(rest)
}

// cutPrefix is quicker than the library's for a few bytes.
func cutPrefix(text []byte, prefix string) ([]byte, bool) {
	if len(text) < len(prefix) {
		return text, false
	}
	for i := range len(prefix) {
		if text[i] != prefix[i] {
			return text, false
		}
	}
	return text[len(prefix):], true
}
