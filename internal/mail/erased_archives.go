package mail

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"io"
	"iter"
)

// These keep a small attachment from asking for much work.
const (
	maxUnpacked  = 64 << 20
	freeUnpacked = 1 << 20 // whatever the file's size
	maxExpansion = 50      // times the file's size, beyond that
	maxPacking   = 3       // levels of compression
	// leastUnpacked is charged even for an empty part, since opening it takes time.
	leastUnpacked = 8 << 10
)

// unpacked yields a file, and then what is compressed in it, as far as that can be read within the limits.
func unpacked(file []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		left := min(freeUnpacked+maxExpansion*len(file), maxUnpacked)
		var visit func(file []byte, depth int) bool
		visit = func(file []byte, depth int) bool {
			if more := yield(file); !more || depth == maxPacking {
				return more
			}
			for part, err := range compressedParts(file) {
				var content []byte
				if err == nil {
					content, _ = io.ReadAll(io.LimitReader(part, int64(left))) // what came before any damage counts
				}
				if left -= max(len(content), leastUnpacked); !visit(content, depth+1) || left <= 0 {
					return false
				}
			}
			return true
		}
		visit(file, 0)
	}
}

// compressedParts opens the parts of a gzip file, a PDF, or a ZIP file such as a workbook or a Word document.
func compressedParts(file []byte) iter.Seq2[io.Reader, error] {
	return func(yield func(io.Reader, error) bool) {
		switch {
		case bytes.HasPrefix(file, []byte("\x1f\x8b")):
			yield(gzip.NewReader(bytes.NewReader(file)))
		case bytes.HasPrefix(file, []byte("PK\x03\x04")):
			archive, _ := zip.NewReader(bytes.NewReader(file), int64(len(file)))
			for i := 0; archive != nil && i < len(archive.File); i++ {
				if !yield(archive.File[i].Open()) {
					return
				}
			}
		case bytes.HasPrefix(file, []byte("%PDF-")):
			for object := range bytes.SplitSeq(file, []byte("endstream")) {
				_, stream, _ := bytes.Cut(object, []byte("stream"))
				if !yield(zlib.NewReader(bytes.NewReader(bytes.TrimLeft(stream, "\r\n")))) {
					return
				}
			}
		}
	}
}
