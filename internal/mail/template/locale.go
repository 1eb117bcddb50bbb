package template

import (
	"regexp"
	"strings"
)

var localePattern = regexp.MustCompile(`^([a-z]{2,3}(-[a-z0-9]{1,8}){0,8})?$`)

// localeKey gives de-AT, de_AT and DE-at one spelling.
func localeKey(locale string) (key string, ok bool) {
	if locale == "" {
		return "", true
	}
	key = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(locale)), "_", "-")
	return key, localePattern.MatchString(key)
}

// localeParent leads from de-at to de, and from de to the top folder.
func localeParent(key string) string {
	return key[:max(strings.LastIndexByte(key, '-'), 0)]
}

// localeChain lists key and its parents, the top folder first.
func localeChain(key string) []string {
	if key == "" {
		return []string{""}
	}
	return append(localeChain(localeParent(key)), key)
}
