package notify

import (
	"context"
	"time"
)

const (
	// maxPosts bounds the posts in flight to all webhook endpoints, or enough that hang would use up the process's files.
	maxPosts = 1024
	// maxSparePosts of them may be a second or further one to an endpoint. The rest are kept for endpoints that have none.
	maxSparePosts = 512
	// socketWait, with postTimeout, is under the grace of a shutdown.
	socketWait = 5 * time.Second
)

// sockets are semaphores for the posts in flight.
type sockets struct{ all, spare chan struct{} }

func newSockets(all, spare int) sockets {
	return sockets{make(chan struct{}, all), make(chan struct{}, spare)}
}

// A socketShare is one destination's way to sockets. It has one to itself, so that it never waits for the spare ones.
type socketShare struct {
	sockets
	own chan struct{}
}

func (s sockets) share() *socketShare { return &socketShare{s, make(chan struct{}, 1)} }

// take reports false if no socket comes free in time. A nil share has no limit.
func (s *socketShare) take(ctx context.Context) (release func(), ok bool) {
	if s == nil {
		return func() {}, true
	}
	ctx, cancel := context.WithTimeout(ctx, socketWait)
	defer cancel()
	held := s.own
	select {
	case s.own <- struct{}{}:
	default:
		select {
		case s.own <- struct{}{}:
		case s.spare <- struct{}{}:
			held = s.spare
		case <-ctx.Done():
			return nil, false
		}
	}
	select {
	case s.all <- struct{}{}:
		return func() { <-s.all; <-held }, true
	case <-ctx.Done():
		<-held
		return nil, false
	}
}
