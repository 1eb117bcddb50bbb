package e2e

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

func fileHolding(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	overwriteFile(t, path, content)
	return path
}

// overwriteFile leaves a file that other users can read, as Postfix's daemons must.
func overwriteFile(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o644))
}

func contentOf(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func saveFiles(t *testing.T, folder string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		overwriteFile(t, filepath.Join(folder, name), content)
	}
}

// noise does not compress, so it takes its full size wherever it is stored.
func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func noiseFile(t *testing.T) (path string, content []byte) {
	content = noise(300_000)
	return fileHolding(t, string(content)), content
}

// incompressible is text that takes as much room in the database as it has bytes.
func incompressible(size int) string {
	random, text := rand.New(rand.NewPCG(1, 2)), make([]byte, size)
	for i := range text {
		if text[i] = byte('a' + random.IntN(26)); i%70 == 69 {
			text[i] = '\n'
		}
	}
	return string(text)
}

func everyByte() []byte {
	all := make([]byte, 256)
	for i := range all {
		all[i] = byte(i)
	}
	return all
}
