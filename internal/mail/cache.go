package mail

import (
	"bytes"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	contentCacheBytes, contentCacheEntries = 16 << 20, 256
	largestCachedContent                   = 2 << 20
)

// A contentCache spares the messages that share content a read and an encoding each. Its keys are hashes, so it is
// never out of date.
type contentCache struct {
	mu      sync.Mutex
	entries *simplelru.LRU[Hash, *cachedContent]
	bytes   int
}

type cachedContent struct {
	data   []byte
	reused atomic.Bool
	base64 func() []byte
}

func (e *cachedContent) cost() int { return len(e.data) + base64Size(len(e.data)) }

func newContentCache() *contentCache {
	c := new(contentCache)
	// It fails only for a size of zero.
	c.entries, _ = simplelru.NewLRU(contentCacheEntries, func(_ Hash, e *cachedContent) { c.bytes -= e.cost() })
	return c
}

func (c *contentCache) add(hash Hash, data []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(data) > largestCachedContent || c.entries.Contains(hash) {
		return
	}
	e := &cachedContent{data: data, base64: sync.OnceValue(func() []byte {
		var encoded bytes.Buffer
		writeBase64(&encoded, data)
		return encoded.Bytes()
	})}
	c.entries.Add(hash, e)
	for c.bytes += e.cost(); c.bytes > contentCacheBytes; {
		c.entries.RemoveOldest()
	}
}

func (c *contentCache) entry(hash Hash) (*cachedContent, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries.Get(hash)
}

func (c *contentCache) get(hash Hash) (data []byte, found bool) {
	e, found := c.entry(hash)
	if !found {
		return nil, false
	}
	e.reused.Store(true)
	return e.data, true
}

// inBase64 returns nil until a second message has needed the content, since most is sent only once.
func (c *contentCache) inBase64(hash Hash) []byte {
	if e, found := c.entry(hash); found && e.reused.Load() {
		return e.base64()
	}
	return nil
}
