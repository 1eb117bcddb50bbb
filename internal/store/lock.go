package store

// A lock is a mutex for holders that may sleep, as SQLite does when it is busy. It is a channel for the tests' sake:
// their fake clock stands still while a goroutine waits for a sync.Mutex, so the holder would never wake.
type lock chan struct{}

func newLock() lock { return make(lock, 1) }

func (l lock) Lock()   { l <- struct{}{} }
func (l lock) Unlock() { <-l }
