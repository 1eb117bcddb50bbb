package feedback

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"

	"mailq/internal/mail"
	"mailq/internal/store"
)

const (
	imapTimeout = time.Minute // for one command
	firstPoll   = time.Second
	// pollEvery is for a server that tells of no new mail by itself.
	pollEvery = 30 * time.Second
	// idleFor is short of the time after which routers forget a silent connection.
	idleFor = 4 * time.Minute
	// clockSlack allows for the server's clock, where new mail is told by its time.
	clockSlack = 5 * time.Minute
)

var errSignIn = errors.New("the server does not accept the credentials")

// An imapSession has a mailbox open, read-only: not even the mark of unread mail changes.
type imapSession struct {
	client   *imapclient.Client
	selected *imap.SelectData
	arrivals chan struct{}
	watchdog *time.Timer // cuts the connection, since the client heeds neither contexts nor deadlines
	close    func()
	quietFor time.Duration // the last wait for mail, unless some has come since
	// skipsRefused passes over mail that the server will not give out, such as Exchange's that it cannot convert.
	skipsRefused bool
}

// CheckMailbox signs in and opens the folder, and reads nothing.
func (from Source) CheckMailbox(ctx context.Context, password string) error {
	session, err := from.openMailbox(ctx, password)
	if err == nil {
		_ = session.client.Logout().Wait()
		session.close()
	}
	return err
}

func (from Source) openMailbox(ctx context.Context, password string) (_ *imapSession, err error) {
	box := from.Mailbox
	conn, err := (&net.Dialer{Timeout: imapTimeout}).DialContext(ctx, "tcp", box.address())
	if err != nil {
		return nil, err
	}
	if box.plain && !conn.RemoteAddr().(*net.TCPAddr).IP.IsLoopback() {
		return nil, errors.Join(errors.New("credentials are never sent unencrypted over a network"), conn.Close())
	}
	cut := func() { _ = conn.Close() }
	s := &imapSession{arrivals: make(chan struct{}, 1), watchdog: time.AfterFunc(imapTimeout, cut)}
	unwatch := context.AfterFunc(ctx, cut)
	s.close = func() { unwatch(); s.watchdog.Stop(); cut() }
	defer func() {
		if err != nil {
			s.close()
		}
	}()
	stream := conn
	if !box.plain {
		secure := tls.Client(conn, &tls.Config{ServerName: box.host, RootCAs: from.RootCAs})
		if err := secure.HandshakeContext(ctx); err != nil {
			return nil, fmt.Errorf("no secure connection: %w", err)
		}
		stream = secure
	}
	s.client = imapclient.New(stream, &imapclient.Options{UnilateralDataHandler: &imapclient.UnilateralDataHandler{Mailbox: s.noteArrival}})
	if err := s.client.WaitGreeting(); err != nil {
		return nil, fmt.Errorf("no IMAP greeting: %w", err)
	}
	if err := s.signIn(ctx, from, password); err != nil {
		return nil, err
	}
	if s.selected, err = s.client.Select(box.folder, &imap.SelectOptions{ReadOnly: true}).Wait(); err != nil {
		return nil, fmt.Errorf("cannot open the folder %q: %w", box.folder, err)
	}
	return s, nil
}

func (s *imapSession) signIn(ctx context.Context, from Source, secret string) (err error) {
	isToken := false
	if secret == "" {
		if secret, isToken, err = from.Credential(ctx); err != nil {
			return err
		}
	}
	if isToken {
		err = s.client.Authenticate(xoauth2{from.Mailbox.user, secret})
	} else {
		err = s.client.Login(from.Mailbox.user, secret).Wait()
	}
	if refusal, ok := errors.AsType[*imap.Error](err); ok {
		return fmt.Errorf("%w: %s", errSignIn, refusal.Text)
	}
	return err
}

type xoauth2 struct{ user, token string }

func (x xoauth2) Start() (mechanism string, response []byte, err error) {
	return "XOAUTH2", []byte("user=" + x.user + "\x01auth=Bearer " + x.token + "\x01\x01"), nil
}

