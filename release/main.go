// Release builds mailq's archives and Debian packages, with their checksums. It is a module of its own, so that
// mailq does not depend on what it needs. From the top of the repository:
//
//	go run -C release . [-version 1.2.3] [-out FOLDER] [OS/ARCH...]
package main

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// repository is where mailq's module lies, seen from this one.
const repository = ".."

func main() {
	version := flag.String("version", "", "such as 1.2.3; by default from Git")
	out := flag.String("out", "dist", "the folder to write to, from the top of the repository")
	flag.Parse()
	targets := flag.Args()
	if len(targets) == 0 {
		targets = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64"}
	}
	if err := run(*version, *out, targets); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

type release struct {
	version   string
	date      time.Time
	out       string
	checksums strings.Builder
}

var semanticVersion = regexp.MustCompile(`^\d+\.\d+\.\d+(-[0-9A-Za-z.]+)?(\+[0-9A-Za-z.]+)?$`)

func run(version, out string, targets []string) (err error) {
	if version == "" {
		if version, err = versionFromGit(); err != nil {
			return fmt.Errorf("Git does not know the version, so give it with -version: %w", err) //nolint:staticcheck // a name
		}
	}
	r := &release{version: strings.TrimPrefix(version, "v"), date: commitDate(), out: out}
	if !semanticVersion.MatchString(r.version) {
		return fmt.Errorf("the version %q is not like 1.2.3 or 1.2.3-rc.1", version)
	}
	if !filepath.IsAbs(out) {
		r.out = filepath.Join(repository, out)
	}
	if err := os.MkdirAll(r.out, 0o755); err != nil {
		return err
	}
	for _, target := range targets {
		if err := r.build(target); err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
	}
	return os.WriteFile(filepath.Join(r.out, "SHA256SUMS"), []byte(r.checksums.String()), 0o644)
}

// build writes all that there is for one system.
func (r *release) build(target string) error {
	system, arch, found := strings.Cut(target, "/")
	if !found {
		return errors.New("a target is written like linux/amd64, after any flags")
	}
	scratch, err := os.MkdirTemp("", "mailq-release-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	binary := filepath.Join(scratch, "mailq")
	if system == "windows" {
		binary += ".exe"
	}
	compile := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w -X main.releaseVersion=v"+r.version, "-o", binary, "./cmd/mailq")
	compile.Dir, compile.Stderr = repository, os.Stderr
	compile.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch)
	if err := compile.Run(); err != nil {
		return err
	}

	files, err := archiveFiles(system, binary)
	if err != nil {
		return err
	}
	folder, suffix, pack := fmt.Sprintf("mailq_%s_%s_%s", r.version, system, arch), ".tar.gz", r.writeTar
	if system == "windows" {
		suffix, pack = ".zip", r.writeZip
	}
	if err := r.write(folder+suffix, func(w io.Writer) error { return pack(w, folder, files) }); err != nil || system != "linux" {
		return err
	}
	return r.write(fmt.Sprintf("mailq_%s_%s.deb", r.version, arch), func(w io.Writer) error { return r.writeDeb(w, arch, binary) })
}

// write makes one file of the release, and notes its checksum.
func (r *release) write(name string, content func(io.Writer) error) error {
	file, err := os.Create(filepath.Join(r.out, name))
	if err != nil {
		return err
	}
	sum := sha256.New()
	if err := errors.Join(content(io.MultiWriter(file, sum)), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	fmt.Fprintf(&r.checksums, "%x  %s\n", sum.Sum(nil), name)
	fmt.Println(name)
	return nil
}
