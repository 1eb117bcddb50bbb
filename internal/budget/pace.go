package budget

import (
	"io"
	"time"
)

const (
	// LongestStall is how long a client may take beyond what its bytes need at the slowest pace.
	LongestStall = time.Minute
	slowestPace  = time.Second / 200_000 // for a byte
)

// TimeToMove is how long a client gets to fetch size bytes.
func TimeToMove(size int64) time.Duration { return LongestStall + time.Duration(size)*slowestPace }

// Paced returns a reader that fails once its client has fallen LongestStall behind the slowest pace. Time is earned
// by bytes that come, not by those announced, and passes only inside Read, since a wait for room is not the client's fault.
func Paced(client io.Reader, setReadDeadline func(time.Time) error) io.Reader {
	return &pacedReader{client, setReadDeadline, LongestStall}
}

type pacedReader struct {
	client      io.Reader
	setDeadline func(time.Time) error
	left        time.Duration
}

func (r *pacedReader) Read(p []byte) (int, error) {
	deadline := time.Now().Add(r.left)
	_ = r.setDeadline(deadline)
	n, err := r.client.Read(p)
	r.left = min(time.Until(deadline)+time.Duration(n)*slowestPace, LongestStall)
	return n, err
}
