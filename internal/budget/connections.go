package budget

import (
	"container/list"
	"net/netip"
	"sync"
	"time"
)

// idleGrace is how long a connection is safe from being closed, so that a burst of honest ones is merely slowed.
const idleGrace = 500 * time.Millisecond

// Connections bounds those of one listener. A connection is idle unless it is at work for an app, which takes a key.
// Idle ones make way for new ones, and those at work are shared among apps. It is safe for concurrent use.
type Connections struct {
	maxIdle int
	working *pool

	mu     sync.Mutex
	idle   list.List // of *Connection, longest idle first
	idleOf map[netip.Prefix]int
}

// NewConnections returns Connections of which one app may have maxWorking at work, and all together twice that.
func NewConnections(maxIdle, maxWorking int) *Connections {
	return &Connections{maxIdle: maxIdle, working: newPool(2 * int64(maxWorking)), idleOf: map[netip.Prefix]int{}}
}

// A Connection is a place among Connections.
type Connection struct {
	all    *Connections
	client netip.Prefix
	evict  func()

	place     *list.Element // nil unless it is idle
	idleSince time.Time
	work      hold
	gone      bool
}

// Admit returns once there is room for a new connection. evict must end that connection, and not block.
func (all *Connections) Admit(client netip.Prefix, evict func()) *Connection {
	all.mu.Lock()
	defer all.mu.Unlock()
	for all.idle.Len() >= all.maxIdle {
		if victim := all.mostDispensable(); time.Since(victim.idleSince) >= idleGrace {
			victim.end()
			victim.evict()
			continue
		}
		all.mu.Unlock()
		time.Sleep(idleGrace / 100) // others may go to work meanwhile
		all.mu.Lock()
	}
	c := &Connection{all: all, client: client, evict: evict}
	c.beginIdling()
	return c
}

// mostDispensable is the longest idle connection of the client that has the most.
func (all *Connections) mostDispensable() (victim *Connection) {
	most := 0
	for place := all.idle.Front(); place != nil; place = place.Next() {
		if c := place.Value.(*Connection); all.idleOf[c.client] > most {
			victim, most = c, all.idleOf[c.client]
		}
	}
	return victim
}

// Work keeps the connection from being evicted until Rest. It fails with ErrBusy if the app has too many at work, or
// the connection has been evicted.
func (c *Connection) Work(app string) (err error) {
	c.all.mu.Lock()
	defer c.all.mu.Unlock()
	if c.gone {
		return ErrBusy
	}
	c.work.release()
	if c.work, err = c.all.working.try(app, 1); err == nil {
		c.stopIdling()
	}
	return err
}

// Rest makes the connection idle from now.
func (c *Connection) Rest() {
	c.all.mu.Lock()
	defer c.all.mu.Unlock()
	if !c.gone {
		c.vacate()
		c.beginIdling()
	}
}

// Close gives up the place. It may be repeated.
func (c *Connection) Close() {
	c.all.mu.Lock()
	defer c.all.mu.Unlock()
	c.end()
}

func (c *Connection) end() {
	c.vacate()
	c.gone = true
}

func (c *Connection) vacate() {
	c.stopIdling()
	c.work.release()
	c.work = hold{}
}

func (c *Connection) beginIdling() {
	c.place, c.idleSince = c.all.idle.PushBack(c), time.Now()
	c.all.idleOf[c.client]++
}

func (c *Connection) stopIdling() {
	if c.place == nil {
		return
	}
	c.all.idle.Remove(c.place)
	c.place = nil
	if c.all.idleOf[c.client]--; c.all.idleOf[c.client] == 0 {
		delete(c.all.idleOf, c.client)
	}
}
