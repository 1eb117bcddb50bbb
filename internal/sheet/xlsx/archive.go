package xlsx

import (
	"archive/zip"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/flate"

	"mailq/internal/input"
)

// An archive is a workbook's parts, by their names in lower case.
type archive map[string]*packedPart

type packedPart struct {
	*zip.File
	in *zip.Reader
}

func openArchive(file io.ReaderAt, size int64, most limits) (archive, error) {
	bounded := &directoryReader{ReaderAt: file, left: maxDirectory}
	zipped, err := zip.NewReader(bounded, size)
	if bounded.left < 0 {
		return nil, input.TooLargef("file: the workbook has too many parts: save the sheet as CSV UTF-8")
	} else if err != nil {
		return nil, errDamaged()
	}
	bounded.listed = true
	parts, left := archive{}, uint64(most.unpacked(size))
	for _, part := range zipped.File {
		// archive/zip holds a part to the size that it states.
		if part.UncompressedSize64 > min(left, uint64(most.unpacked(int64(min(part.CompressedSize64, maxUnpacked))))) {
			return nil, errTooMuch()
		}
		parts[partKey(part.Name)], left = &packedPart{part, zipped}, left-part.UncompressedSize64
	}
	return parts, nil
}

type directoryReader struct {
	io.ReaderAt
	left   int
	listed bool
}

func (d *directoryReader) ReadAt(into []byte, offset int64) (int, error) {
	if !d.listed {
		if d.left -= len(into); d.left < 0 {
			return 0, zip.ErrFormat
		}
	}
	return d.ReaderAt.ReadAt(into, offset)
}

func partKey(name string) string {
	return path.Join("/", strings.ToLower(strings.ReplaceAll(name, `\`, "/")))
}

// inflate is quicker than the standard library's, and counts the work of each block.
func (a *allowance) inflate(packed io.Reader) io.ReadCloser {
	return flate.NewReaderOpts(whileAllowed{packed, a}, flate.WithEobCallback(func(flate.InflateCheckpoint) { a.work -= workOfBlock }))
}

// whileAllowed stops the inflater, which does not return for as long as it finds only empty blocks.
type whileAllowed struct {
	packed io.Reader
	left   *allowance
}

func (w whileAllowed) Read(into []byte) (int, error) {
	if w.left.work < 0 {
		return 0, errTooComplex()
	}
	return w.packed.Read(into)
}

func workOfUnpacking(part *packedPart) int64 {
	return workOfPackedByte*int64(min(part.CompressedSize64, maxUnpacked)) + workOfByte*int64(part.UncompressedSize64)
}

// open is the only way to a part's bytes. The reader stands at the root element.
func (a archive) open(name string, left *allowance) (*xmlReader, error) {
	part := a[partKey(name)]
	if part == nil {
		return nil, errDamaged()
	}
	if left.bytes -= max(int64(part.UncompressedSize64), leastPart); left.bytes < 0 {
		return nil, errTooMuch()
	}
	left.work -= workOfPart + workOfUnpacking(part)
	part.in.RegisterDecompressor(zip.Deflate, left.inflate)
	content, err := part.Open()
	if err != nil {
		return nil, errDamaged()
	}
	x := newXMLReader(content, left)
	x.child(0)
	return x, x.err
}

// describe visits the root's children in a part that says how to read the cells. A missing part has none.
func (a archive) describe(name string, whole *allowance, visit func(*xmlReader)) error {
	if a[partKey(name)] == nil {
		return nil
	}
	left := allowance{bytes: maxDescriptionBytes, tags: maxDescriptionTags, work: whole.work}
	defer func() { whole.work = left.work }()
	x, err := a.open(name, &left)
	if err == nil {
		for x.child(1) {
			visit(x)
		}
		err = x.finish()
	}
	if left.bytes < 0 || left.tags < 0 {
		return input.TooLargef("file: the workbook's part %.60q is larger than 32 MB or 1,000,000 tags: save the sheet as CSV UTF-8", name)
	}
	return err
}

// links finds the parts that a part refers to: by the id of each link, and by its kind, such as "/styles".
func (a archive) links(from string, whole *allowance) (map[string]string, error) {
	folder, name := path.Split(from)
	targets := map[string]string{}
	err := a.describe(folder+"_rels/"+name+".rels", whole, func(x *xmlReader) {
		target := strings.ReplaceAll(x.attribute("Target"), `\`, "/")
		x.check(len(targets) < 100_000 && len(folder) < 200)
		if !strings.HasPrefix(target, "/") {
			target = folder + target
		}
		targets[x.attribute("Id")], targets["/"+path.Base(x.attribute("Type"))] = target, target
	})
	return targets, err
}

// otherKind says what a ZIP file is, if its parts show that it is no XLSX workbook.
func (a archive) otherKind() string {
	switch has := func(name string) bool { return a[name] != nil }; {
	case has("/xl/workbook.xml"):
		return ""
	case has("/word/document.xml"):
		return "a Word document"
	case has("/ppt/presentation.xml"):
		return "a PowerPoint presentation"
	case has("/xl/workbook.bin"):
		return "a binary XLSB workbook"
	case has("/content.xml") && has("/mimetype"):
		return "an OpenDocument file, such as ODS"
	case has("/index/document.iwa"):
		return "an Apple Numbers or Pages file"
	case !has("/_rels/.rels") && !has("/[content_types].xml"):
		return "a ZIP archive"
	}
	return ""
}
