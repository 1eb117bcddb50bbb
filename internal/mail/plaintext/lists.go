package plaintext

import "strconv"

// lists are the open <ul> and <ol> elements.
type lists struct {
	depth int
	next  [16]int // the next number at each depth, or 0 for bullets, which all deeper lists have too
}

func (l *lists) open(first int) {
	if l.depth++; l.depth < len(l.next) {
		l.next[l.depth] = first
	}
}

func (l *lists) close() { l.depth = max(l.depth-1, 0) }

// nextBullet appends what begins an item. A brief one is shorter than the <li> that asked for it.
func (l *lists) nextBullet(bullet []byte, brief bool) []byte {
	const indents = "        " // deeper lists are not indented further
	number := 0
	if l.depth < len(l.next) && l.next[l.depth] > 0 {
		number = l.next[l.depth]
		l.next[l.depth]++
	}
	if !brief {
		bullet = append(bullet, indents[:min(2*max(l.depth-1, 0), len(indents))]...)
	}
	if brief || number == 0 {
		return append(bullet, "- "...)
	}
	return append(strconv.AppendInt(bullet, int64(number), 10), ". "...)
}
