package store

import (
	"fmt"
	"time"
)

// ErrDiskFull means that there is too little space for a write of this Rung.
var ErrDiskFull = fmt.Errorf("%w: its disk is nearly full, or it is near its size limit", ErrUnavailable)

// A Rung says how long a write is still taken as space runs out. The lowest is refused first.
type Rung int

const (
	// EarlyBulkMail is scheduled for later. It keeps its room for days, so it leaves some to the jobs that follow.
	EarlyBulkMail Rung = iota - 3
	// Uploads are bulk jobs' files. They stop before BulkMail, so that a job whose file was taken can start.
	Uploads
	BulkMail
	OrdinaryMail
	HighMail
	// Reserved writes are never refused. Like outcomes, they use what all others leave alone.
	Reserved
)

// margin is the room that a rung leaves to those above it: a share of a small disk, and a fixed amount of a large one.
func (r Rung) margin(size int64) int64 {
	switch r {
	case EarlyBulkMail:
		return min(size/2, 5000e6)
	case Uploads:
		return min(size/4, 2500e6)
	case BulkMail:
		return min(size/5, 2000e6)
	case OrdinaryMail:
		return min(size/10, 200e6)
	default:
		return 0
	}
}

const (
	// reserve is the disk space that even HighMail leaves alone, or a third of a smaller disk: the log has to grow,
	// and its pages have to fit in the file.
	reserve = 64 << 20
	// recordSize is about what a message takes beside its payload.
	recordSize = 512
	// outcomeSize is set aside for each unsent message, and followUpSize for each job that its outcome may bring.
	outcomeSize, followUpSize = 512, 3 << 10
	// fillingPercent is how full a Space is when the operator should hear of it.
	fillingPercent = 80
)

// A Space is a disk, or the size limit, and how much of it is left.
type Space struct {
	Size    int64 // without the reserve; 0 if there is neither a limit nor a disk to measure
	Room    int64 // what is left, once each unsent message's outcome has its share
	IsLimit bool
	Taking  Rung // the lowest rung of mail that is not refused

	forLog int64 // the most that one commit can write
}

// Used is what Room leaves of Size.
func (s Space) Used() int64 { return s.Size - max(s.Room, 0) }

// Percent is how much is used.
func (s Space) Percent() int { return int(100 * s.Used() / max(s.Size, 1)) }

// Refuses reports whether mail of a rung is being refused.
func (s Space) Refuses(rung Rung) bool { return s.Size > 0 && rung < s.Taking }

// Filling reports whether the operator should hear of it.
func (s Space) Filling() bool { return s.Percent() >= fillingPercent || s.Refuses(BulkMail) }

// A need is the space that a write takes.
type need struct {
	rung     Rung
	bytes    int64 // in the database
	files    int64 // beside it
	messages int64
}

// fits reports whether a write leaves its rung's margin free. On a disk the bytes are written twice, but the copy in
// the log is brief, so that one may use the margin.
func (s Space) fits(n need, perMessage int64) bool {
	left := s.Room - n.bytes - n.files - n.messages*perMessage
	if s.IsLimit {
		return left >= n.rung.margin(s.Size)
	}
	return left >= max(n.rung.margin(s.Size), n.bytes) && n.bytes <= s.forLog
}

// A refusal is the last write of a rung that did not fit. While it still would not, the rung counts as refused,
// though a smaller write might pass.
type refusal struct {
	need
	at time.Time
}

const refusalLasts = time.Minute

// usage is what was last measured of the database, with what has been written since.
type usage struct {
	pages, reusable int64 // SQLite's bytes in use, and those free for reuse
	file, log       int64 // the lengths of its two files, as they are now
	unsent          int64
	surveyed        int64 // SQLite's files, or all of PostgreSQL; only with a limit
	added           int64 // to that, by this node since
}

// A gauge judges space by what it is told. It does no I/O.
type gauge struct {
	limit, outcomeSize int64
	diskFree, diskSize int64 // the size is 0 where there is no disk to measure
	usage
	refused map[Rung]refusal
}

func (g *gauge) spaces() (spaces []Space) {
	outcomes := g.unsent * g.outcomeSize
	if g.diskSize > 0 {
		spaces = append(spaces, Space{Size: g.diskSize - g.reserve(), Room: g.spareDisk() + g.reusable - outcomes, forLog: g.diskFree})
	}
	if g.limit > 0 {
		spaces = append(spaces, Space{Size: g.limit, Room: g.limit - g.pages - g.surveyed - g.added - outcomes, IsLimit: true})
	}
	return spaces
}

func (g *gauge) fits(n need) bool {
	for _, space := range g.spaces() {
		if n.rung != Reserved && !space.fits(n, recordSize+g.outcomeSize) {
			return false
		}
	}
	return true
}

// fitsTempFile reports whether a file of so many bytes on the database's disk would leave high mail its room. The
// database's free pages count towards that room, but the file itself needs free disk.
func (g *gauge) fitsTempFile(bytes int64) bool {
	disk := *g
	disk.limit = 0
	return disk.fits(need{rung: OrdinaryMail, files: bytes}) && bytes <= g.spareDisk()
}

// spareDisk is the free disk beyond the reserve. The log is part of the reserve, and the new pages in it have yet to
// lengthen the file. Counted so, it is the same before and after a checkpoint.
func (g *gauge) spareDisk() int64 {
	return g.diskFree - max(g.reserve()-g.log, 0) - max(g.pages+g.reusable-g.file, 0)
}

func (g *gauge) reserve() int64 { return min(reserve, g.diskSize/3) }

// take counts a write that is not measured yet.
func (g *gauge) take(n need) {
	g.added += n.bytes + n.files + n.messages*recordSize
	g.diskFree -= n.bytes + n.messages*recordSize
	g.unsent += n.messages
}

// couldEverFit reports whether n would fit in an empty database.
func (g *gauge) couldEverFit(n need) bool {
	empty := *g
	empty.diskFree, empty.usage = g.diskSize, usage{}
	return empty.fits(n)
}

// next is the write by which a rung is judged: the one that was just refused, or else a small one.
func (g *gauge) next(rung Rung, now time.Time) need {
	if last, ok := g.refused[rung]; ok && now.Sub(last.at) < refusalLasts {
		return last.need
	}
	return need{rung: rung, bytes: 1}
}

// tightest returns the disk or the size limit, whichever refuses more mail. If they refuse the same, it is the fuller
// one if either is filling, and else the limit.
func (g *gauge) tightest(now time.Time) (tightest Space) {
	for i, space := range g.spaces() {
		space.Taking = BulkMail
		for rung := BulkMail; rung < Reserved; rung++ {
			if !space.fits(g.next(rung, now), recordSize+g.outcomeSize) {
				space.Taking = rung + 1
			}
		}
		pressure := func(s Space) int { return 100*int(s.Taking) + max(s.Percent(), fillingPercent-1) }
		if i == 0 || pressure(space) >= pressure(tightest) {
			tightest = space
		}
	}
	return tightest
}
