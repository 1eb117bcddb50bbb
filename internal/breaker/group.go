package breaker

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
)

// A Stream is the mail that a relay is likely to treat alike, whoever it is to.
type Stream struct {
	App      string
	Domain   string // the sender's
	Priority int
	Bulk     int64 // the id of a bulk job, or 0
}

// A Level is how narrow a group is.
type Level int

const (
	WholeOutlet Level = iota
	OneStream
	OneDomain // of the recipients, within a stream
	OneAddress
)

// A Group is some of an outlet's mail; the empty one is all of it. It is a path with a hash for each level, so it
// starts with every group around it, is the same on every node, and names nobody.
type Group string

const hashLength = 12

func (g Group) narrowed(name string) Group {
	hash := sha256.Sum256([]byte(name))
	return g + Group(base64.RawURLEncoding.EncodeToString(hash[:hashLength/4*3]))
}

// Group is the group of the whole stream.
func (s Stream) Group() Group {
	return Group("").narrowed(fmt.Sprintf("%q %q %d %d", s.App, s.Domain, s.Priority, s.Bulk))
}

// To narrows a stream's group to one address. An empty address leaves it as it is.
func (g Group) To(address string) Group {
	if address == "" {
		return g
	}
	address = strings.ToLower(address)
	return g.narrowed(domainOf(address)).narrowed(address)
}

func domainOf(address string) string { return address[strings.LastIndexByte(address, '@')+1:] }

const suspectMark = "?"

// Suspects is the group for those of g's messages that have been refused before. The same pauses hold them. But they
// get a track of their own, which takes turns with g's untried mail, so that a long run of bad mail in either cannot
// block the other.
func (g Group) Suspects() Group { return g.widened(g.Level()) + suspectMark }

// IsSuspects reports whether g came from Suspects.
func (g Group) IsSuspects() bool { return strings.HasSuffix(string(g), suspectMark) }

// Level is WholeOutlet for the empty group.
func (g Group) Level() Level { return Level(len(g) / hashLength) }

// Contains is true of the group itself, too.
func (g Group) Contains(other Group) bool { return strings.HasPrefix(string(other), string(g)) }

// widened returns the group around g at a level, or g if that is wider already.
func (g Group) widened(level Level) Group { return g[:min(len(g), int(level)*hashLength)] }

// outward yields g and then each group around it.
func (g Group) outward(yield func(Group) bool) {
	for level := g.Level(); level >= WholeOutlet && yield(g.widened(level)); level-- {
	}
}

// commonGroup returns the narrowest group that contains both.
func commonGroup(a, b Group) Group {
	for !a.Contains(b) {
		a = a.widened(a.Level() - 1)
	}
	return a
}