// Next answers a challenge, which is always an error. The server then says so in words.
func (xoauth2) Next([]byte) ([]byte, error) { return []byte{}, nil }

func (s *imapSession) noteArrival(data *imapclient.UnilateralDataMailbox) {
	if data.NumMessages != nil {
		select {
		case s.arrivals <- struct{}{}:
		default:
		}
	}
}

// unread lists the mail past the cursor. If that has no UID, it goes by the time of arrival.
func (s *imapSession) unread(cursor store.MailboxCursor) ([]imap.UID, error) {
	s.watchdog.Reset(imapTimeout)
	next := imap.UID(cursor.NextUID)
	criteria := imap.SearchCriteria{UID: []imap.UIDSet{{{Start: next}}}}
	if next == 0 {
		criteria = imap.SearchCriteria{Since: cursor.ReadAt.AddDate(0, 0, -2)} // it takes whole days, in a zone of its own
	}
	found, err := s.client.UIDSearch(&criteria, nil).Wait()
	if err != nil {
		return nil, err
	}
	// A range that is open at the end always includes the last mail.
	uids := slices.DeleteFunc(found.AllUIDs(), func(uid imap.UID) bool { return uid < next })
	if slices.Sort(uids); len(uids) > 0 {
		s.quietFor = 0
	}
	return uids, nil
}

// readReports fetches a few header fields of each mail, and more only of those that may be reports.
func (s *imapSession) readReports(uids []imap.UID, since time.Time, found func(event)) error {
	headers, err := s.fetch(&imap.FetchItemBodySection{Specifier: imap.PartSpecifierHeader, HeaderFields: reportHeaders}, uids...)
	if err != nil {
		return err
	}
	for _, header := range headers {
		if header.arrived.Before(since) || !mayBeReport(header.Received) {
			continue
		}
		reports, err := s.fetch(&imap.FetchItemBodySection{Partial: &imap.SectionPartial{Size: maxReport}}, header.uid)
		if err != nil {
			return err
		}
		for _, report := range reports { // none, if it has just been deleted
			readReport(report.Received, report.arrived, found)
		}
	}
	return nil
}

func isRefusal(err error) bool { return errors.As(err, new(*imap.Error)) }

type fetched struct {
	mail.Received
	uid     imap.UID
	arrived time.Time
}

func (s *imapSession) fetch(section *imap.FetchItemBodySection, uids ...imap.UID) (mails []fetched, err error) {
	s.watchdog.Reset(imapTimeout)
	section.Peek = true
	options := &imap.FetchOptions{UID: true, InternalDate: true, BodySection: []*imap.FetchItemBodySection{section}}
	messages, err := s.client.Fetch(imap.UIDSetNum(uids...), options).Collect()
	for _, message := range messages {
		for _, content := range message.BodySection {
			received, _ := mail.ReadReceived(content.Bytes[:min(len(content.Bytes), maxReport)])
			mails = append(mails, fetched{received, message.UID, message.InternalDate})
		}
	}
	if isRefusal(err) && s.skipsRefused {
		return mails, nil
	}
	return mails, err
}

// await returns when there may be new mail. Some servers never announce mail that comes between a search and the IDLE
// after it. Bounces come in bursts, so the next look is soon after any mail, and each further one waits twice as long.
func (s *imapSession) await() error {
	wait, wake := pollEvery, func() error { return s.client.Noop().Wait() }
	if s.client.Caps().Has(imap.CapIdle) {
		idle, err := s.client.Idle()
		if err != nil {
			return err
		}
		wait, wake = idleFor, func() error { return errors.Join(idle.Close(), idle.Wait()) }
	}
	s.quietFor = min(max(2*s.quietFor, firstPoll), wait)
	s.watchdog.Reset(s.quietFor + imapTimeout)
	select {
	case <-s.arrivals:
	case <-s.client.Closed():
	case <-time.After(s.quietFor):
	}
	s.watchdog.Reset(imapTimeout)
	return wake()
}
