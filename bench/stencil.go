//go:build linux

package main

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
)

// A stencil is a prebuilt request with holes for addresses, so that making the next request costs next to nothing.
type stencil struct {
	head  []byte // up to the last hole; each client has its own
	tail  []byte // shared, since it can be many megabytes
	holes []hole
}

type hole struct{ offset, slot int }

// fileMark is how an attachment starts in base64. Its hole makes each request's file differ, or mailq would store only one.
const (
	fileMark = "placeholderforafile0"
	fileSlot = -1
)

// placeholder marks where the address of a request's slot-th recipient goes.
func placeholder(slot int) string {
	return fmt.Sprintf("placeholder%04d@example.org", slot)
}

func newStencil(request []byte) stencil {
	var s stencil
	end := 0
	for _, match := range regexp.MustCompile(`placeholder(\d{4})@example\.org|`+fileMark).FindAllSubmatchIndex(request, -1) {
		slot := fileSlot
		if match[2] >= 0 {
			slot, _ = strconv.Atoi(string(request[match[2]:match[3]]))
		}
		s.holes = append(s.holes, hole{match[0], slot})
		end = match[1]
	}
	s.head, s.tail = request[:end], request[end:]
	return s
}

func (s stencil) clone() stencil {
	s.head = bytes.Clone(s.head)
	return s
}

// fill addresses the request to the serials from first on.
func (s stencil) fill(first int, rejected bool) {
	for _, h := range s.holes {
		if h.slot == fileSlot {
			copy(s.head[h.offset:], fmt.Sprintf("%016x", first))
			continue
		}
		putAddress(s.head[h.offset:], first+h.slot)
		if rejected {
			copy(s.head[h.offset:], rejectedName)
		}
	}
}
