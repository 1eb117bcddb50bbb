package store

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strings"
	"time"
)

// micros is a time as a column holds it.
func micros(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMicro()
}

// A timeColumn scans what micros wrote. NULL is no time, too.
type timeColumn time.Time

func asTime(t *time.Time) *timeColumn { return (*timeColumn)(t) }

func (t *timeColumn) Scan(value any) error {
	n, ok := value.(int64)
	switch {
	case n != 0:
		*t = timeColumn(time.UnixMicro(n))
	case ok || value == nil:
		*t = timeColumn{}
	default:
		return fmt.Errorf("a time column holds a %T", value)
	}
	return nil
}

// storable drops what PostgreSQL refuses in text.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, ""), "\x00", "")
}

// searchable is text as it is stored for search, and searched for.
func searchable(text string) string { return storable(strings.ToLower(text)) }

// lines is the reverse of joining with line breaks.
func lines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(text, "\n")
}

// hash64 is the start of data's SHA-256, as an integer column holds it.
func hash64(data []byte) int64 {
	sum := sha256.Sum256(data)
	return int64(binary.BigEndian.Uint64(sum[:]))
}
