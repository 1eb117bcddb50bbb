//go:build linux

package main

import (
	"errors"
	"os"
	"path/filepath"
)

// publicTempDir makes a folder that the postfix and postgres users can pass through.
func publicTempDir(parent string) (string, error) {
	dir, err := os.MkdirTemp(parent, "mailq-bench-")
	if err != nil {
		return "", err
	}
	return dir, os.Chmod(dir, 0o755)
}

func writeFiles(dir string, files map[string]string) error {
	err := os.MkdirAll(dir, 0o755)
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return err
}
