package main

import (
	"io"
	"io/fs"
	"path/filepath"

	"github.com/goreleaser/nfpm/v2"
	"github.com/goreleaser/nfpm/v2/deb"
	"github.com/goreleaser/nfpm/v2/files"
)

func (r *release) writeDeb(w io.Writer, arch, binary string) error {
	install := func(source, destination, kind string, mode fs.FileMode) *files.Content {
		return &files.Content{Source: source, Destination: destination, Type: kind, FileInfo: &files.ContentFileInfo{Mode: mode, MTime: r.date}}
	}
	contents := files.Contents{
		install(binary, "/usr/bin/mailqd", files.TypeFile, 0o755), // /usr/bin/mailq is Postfix's, Exim's or Sendmail's
		install("mailq.service", "/usr/lib/systemd/system/mailq.service", files.TypeFile, 0o644),
		install("mailq.env", "/etc/mailq.env", files.TypeConfigNoReplace, 0o600),
		install(filepath.Join(repository, "LICENSE"), "/usr/share/doc/mailq/copyright", files.TypeFile, 0o644),
	}
	for _, name := range manual() {
		contents = append(contents, install(filepath.Join(repository, name), "/usr/share/doc/mailq/"+name, files.TypeFile, 0o644))
	}
	return deb.Default.Package(nfpm.WithDefaults(&nfpm.Info{
		Name: "mailq", Version: r.version, Arch: arch, Section: "mail", License: "MIT", MTime: r.date,
		Maintainer: "The mailq authors",
		Description: "email delivery queue\n" +
			"Apps hand it email over HTTP or SMTP, and it keeps each on disk until a relay has it.\n" +
			"The program is installed as mailqd, so that a mail server's own mailq stays as it is.",
		Overridables: nfpm.Overridables{
			Depends:  []string{"ca-certificates", "passwd"},
			Contents: contents,
			Scripts:  nfpm.Scripts{PostInstall: "debian/postinst", PreRemove: "debian/prerm", PostRemove: "debian/postrm"},
		},
	}), w)
}
