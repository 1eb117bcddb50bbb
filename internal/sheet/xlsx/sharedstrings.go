package xlsx

import (
	"bytes"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"mailq/internal/budget"
	"mailq/internal/input"
)

const maxSharedStrings, sharedInMemory = 5_000_000, 8 << 20

// sharedStrings are the texts that cells refer to by number. All but the last few megabytes are in a file.
type sharedStrings struct {
	ends    []uint32 // where each text ends
	file    *budget.TempFile
	spilled int // the bytes in the file
	recent  []byte
}

func (s *sharedStrings) read(x *xmlReader) error {
	var text []byte
	x.children("si", func() {
		if len(s.ends) == maxSharedStrings {
			x.fail(input.TooLargef("file: the workbook has more than 5,000,000 different texts: save the sheet as CSV UTF-8"))
		}
		text = appendRichText(x, text[:0])
		s.recent = append(s.recent, text...)
		s.ends = append(s.ends, uint32(s.spilled+len(s.recent)))
		if len(s.recent) > sharedInMemory {
			x.fail(s.spill())
		}
	})
	return x.finish()
}

func (s *sharedStrings) spill() (err error) {
	if s.file == nil {
		if s.file, err = budget.NewTempFile(); err != nil {
			return err
		}
	}
	_, err = s.file.Write(s.recent)
	s.spilled, s.recent = s.spilled+len(s.recent), s.recent[:0]
	return err
}

// find returns where the text is that a cell's value refers to.
func (s *sharedStrings) find(value []byte) (start, end int, found bool) {
	i, ok := parseIndex(trimSpace(value))
	if !ok || i >= len(s.ends) {
		return 0, 0, false
	}
	if i > 0 {
		start = int(s.ends[i-1])
	}
	return start, int(s.ends[i]), true
}

func (s *sharedStrings) text(start, end int) (string, error) {
	if start >= s.spilled {
		return string(s.recent[start-s.spilled : end-s.spilled]), nil
	}
	text := make([]byte, end-start)
	_, err := s.file.ReadAt(text, int64(start))
	return string(text), err
}

// appendRichText joins the runs of a text, without their phonetic hints. text must be empty.
func appendRichText(x *xmlReader, text []byte) []byte {
	for depth := x.depth(); x.child(depth); {
		if x.is("t") {
			text = x.appendText(text)
		} else if x.is("r") {
			x.children("t", func() { text = x.appendText(text) })
		}
	}
	return unescapeText(text, x.allowance)
}

// unescapeText replaces, in place, each _x000D_ by which Excel writes a character that XML cannot hold.
func unescapeText(text []byte, left *allowance) []byte {
	if bytes.IndexByte(text, '_') < 0 {
		return text
	}
	left.work -= workOfScanning*int64(len(text)) + workOfEscape*int64(bytes.Count(text, []byte("_")))
	const size = len("_x000D_")
	plain := text[:0]
	for len(text) > 0 {
		if len(text) >= size && text[0] == '_' && text[1] == 'x' && text[size-1] == '_' {
			if code, err := strconv.ParseUint(string(text[2:size-1]), 16, 16); err == nil {
				text = text[size:]
				if !utf16.IsSurrogate(rune(code)) {
					plain = utf8.AppendRune(plain, rune(code))
				}
				continue
			}
		}
		plain, text = append(plain, text[0]), text[1:]
	}
	return plain
}
