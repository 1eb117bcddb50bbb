// Package idn spells international domain names as people read and type them. Mail itself has their xn-- form.
package idn

import (
	"regexp"
	"strings"

	"golang.org/x/net/idna"
)

// What stands before an @ is no domain, however much it looks like one.
var localPartOrLabel = regexp.MustCompile(`[^\s@]*@|\bxn--[a-z0-9-]+`)

// Readable spells the domains in a text as their owners do. It takes them in lower case, as they are stored.
func Readable(text string) string {
	if !strings.Contains(text, "xn--") {
		return text
	}
	return localPartOrLabel.ReplaceAllStringFunc(text, func(found string) string {
		if decoded, err := idna.Display.ToUnicode(found); err == nil && !strings.HasSuffix(found, "@") {
			return decoded
		}
		return found
	})
}

// BothSpellings adds a line with the readable form of a text, if that differs. No part of müller.de is a part of
// xn--mller-kva.de, so a search needs both.
func BothSpellings(text string) string {
	if readable := Readable(text); readable != text {
		return text + "\n" + readable
	}
	return text
}
