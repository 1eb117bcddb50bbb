package xlsx

import "mailq/internal/input"

// These hold for a sheet in any format.
const (
	MaxRows     = 1_000_000
	MaxColumns  = 16_384 // as in Excel
	MaxRowBytes = 1 << 20
)

// ErrTooManyRows refuses a sheet of more than MaxRows.
func ErrTooManyRows() error {
	return input.TooLargef("file: it has more than 1,000,000 rows: split it")
}

// ErrTooManyCells refuses a row that is wider than MaxColumns.
func ErrTooManyCells(row int) error {
	return input.Invalidf("file: row %d has more than 16,384 cells", row)
}

const (
	maxUnpacked = 1 << 30
	// Real sheets pack to a tenth or a thirtieth. This keeps a small file from asking for much work.
	maxExpansion = 100
	// maxDirectory bounds the list of parts, which archive/zip holds in memory.
	maxDirectory = 2 << 20
	// The parts that describe a workbook are read into memory, and so have bounds of their own.
	maxDescriptionBytes, maxDescriptionTags = 32 << 20, 1_000_000
	// leastPart is charged even for a smaller part.
	leastPart = 16 << 10
)

// Work is counted, not timed, so that a file gets the same answer on a busy machine. A unit takes under a nanosecond.
const (
	workOfPart, workOfPackedByte, workOfByte = 60_000, 12, 1
	workOfTag, workOfAttribute               = 85, 20
	workOfPlainCell, workOfNumber            = 60, 15_000
	// workOfScanning is for a byte that is parsed as well as unpacked, and workOfEscape for an &amp; or a _x000D_.
	workOfScanning, workOfEscape = 2, 50
	workOfTranscoding            = 10
	// workOfBlock is for the code tables of a deflate block, which may take a dozen bytes and hold nothing.
	workOfBlock = 8_000
)

func errDamaged() error {
	return input.Invalidf("file: it is damaged, or not an XLSX workbook: save it as XLSX or CSV UTF-8")
}

func errTooMuch() error {
	return input.TooLargef("file: the workbook unpacks to more than 1 GB, or to far more than its size explains: save the sheet as CSV UTF-8")
}

func errTooComplex() error {
	return input.TooLargef("file: the workbook has too many cells or other elements: save the sheet as CSV UTF-8")
}

// limits are those bounds that take seconds to reach, so that tests can lower them.
type limits struct {
	freeBytes int64 // that any file may unpack to, however small it is
	work      int64 // bounds the time in which an upload is taken or refused, whatever fills it
}

var usualLimits = limits{freeBytes: 32 << 20, work: 6_000_000_000}

// unpacked is the most that so many packed bytes may give.
func (l limits) unpacked(packed int64) int64 {
	return min(l.freeBytes+maxExpansion*packed, maxUnpacked)
}

func (l limits) allowance(fileSize int64) allowance {
	unpacked := l.unpacked(fileSize)
	return allowance{bytes: unpacked, tags: unpacked / 8, cells: 4 * unpacked, work: l.work}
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
