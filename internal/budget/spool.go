package budget

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
)

const (
	// freeBytes of a message are not charged, so a login code never waits. The limits on Connections bound them.
	freeBytes = 16 << 10
	chunkSize = 64 << 10
	// largestInMemory keeps one slow client from taking all of its app's share.
	largestInMemory = 8 << 20
	// largestMailOnWire is the most disk that is set aside for a mere announcement, or for an unknown length.
	largestMailOnWire = 42 << 20
)

// A Spool holds bytes on their way from or to a client. They take memory as they come while the app's share has
// room, and else move to a temporary file.
type Spool struct {
	account Account
	size    int64
	chunks  []chunk   // what follows the bytes in file
	file    *TempFile // nil until it is needed
	inFile  int64

	reserved  int64 // on disk
	overdrawn bool
	holds     []hold // on disk, or the overdraft; each chunk has its own
}

type chunk struct {
	bytes []byte
	hold  hold
}

var (
	freeChunks    = sync.Pool{New: func() any { return new([freeBytes]byte) }}
	chargedChunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}
)

func (c chunk) release() {
	if cap(c.bytes) == freeBytes {
		freeChunks.Put((*[freeBytes]byte)(c.bytes[:freeBytes]))
	} else {
		chargedChunks.Put((*[chunkSize]byte)(c.bytes[:chunkSize]))
	}
	c.hold.release()
}

// NewSpool returns an empty Spool, which the caller closes.
func (a Account) NewSpool() *Spool {
	return &Spool{account: a, chunks: []chunk{{bytes: freeChunks.Get().(*[freeBytes]byte)[:0]}}}
}

// Length is what is known of all that a Spool is to receive.
type Length struct {
	Announced int64 // zero or less is unknown
	Limit     int64 // past which the source fails
}

// Receive appends all of source. If that needs the disk, it waits for room there for all that is to come. Otherwise
// uploads could each take half of what they need, and wait for each other for ever.
func (s *Spool) Receive(ctx context.Context, source io.Reader, length Length) error {
	whole := cmp.Or(max(length.Announced, 0), length.Limit)
	wait := func(p *pool, size int64) (hold, error) { return p.take(ctx, s.account.app, size) }
	for {
		space, err := s.space(length.Announced, whole, wait)
		if err != nil {
			return err
		}
		n, err := source.Read(space)
		s.advance(n)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// Write never waits, since its caller holds memory that others are waiting for. Without room it fails with ErrBusy.
func (s *Spool) Write(p []byte) (written int, err error) {
	whole := s.size + int64(len(p))
	try := func(p *pool, size int64) (hold, error) { return p.try(s.account.app, size) }
	for written < len(p) {
		space, err := s.space(whole, whole, try)
		if err != nil {
			return written, err
		}
		n := copy(space, p[written:])
		s.advance(n)
		written += n
	}
	return written, nil
}

// A taker takes from a pool, with or without waiting.
type taker func(*pool, int64) (hold, error)

func (s *Spool) last() *chunk { return &s.chunks[len(s.chunks)-1] }

func (s *Spool) advance(n int) {
	last := s.last()
	last.bytes = last.bytes[:len(last.bytes)+n]
	s.size += int64(n)
}

// space returns where the next bytes go. The spool is expected to grow to likely bytes, and at most to whole.
func (s *Spool) space(likely, whole int64, take taker) ([]byte, error) {
	for last := s.last(); len(last.bytes) == cap(last.bytes); last = s.last() {
		if s.growInMemory(max(likely, s.size)) {
			continue
		}
		if err := s.moveToDisk(whole, take); err != nil {
			return nil, err
		}
	}
	last := s.last().bytes
	return last[len(last):cap(last)], nil
}

func (s *Spool) growInMemory(likely int64) bool {
	var h hold
	if !s.overdrawn {
		if s.file != nil || s.size >= largestInMemory {
			return false
		}
		var err error
		if h, err = s.account.buffers.tier(likely).memory.try(s.account.app, chunkSize); err != nil {
			return false
		}
	}
	s.chunks = append(s.chunks, chunk{chargedChunks.Get().(*[chunkSize]byte)[:0], h})
	return true
}

// moveToDisk empties the chunks into the file, and keeps the last for the bytes to come.
func (s *Spool) moveToDisk(whole int64, take taker) (err error) {
	if s.size > s.reserved {
		whole = max(whole, s.size)
		from, upTo := s.account.buffers.tier(whole).disk, min(whole, largestMailOnWire)
		if s.reserved >= largestMailOnWire {
			from, upTo = s.account.buffers.oversize, whole
		}
		if err := s.keep(take(from, upTo-s.reserved)); err != nil {
			return err
		}
		s.reserved = upTo
	}
	if s.file == nil {
		if s.file, err = NewTempFile(); err != nil {
			s.overdrawn = true
			return s.keep(take(s.account.buffers.overdraft, 1))
		}
	}
	for _, c := range s.chunks {
		if _, err := s.file.Write(c.bytes); err != nil {
			return err
		}
	}
	kept := *s.last()
	for _, c := range s.chunks[:len(s.chunks)-1] {
		c.release()
	}
	clear(s.chunks)
	s.chunks, s.inFile = append(s.chunks[:0], chunk{kept.bytes[:0], kept.hold}), s.size
	return nil
}

func (s *Spool) keep(h hold, err error) error {
	s.holds = append(s.holds, h)
	return err
}

// Size is how many bytes the spool holds.
func (s *Spool) Size() int64 { return s.size }

// ReadAt implements io.ReaderAt.
func (s *Spool) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < s.inFile {
		if n, err = s.file.ReadAt(p[:min(int64(len(p)), s.inFile-offset)], offset); err != nil {
			return n, noTempSpace(err)
		}
	}
	skip := max(offset-s.inFile, 0)
	for _, c := range s.chunks {
		skipped := min(skip, int64(len(c.bytes)))
		n += copy(p[n:], c.bytes[skipped:])
		skip -= skipped
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// Close gives back all that the spool holds.
func (s *Spool) Close() {
	s.file.Close()
	for _, c := range s.chunks {
		c.release()
	}
	for _, h := range s.holds {
		h.release()
	}
	s.chunks, s.holds = nil, nil
}
