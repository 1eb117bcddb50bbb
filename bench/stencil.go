//go:build linux

package main

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
)

// A stencil is a prebuilt request with holes for what differs from one request to the next, so that making one costs
// next to nothing.
type stencil struct {
	head []byte // up to the last hole; each client has its own
	tail []byte // shared, since it can be many megabytes

	addresses   []addressHole
	apps, files []int // offsets in head
}

type addressHole struct{ offset, recipient int }

// fileMark is how an attachment starts in base64. Its hole makes each request's file differ, or mailq would store only one.
const fileMark = "placeholderforafile0"

// placeholder marks where the address of a request's n-th recipient goes.
func placeholder(n int) string { return fmt.Sprintf("placeholder%04d@example.org", n) }

var holePattern = regexp.MustCompile(`placeholder(\d{4})@example\.org|` + fileMark + "|" + firstApp)

func newStencil(request []byte) stencil {
	var s stencil
	end := 0
	for _, match := range holePattern.FindAllSubmatchIndex(request, -1) {
		offset := match[0]
		switch end = match[1]; string(request[offset:end]) {
		case fileMark:
			s.files = append(s.files, offset)
		case firstApp:
			s.apps = append(s.apps, offset)
		default:
			recipient, _ := strconv.Atoi(string(request[match[2]:match[3]]))
			s.addresses = append(s.addresses, addressHole{offset, recipient})
		}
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
	for _, hole := range s.addresses {
		putAddress(s.head[hole.offset:], first+hole.recipient)
		if rejected {
			copy(s.head[hole.offset:], rejectedName)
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
