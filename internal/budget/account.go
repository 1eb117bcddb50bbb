package budget

import (
	"bytes"
	"context"
	"io"
	"sync"
)

// Buffers is the room for what clients send and fetch. While bytes are on the network they lie in a Spool. Memory to
// work on them is reserved only afterwards, so a slow client cannot keep others from it.
// It is safe for concurrent use.
type Buffers struct {
	small, large tier // apart, so that an app's large mail never holds up its ordinary mail
	// oversize is the disk for what goes past largestMailOnWire. It is always taken after a tier's disk, so there is no deadlock.
	oversize *pool
	// overdraft lets one Spool at a time stay in memory where there is no temporary folder.
	overdraft *pool
}

// A tier is the room for spools in memory, for spools on disk, and for work.
type tier struct{ memory, disk, work *pool }

// largestWork is the most that work on one message is charged, so that anything fits, and others fit beside it.
const largestWork = 40 << 20

// NewBuffers returns Buffers of which nothing is held.
func NewBuffers() *Buffers {
	return &Buffers{
		small:     tier{memory: newPool(16 << 20), disk: newPool(128 << 20), work: newPool(16 << 20)},
		large:     tier{memory: newPool(48 << 20), disk: newPool(512 << 20), work: newPool(64 << 20)},
		oversize:  newPool(384 << 20),
		overdraft: newPool(1),
	}
}

func (b *Buffers) tier(size int64) tier {
	if size <= Small {
		return b.small
	}
	return b.large
}

// An Account draws on one app's share of Buffers.
type Account struct {
	buffers *Buffers
	app     string
}

// Account returns an app's account.
func (b *Buffers) Account(app string) Account { return Account{b, app} }

type accountKey struct{}

// WithAccount returns the context of a request that draws on an account.
func WithAccount(ctx context.Context, a Account) context.Context {
	return context.WithValue(ctx, accountKey{}, a)
}

// AccountOf returns the account that WithAccount has put in a context.
func AccountOf(ctx context.Context) Account { return ctx.Value(accountKey{}).(Account) }

// Reserve waits for the memory to work on a message of size bytes. Its holder must not wait for a client.
func (a Account) Reserve(ctx context.Context, size int64) (release func(), err error) {
	if size <= freeBytes {
		return func() {}, nil
	}
	h, err := a.buffers.tier(size).work.take(ctx, a.app, min(size, largestWork))
	return h.release, err
}

// An Upload holds its share until Release, after which nothing may use its Bytes.
type Upload struct {
	Bytes   []byte
	Release func()
}

var smallBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Read returns all of source, which is of that Length. It fails with the source's error, the context's, ErrBusy or
// ErrNoTempSpace.
func (a Account) Read(ctx context.Context, source io.Reader, length Length) (*Upload, error) {
	spool := a.NewSpool()
	err := spool.Receive(ctx, source, length)
	if err == nil && spool.size < freeBytes {
		return &Upload{spool.chunks[0].bytes, spool.Close}, nil
	}
	defer spool.Close()
	if err != nil {
		return nil, err
	}
	release, err := a.Reserve(ctx, spool.size)
	if err != nil {
		return nil, err
	}
	upload := &Upload{Release: release}
	if spool.size > Small {
		upload.Bytes = make([]byte, spool.size)
	} else {
		buffer := smallBuffers.Get().(*bytes.Buffer)
		buffer.Grow(int(spool.size))
		upload = &Upload{buffer.AvailableBuffer()[:spool.size], func() { smallBuffers.Put(buffer); release() }}
	}
	if _, err := spool.ReadAt(upload.Bytes, 0); err != nil {
		upload.Release()
		return nil, err
	}
	return upload, nil
}
