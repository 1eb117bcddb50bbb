//go:build linux

package main

import (
	"bytes"
	"fmt"
)

// A stencil is a prebuilt request with holes for what differs from one request to the next, so that making one costs
// next to nothing.
type stencil struct {
	head []byte // up to the last hole; each client has its own
	tail []byte // shared, since it can be many megabytes

	// These are offsets in head.
	addresses   [][]int // for each recipient
	apps, files []int
}

// fileMark is how an attachment starts in base64. Its hole makes each request's file differ, or mailq would store only one.
const fileMark = "placeholderforafile0"

// placeholder marks where the address of a request's n-th recipient goes.
func placeholder(n int) string { return fmt.Sprintf("placeholder%04d@example.org", n) }

func newStencil(request []byte) stencil {
	var s stencil
	end := 0
	offsetsOf := func(mark string) (offsets []int) {
		for from := 0; ; {
			i := bytes.Index(request[from:], []byte(mark))
			if i < 0 {
				return offsets
			}
			offsets, from = append(offsets, from+i), from+i+len(mark)
			end = max(end, from)
		}
	}
	s.apps, s.files = offsetsOf(firstApp), offsetsOf(fileMark)
	for found := offsetsOf(placeholder(0)); len(found) > 0; found = offsetsOf(placeholder(len(s.addresses))) {
		s.addresses = append(s.addresses, found)
	}
	s.head, s.tail = request[:end], request[end:]
	return s
}

func (s stencil) clone() stencil {
	s.head = bytes.Clone(s.head)
	return s
}

// fill makes the request an app's, and addresses it to the serials from first on.
func (s stencil) fill(first, app int, rejected bool) {
	for recipient, offsets := range s.addresses {
		for _, offset := range offsets {
			putAddress(s.head[offset:], first+recipient)
			if rejected {
				copy(s.head[offset:], rejectedName)
			}
		}
	}
	name := appName(app)
	for _, offset := range s.apps {
		copy(s.head[offset:], name)
	}
	for _, offset := range s.files {
		copy(s.head[offset:], fmt.Sprintf("%016x", first))
	}
}
