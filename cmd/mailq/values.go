package main

import (
	"errors"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"mailq/internal/mail/relay"
	"mailq/internal/queue"
)

// The types of settings. Each Decode error finishes the sentence `MAILQ_X is "value", which …`.

// A secret is never printed, and may come from the file that its _FILE variable names: see environment.secret.
type secret string

// A list is separated by commas or line breaks.
type list []string

func (l *list) Decode(text string) error { //nolint:unparam // envconfig calls it
	*l = splitList(text)
	return nil
}

func splitList(text string) (items list) {
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '\n' || r == '\r' }) {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

type count int

func (c *count) Decode(text string) error {
	n, err := strconv.Atoi(text)
	*c = count(n)
	if err != nil || n < 1 {
		return errors.New("is not a whole number above 0")
	}
	return nil
}

type port uint16

func (p *port) Decode(text string) error {
	n, err := strconv.ParseUint(text, 10, 16)
	*p = port(n)
	if err != nil || n == 0 {
		return errors.New("is not a port number")
	}
	return nil
}

// An address is a host and port to listen on.
type address string

func (a *address) Decode(text string) error {
	_, number, err := net.SplitHostPort(text)
	if _, badPort := strconv.ParseUint(number, 10, 16); err != nil || badPort != nil {
		return errors.New("is not a host and port such as 127.0.0.1:8225 or :8225")
	}
	*a = address(text)
	return nil
}

func (a address) port() int {
	_, number, _ := net.SplitHostPort(string(a))
	n, _ := strconv.Atoi(number)
	return n
}

// isExposed reports whether other machines may reach the address.
func (a address) isExposed() bool {
	host, _, err := net.SplitHostPort(string(a))
	return err == nil && !relay.IsLoopback(host)
}

// networks is a list of addresses and CIDR ranges.
type networks []netip.Prefix

func (n *networks) Decode(text string) error {
	*n = nil
	if strings.EqualFold(text, "none") {
		return nil
	}
	for _, item := range splitList(text) {
		if addr, err := netip.ParseAddr(item); err == nil {
			item = netip.PrefixFrom(addr.Unmap(), addr.Unmap().BitLen()).String()
		}
		network, err := netip.ParsePrefix(item)
		if err != nil {
			return errors.New("is not none, nor a list of addresses and networks such as 10.0.0.0/8,192.0.2.7")
		}
		*n = append(*n, network)
	}
	return nil
}

// A period is a length of time that may be zero.
type period struct{ time.Duration }

func (p *period) Decode(text string) (err error) {
	unit := time.Duration(1)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		text, unit = days+"h", 24
	}
	if p.Duration, err = time.ParseDuration(text); err != nil || p.Duration < 0 || p.Duration > 100*365*24*time.Hour/unit {
		return errors.New("is not a length of time such as 30s, 10m, 72h or 30d")
	}
	p.Duration *= unit
	return nil
}

// A duration is a period above zero.
type duration struct{ period }

func (d *duration) Decode(text string) error {
	if err := d.period.Decode(text); err != nil || d.Duration > 0 {
		return err
	}
	return errors.New("must be above zero")
}

// A rate is the time from one recipient to the next.
type rate time.Duration

func (r *rate) Decode(text string) error {
	parsed, err := queue.ParseRate(text)
	*r = rate(parsed.Spacing())
	return err
}

// spacing keeps a little under the limit, so that jitter on the way does not put one too many into the relay's window.
func (r rate) spacing() time.Duration { return time.Duration(1.02 * float64(r)) }

type toggle bool

func (t *toggle) Decode(text string) error {
	text = strings.ToLower(text)
	if *t = toggle(slices.Contains([]string{"on", "true", "yes", "1"}, text)); !bool(*t) && !slices.Contains([]string{"off", "false", "no", "0"}, text) {
		return errors.New("is neither on nor off")
	}
	return nil
}

type logLevel slog.Level

func (l *logLevel) Decode(text string) error {
	if (*slog.Level)(l).UnmarshalText([]byte(text)) != nil {
		return errors.New("is not one of debug, info, warn, error")
	}
	return nil
}

type logFormat string

func (f *logFormat) Decode(text string) error { return choose(f, text, "text", "json") }

type fullMode queue.FullMode

func (m *fullMode) Decode(text string) error {
	return choose((*queue.FullMode)(m), text, queue.RejectWhenFull, queue.WaitWhenFull, queue.DropOldest, queue.DropNewest)
}

type tlsMode relay.TLSMode

func (m *tlsMode) Decode(text string) error {
	return choose((*relay.TLSMode)(m), text, "auto", relay.UseStartTLS, relay.UseTLS, relay.NoTLS)
}

type provider string

func (p *provider) Decode(text string) error {
	return choose((*string)(p), text, relay.ProviderNames()...)
}

func choose[T ~string](into *T, text string, choices ...T) error {
	if *into = T(strings.ToLower(text)); slices.Contains(choices, *into) {
		return nil
	}
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	return errors.New("is not one of " + strings.Join(names, ", "))
}
