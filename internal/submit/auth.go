package submit

import (
	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"mailq/internal/apps"
)

func (s *session) AuthMechanisms() []string { return []string{sasl.Plain, sasl.Login} }

// Auth ignores the user name: the key alone says who sends.
func (s *session) Auth(mechanism string) (sasl.Server, error) {
	switch mechanism {
	case sasl.Plain:
		return sasl.NewPlainServer(func(_, _, password string) error { return s.signIn(password) }), nil
	case sasl.Login:
		return &loginServer{signIn: s.signIn}, nil
	default:
		return nil, smtp.ErrAuthUnknownMechanism
	}
}

func (s *session) signIn(password string) error {
	if s.conn.failedSignIns == maxFailedSignIns { // it was pipelined behind the last try
		return errTooManyTries
	}
	caller := s.Keys.Caller(password)
	if s.Brake.Wait(s.conn.closing, s.conn.client, caller) != nil {
		s.conn.hangUp()
		return errNotNow
	}
	if caller.May(apps.Send) {
		s.password = password
		s.conn.rest()
		return nil
	}
	if s.conn.failedSignIns++; s.conn.failedSignIns == maxFailedSignIns {
		s.conn.hangUp()
	}
	return errWrongPassword
}

// loginServer is AUTH LOGIN, for which go-sasl has only a client.
type loginServer struct {
	signIn  func(password string) error
	hasName bool
}

func (l *loginServer) Next(response []byte) (challenge []byte, done bool, err error) {
	switch {
	case l.hasName:
		return nil, true, l.signIn(string(response))
	case response == nil:
		return []byte("Username:"), false, nil
	default:
		l.hasName = true
		return []byte("Password:"), false, nil
	}
}
