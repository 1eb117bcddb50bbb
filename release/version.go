package main

import (
	"cmp"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

func git(args ...string) (string, error) {
	output, err := exec.Command("git", args...).Output()
	return strings.TrimSpace(string(output)), err
}

// versionFromGit is the commit's tag. Without one it is like 1.2.3+20270102150405.0a1b2c3, which dpkg sorts after the
// last tag, and by age.
func versionFromGit() (string, error) {
	commit, err := git("rev-parse", "--short", "HEAD")
	if err != nil {
		return "", err
	}
	changes, err := git("status", "--porcelain")
	if changes != "" {
		commit += ".dirty"
	}
	if tag, untagged := git("describe", "--tags", "--match=v[0-9]*", "--exact-match"); untagged == nil && changes == "" {
		return tag, err
	}
	last, _ := git("describe", "--tags", "--match=v[0-9]*", "--abbrev=0") // there may be none
	return cmp.Or(last, "0.0.0") + "+" + commitDate().Format("20060102150405") + "." + commit, err
}

// commitDate dates the files, so that one commit always gives the same checksums. Outside Git it is now.
func commitDate() time.Time {
	text, _ := git("log", "-1", "--format=%ct")
	if seconds, err := strconv.ParseInt(text, 10, 64); err == nil {
		return time.Unix(seconds, 0).UTC()
	}
	return time.Now().UTC().Truncate(time.Second)
}
