package relay

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"strings"
)

// Advice says what to do about a failure, should it pause mail.
func (r *Relay) Advice(f *Failure) string {
	return strings.ReplaceAll(r.advice(f), "$", r.Settings+"_")
}

func (r *Relay) advice(f *Failure) string {
	const useOAuth = "The relay wants OAuth, not a password: set $OAUTH_TOKEN_URL, $OAUTH_CLIENT_ID and $OAUTH_CLIENT_SECRET."
	switch {
	case errors.Is(f, errNoTokenServer):
		return "If this goes on, check $OAUTH_TOKEN_URL."
	case errors.As(f, new(*net.DNSError)):
		return "The host name is unknown: check $HOST."
	case errors.As(f, new(tls.RecordHeaderError)):
		return "This port does not speak TLS from the first byte: set $TLS to starttls, or $PORT to 465."
	case errors.As(f, new(x509.UnknownAuthorityError)):
		return "The relay's certificate is from an unknown authority: if it is your own, name its file in $CA_FILE."
	case errors.As(f, new(x509.HostnameError)):
		return "The relay's certificate is for another name: put that name in $HOST."
	case errors.As(f, new(*tls.CertificateVerificationError)):
		return "The relay's certificate is not valid: renew it, or check this machine's clock."
	case errors.Is(f, errNoStartTLS):
		return "Check $PORT. For a relay on a trusted network that needs no password, set $TLS to none."
	case errors.Is(f, errUnencrypted), errors.Is(f, errNoAuth) && r.TLS == NoTLS:
		return "Set $TLS to starttls, or remove $USERNAME if the relay needs no password."
	case errors.Is(f, errNoAuth):
		return "Check $PORT, which is usually 587, or remove $USERNAME if the relay needs no password."
	case f.Stage == Connect:
		return "Nothing answers there: check $HOST, $PORT and the firewall. Many clouds block port 25."
	case f.Stage == Greeting && f.Code == 0 && r.TLS != UseTLS:
		return "The port is open but gives no greeting. It may speak TLS from the first byte: set $TLS to tls, or $PORT to 587."
	case f.means(wantsTLS):
		return "Set $TLS to starttls."
	case f.Stage == StartTLS:
		return "mailq never falls back on plaintext. If this goes on, check $PORT and $TLS, or ask the relay's operator."
	case f.Stage == Hello, f.means(badHello):
		return "The relay may dislike the name that we greet it with: set $HELO to this machine's full name."
	case f.means(noRelaying) && r.Username != "":
		return "Check that the account in $USERNAME may send from this sender to these recipients."
	case f.Trouble == Credentials && r.OAuth != nil:
		return "Check the $OAUTH_ settings, and that the app may send as the mailbox in $USERNAME."
	case errors.Is(f, errWantsOAuth), f.Enhanced == "5.7.30", f.Enhanced == "5.7.139":
		return useOAuth
	case f.Enhanced == "5.7.9":
		return "The account's own password will not do: put an app password in $PASSWORD, or use the $OAUTH_ settings."
	case f.Trouble == Credentials && r.Username == "":
		return "The relay wants us to sign in, or does not trust this machine: set $USERNAME and $PASSWORD."
	case f.Trouble == Credentials:
		return "Check $USERNAME and $PASSWORD, and that the account may send."
	case f.Trouble == Quota:
		return "Wait for the quota to renew, have it raised, or add a backup in MAILQ_RELAYS."
	case f.Trouble == Throttled:
		return "If the limit is the account's, set $RATE to it. If it is a recipient's, look for what sends them so much."
	case f.Trouble == TooManyConnections:
		return "Set $CONNECTIONS to the account's limit."
	case f.means(spam):
		return "Look at what this mail says and who gets it, and cancel it if it should not go."
	case f.Code == 0:
		return "If this goes on, look in the relay's log, and for a firewall or proxy that cuts connections."
	case f.Permanent():
		return "Read the reply, and check the account and the sender with the provider. Cancel the mail if it can never go."
	default:
		return "This often passes by itself. If it goes on, check the provider's status and the account's limits."
	}
}
