package strictjson

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"

	fastutf8 "github.com/segmentio/asm/utf8"
)

// unquote reads the string that data starts with (RFC 8259, 7). size includes its quotes.
func unquote(data []byte) (text string, size int, valid bool) {
	end := closingQuote(data)
	if end < 0 || !fastutf8.Valid(data[1:end]) {
		return "", 0, false
	}
	plain := make([]byte, end-1)
	n, valid := unescape(plain, data[1:end])
	return unsafe.String(unsafe.SliceData(plain), n), end + 1, valid // nothing else has plain
}

// closingQuote finds the first quote after an even number of backslashes, or returns -1.
func closingQuote(data []byte) int {
	for end := 0; ; {
		next := bytes.IndexByte(data[end+1:], '"')
		if next < 0 {
			return -1
		}
		end += 1 + next
		backslashes := 0
		for data[end-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return end
		}
	}
}

// unescape writes n bytes to plain, which is as long as escaped. HTML has an escape every few words, so copying eight
// bytes at a time is quicker than a search and a copy for each stretch.
func unescape(plain, escaped []byte) (n int, valid bool) {
	for i := 0; i < len(escaped); {
		if i+8 <= len(escaped) {
			word := binary.LittleEndian.Uint64(escaped[i:])
			binary.LittleEndian.PutUint64(plain[n:], word)
			special := specialBytes(word)
			if special == 0 {
				i, n = i+8, n+8
				continue
			}
			ordinary := bits.TrailingZeros64(special) / 8
			i, n = i+ordinary, n+ordinary
		} else if c := escaped[i]; c >= ' ' && c != '\\' {
			plain[n], i, n = c, i+1, n+1
			continue
		}
		if escaped[i] != '\\' {
			return 0, false // a control character
		}
		if c := shortEscapes[escaped[i+1]]; c != 0 {
			plain[n], i, n = c, i+2, n+1
			continue
		}
		char, size := unicodeEscape(escaped[i:])
		if char < 0 {
			return 0, false
		}
		i, n = i+size, n+utf8.EncodeRune(plain[n:], char)
	}
	return n, true
}

// specialBytes sets the top bit of a word's first byte that is a backslash or a control character, and perhaps of later ones.
func specialBytes(word uint64) uint64 {
	const ones = 0x0101010101010101
	return ((word - ' '*ones) | ((word ^ '\\'*ones) - ones)) &^ word & (0x80 * ones)
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// unicodeEscape reads \u and four digits, or a surrogate pair of those. char is negative for anything else.
func unicodeEscape(text []byte) (char rune, size int) {
	if char = codeUnit(text); !utf16.IsSurrogate(char) {
		return char, 6
	}
	if char = utf16.DecodeRune(char, codeUnit(text[6:])); char == utf8.RuneError {
		return -1, 0
	}
	return char, 12
}

func codeUnit(text []byte) rune {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	return hexDigits[text[2]]<<12 | hexDigits[text[3]]<<8 | hexDigits[text[4]]<<4 | hexDigits[text[5]]
}

// hexDigits has -1 for a byte that is no digit.
var hexDigits = func() (values [256]rune) {
	for c := range values {
		values[c] = rune(bytes.IndexByte([]byte("0123456789abcdef"), bytes.ToLower([]byte{byte(c)})[0]))
	}
	return values
}()
