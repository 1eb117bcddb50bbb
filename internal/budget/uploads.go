package budget

import (
	"bytes"
	"context"
	"io"
	"sync"
)

// An upload of unknown length is charged for medium bytes at first. Only one that outgrows that is taken for the
// largest possible, so that ordinary attachments need not go one at a time.
const medium, mediumAtOnce = 4 << 20, 8

// Uploads reads what clients send, within a Budget. It is safe for concurrent use.
type Uploads struct {
	*Budget
	// Medium shares have a budget of their own, and are always taken first, so that no uploads wait in a circle.
	medium  *Budget
	buffers sync.Pool
}

// NewUploads returns Uploads whose large ones share limits.
func NewUploads(limits Limits) *Uploads {
	return &Uploads{
		Budget:  New(limits),
		medium:  New(Limits{Total: medium * mediumAtOnce, Share: medium, Patience: limits.Patience}),
		buffers: sync.Pool{New: func() any { return new(bytes.Buffer) }},
	}
}

// A Source is an upload on its way.
type Source struct {
	io.Reader       // it fails past Limit
	Length    int64 // as announced; zero or less is unknown
	Limit     int64
	// Admitted, if set, is told after each wait how many bytes may now come, since the wait was not the client's fault.
	Admitted func(size int64)
}

// An Upload holds its share until Release, after which nothing may use its Bytes.
type Upload struct {
	Bytes    []byte
	uploads  *Uploads
	buffer   *bytes.Buffer
	releases []func()
}

// Read returns all of source. It fails with the source's error, the context's, or ErrBusy.
func (u *Uploads) Read(ctx context.Context, source Source) (*Upload, error) {
	upload := &Upload{uploads: u, buffer: u.buffers.Get().(*bytes.Buffer)}
	if err := upload.read(ctx, source); err != nil {
		upload.Release()
		return nil, err
	}
	return upload, nil
}

func (u *Upload) read(ctx context.Context, source Source) error {
	_, err := u.buffer.ReadFrom(io.LimitReader(source, Small))
	if u.Bytes = u.buffer.Bytes(); err != nil || len(u.Bytes) < Small {
		return err
	}
	if source.Length > 0 {
		if err := u.reserve(ctx, u.uploads.Budget, source, source.Length); err != nil {
			return err
		}
		u.Bytes = make([]byte, source.Length)
		_, err := io.ReadFull(io.MultiReader(u.buffer, source), u.Bytes)
		return err
	}
	if err := u.reserve(ctx, u.uploads.medium, source, medium); err != nil {
		return err
	}
	if u.Bytes, err = io.ReadAll(io.LimitReader(io.MultiReader(u.buffer, source), medium)); err != nil || len(u.Bytes) < medium {
		return err
	}
	if err := u.reserve(ctx, u.uploads.Budget, source, source.Limit); err != nil {
		return err
	}
	u.Bytes, err = io.ReadAll(io.MultiReader(bytes.NewReader(u.Bytes), source))
	return err
}

func (u *Upload) reserve(ctx context.Context, from *Budget, source Source, size int64) error {
	release, err := from.Reserve(ctx, size)
	if err != nil {
		return err
	}
	u.releases = append(u.releases, release)
	if source.Admitted != nil {
		source.Admitted(size)
	}
	return nil
}

// Release gives the upload's memory back.
func (u *Upload) Release() {
	for _, release := range u.releases {
		release()
	}
	u.buffer.Reset()
	u.uploads.buffers.Put(u.buffer)
}
