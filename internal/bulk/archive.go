package bulk

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"mailq/internal/input"

	"golang.org/x/net/html/charset"
)

const (
	maxUnpacked = 1 << 30
	// excelize unpacks sheets and strings above spillSize to files, and holds every other part in memory.
	spillSize, maxInMemory = 1 << 20, 32 << 20
	// It also holds the place of each shared string.
	maxSharedStrings = 5_000_000
)

func isStrings(part *zip.File) bool { return strings.EqualFold(part.Name, "xl/sharedStrings.xml") }

func isSheet(part *zip.File) bool {
	matches, _ := path.Match("xl/worksheets/sheet*.xml", strings.ToLower(part.Name))
	return matches
}

// checkArchive bounds what excelize will unpack and hold, and reads every part to its end: excelize would take a
// damaged sheet for a short one.
func checkArchive(file io.ReaderAt, size int64) error {
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return damagedWorkbook()
	}
	var unpacked, inMemory uint64
	for _, part := range archive.File {
		size := part.UncompressedSize64
		if size <= spillSize || !isStrings(part) && !isSheet(part) {
			inMemory += size
		}
		if unpacked += size; max(size, unpacked) > maxUnpacked || inMemory > maxInMemory {
			return input.TooLargef("file: the workbook unpacks to more than 1 GB, or to more than 32 MB apart from its cells: save the sheet as CSV UTF-8")
		}
	}
	if i := slices.IndexFunc(archive.File, isStrings); i > 0 { // first, since the sheets refer to them
		archive.File[0], archive.File[i] = archive.File[i], archive.File[0]
	}
	var s scale
	for _, part := range archive.File {
		switch err := s.check(part); {
		case errors.Is(err, errRowTooLong):
			return input.TooLargef("file: a row in %.60q is longer than 1 MB", part.Name)
		case errors.Is(err, errTooManyStrings):
			return input.TooLargef("file: the workbook has more than 5,000,000 different texts: save the sheet as CSV UTF-8")
		case err != nil:
			return damagedWorkbook()
		}
	}
	return nil
}

var errTooManyStrings = errors.New("too many shared strings")

// A scale weighs each row before excelize, which has no limit of its own, builds it in memory.
type scale struct {
	shared []int32 // the size of each shared string
}

func (s *scale) check(part *zip.File) error {
	content, err := part.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	if !isStrings(part) && !isSheet(part) {
		_, err := io.Copy(io.Discard, content)
		return err
	}
	source := &recorder{source: content}
	decoder := xml.NewDecoder(source)
	decoder.CharsetReader = charset.NewReaderLabel
	for {
		source.unread.Reset()
		token, err := decoder.Token()
		if isEnd(err) {
			return nil
		}
		if start, ok := token.(xml.StartElement); ok && (start.Name.Local == "row" || start.Name.Local == "si") {
			var size int
			if size, err = s.weigh(decoder); err == nil && start.Name.Local == "si" {
				s.shared = append(s.shared, int32(size))
			}
		}
		if err != nil {
			return err
		}
		if len(s.shared) > maxSharedStrings {
			return errTooManyStrings
		}
	}
}

// weigh reads to the end of the element that has just begun, and returns the size of its text.
func (s *scale) weigh(decoder *xml.Decoder) (size int, err error) {
	refers := false
	for depth := 1; depth > 0; {
		token, err := decoder.Token()
		if err != nil {
			return 0, err
		}
		switch token := token.(type) {
		case xml.StartElement:
			if depth++; token.Name.Local == "c" {
				refers = slices.Contains(token.Attr, xml.Attr{Name: xml.Name{Local: "t"}, Value: "s"})
			}
		case xml.EndElement:
			depth--
		case xml.CharData:
			if size += s.sizeOf(token, refers); size > maxRowBytes {
				return 0, errRowTooLong
			}
		}
	}
	return size, nil
}

func (s *scale) sizeOf(text []byte, refers bool) int {
	if refers {
		if i, err := strconv.Atoi(string(bytes.TrimSpace(text))); err == nil && i >= 0 && i < len(s.shared) {
			return int(s.shared[i])
		}
	}
	return len(text)
}
