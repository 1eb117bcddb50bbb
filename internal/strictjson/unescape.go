package strictjson

import (
	"bytes"
	"strings"
	"unicode/utf16"
)

// unescape returns the text between the quotes of a string that the decoder has found valid. The library would
// check it a second time, which doubles the cost of reading an HTML body.
func unescape(escaped []byte) string {
	var text strings.Builder
	text.Grow(len(escaped))
	for {
		at := bytes.IndexByte(escaped, '\\')
		if at < 0 {
			text.Write(escaped)
			return text.String()
		}
		text.Write(escaped[:at])
		char, length := escape(escaped[at:])
		text.WriteRune(char)
		escaped = escaped[at+length:]
	}
}

// escape reads the sequence that text starts with (RFC 8259, 7).
func escape(text []byte) (char rune, length int) {
	switch text[1] {
	case 'b':
		return '\b', 2
	case 'f':
		return '\f', 2
	case 'n':
		return '\n', 2
	case 'r':
		return '\r', 2
	case 't':
		return '\t', 2
	case 'u':
		if char = codeUnit(text[2:6]); utf16.IsSurrogate(char) {
			return utf16.DecodeRune(char, codeUnit(text[8:12])), 12
		}
		return char, 6
	}
	return rune(text[1]), 2
}

func codeUnit(hex []byte) (unit rune) {
	for _, digit := range hex {
		unit = unit<<4 | rune(digit&0xF+digit>>6*9) // letters of either case have bit 6 set
	}
	return unit
}
