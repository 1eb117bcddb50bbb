package store

// A lock is a mutex whose holder may sleep, as SQLite does when it is busy. A fake clock stands still while a
// goroutine waits for a sync.Mutex, so that holder would never wake.
type lock chan struct{}

func newLock() lock { return make(lock, 1) }

func (l lock) Lock()   { l <- struct{}{} }
func (l lock) Unlock() { <-l }
