package bulk

import (
	"archive/zip"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/flate"

	"mailq/internal/input"
)

const (
	maxUnpacked = 1 << 30
	// Real sheets pack to a tenth or a thirtieth. This keeps a small file from asking for much work.
	maxExpansion, freeUnpacked = 100, 32 << 20
	// maxDirectory bounds the list of parts, which archive/zip holds in memory.
	maxDirectory = 2 << 20
	// The parts that describe a workbook are read into memory, and so have bounds of their own.
	maxDescriptionBytes, maxDescriptionTags = 32 << 20, 1_000_000
	// leastPart is charged even for a smaller part.
	leastPart = 16 << 10
)

// Work is counted, not timed, so that a file gets the same answer on a busy machine. A unit takes under a nanosecond.
const (
	// maxWork bounds the time in which an upload is taken or refused, whatever fills it.
	maxWork = 6_000_000_000

	workOfPart, workOfPackedByte, workOfByte = 60_000, 12, 1
	workOfTag, workOfAttribute               = 85, 20
	workOfPlainCell, workOfNumber            = 60, 15_000
	// workOfScanning is for a byte that is parsed as well as unpacked, and workOfEscape for an &amp; or a _x000D_.
	workOfScanning, workOfEscape = 2, 50
	workOfTranscoding            = 10
	// workOfBlock is for the code tables of a deflate block, which may take a dozen bytes and hold nothing.
	workOfBlock = 8_000
)

func damagedWorkbook() error {
	return input.Invalidf("file: it is damaged, or not an XLSX workbook: save it as XLSX or CSV UTF-8")
}

func errTooMuch() error {
	return input.TooLargef("file: the workbook unpacks to more than 1 GB, or to far more than its size explains: save the sheet as CSV UTF-8")
}

func errTooComplex() error {
	return input.TooLargef("file: the workbook has too many cells or other elements: save the sheet as CSV UTF-8")
}

// An allowance is the work that is left for one pass over a workbook, whichever parts it goes to.
type allowance struct {
	bytes, tags int64
	cells       int64 // bytes of rows, in which a shared string counts each time that it is used
	work        int64
	// stopped, if set, says why the work is no longer wanted.
	stopped func() error
}

func (a *allowance) takeTag() error {
	if a.tags--; a.tags < 0 {
		return errTooMuch()
	}
	if a.work -= workOfTag; a.work < 0 {
		return errTooComplex()
	}
	if a.tags%64 == 0 && a.stopped != nil {
		return a.stopped()
	}
	return nil
}

func allowanceFor(fileSize int64) allowance {
	unpacked := min(freeUnpacked+maxExpansion*fileSize, maxUnpacked)
	return allowance{bytes: unpacked, tags: unpacked / 8, cells: 4 * unpacked, work: maxWork}
}

// An archive is a workbook's parts, by their names in lower case.
type archive map[string]*packedPart

type packedPart struct {
	*zip.File
	in *zip.Reader
}

func openArchive(file io.ReaderAt, size int64) (archive, error) {
	bounded := &directoryReader{ReaderAt: file, left: maxDirectory}
	zipped, err := zip.NewReader(bounded, size)
	if bounded.left < 0 {
		return nil, input.TooLargef("file: the workbook has too many parts: save the sheet as CSV UTF-8")
	} else if err != nil {
		return nil, damagedWorkbook()
	}
	bounded.listed = true
	parts, left := archive{}, uint64(allowanceFor(size).bytes)
	for _, part := range zipped.File {
		// archive/zip holds a part to the size that it states.
		if part.UncompressedSize64 > min(left, freeUnpacked+maxExpansion*part.CompressedSize64) {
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

// inflate is quicker than the standard library's, and pays for each block.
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
		return nil, damagedWorkbook()
	}
	if left.bytes -= max(int64(part.UncompressedSize64), leastPart); left.bytes < 0 {
		return nil, errTooMuch()
	}
	left.work -= workOfPart + workOfUnpacking(part)
	part.in.RegisterDecompressor(zip.Deflate, left.inflate)
	content, err := part.Open()
	if err != nil {
		return nil, damagedWorkbook()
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
