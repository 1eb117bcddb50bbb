package notify

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const longestURL = 4096

// ParseURL holds the rules for a URL that mailq posts to. An error follows the URL's name in a sentence, and never
// quotes the URL, which may be a secret.
func ParseURL(text string) (url.URL, error) {
	parsed, err := url.Parse(text)
	switch {
	case len(text) > longestURL:
		return url.URL{}, fmt.Errorf("is longer than %d bytes", longestURL)
	case err != nil || parsed.Hostname() == "" || parsed.Scheme != "https" && parsed.Scheme != "http" || !isPort(parsed.Port()) ||
		strings.Contains(text, " ") || !utf8.ValidString(text) || strings.Contains(text, "\x00"):
		return url.URL{}, errors.New("is not a URL such as https://example.com/path")
	case parsed.Scheme == "http" && !isPrivate(parsed.Hostname()):
		return url.URL{}, errors.New("must start with https://, since its host is not on this machine or a private network")
	}
	return *parsed, nil
}

func isPort(text string) bool {
	_, err := strconv.ParseUint(text, 10, 16)
	return text == "" || err == nil
}

// isPrivate knows private addresses, and the names that no public DNS serves, such as a container's.
func isPrivate(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.IsLoopback() || address.IsPrivate()
	}
	labels := strings.Split(strings.ToLower(strings.TrimSuffix(host, ".")), ".")
	return len(labels) == 1 || slices.Contains([]string{"localhost", "internal", "local", "svc"}, labels[len(labels)-1])
}
