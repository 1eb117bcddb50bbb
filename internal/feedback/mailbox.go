package feedback

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"strings"

	"mailq/internal/mail/relay"
)

// A Mailbox is an IMAP folder where bounces land.
type Mailbox struct {
	host, port   string
	user, folder string
	plain        bool // without TLS
}

// ParseMailbox reads imaps://user@host/INBOX. An error's text is to follow the setting's name, and never quotes its value.
func ParseMailbox(text, defaultUser string) (*Mailbox, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "imaps" && u.Scheme != "imap" || u.Hostname() == "" || u.RawQuery+u.Fragment != "" {
		return nil, errors.New("is not a URL such as imaps://user@imap.example.com/INBOX")
	}
	m := &Mailbox{
		host: strings.ToLower(u.Hostname()), port: cmp.Or(u.Port(), map[string]string{"imap": "143", "imaps": "993"}[u.Scheme]),
		user: cmp.Or(u.User.Username(), defaultUser), folder: cmp.Or(strings.Trim(u.Path, "/"), "INBOX"), plain: u.Scheme == "imap",
	}
	switch _, hasPassword := u.User.Password(); {
	case hasPassword:
		return nil, errors.New("has a password in it: that goes in the setting whose name ends in _IMAP_PASSWORD")
	case m.plain && !relay.IsLoopback(m.host):
		return nil, errors.New("is imap://, which would send the password over the network unencrypted: use imaps://")
	case m.user == "":
		return nil, errors.New("names no user: write it as imaps://user@host/INBOX")
	}
	return m, nil
}

func (m *Mailbox) address() string { return net.JoinHostPort(m.host, m.port) }

// String is the mailbox's URL, which holds no secret.
func (m *Mailbox) String() string {
	scheme := "imaps://"
	if m.plain {
		scheme = "imap://"
	}
	return scheme + m.user + "@" + m.address() + "/" + m.folder
}
