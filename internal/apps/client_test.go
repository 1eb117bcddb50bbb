package apps

import (
	"net/netip"
	"strings"
	"testing"
)

var proxies = Proxies{netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("::1/128")}

func TestAClientIsKnownBehindTrustedProxiesOnly(t *testing.T) {
	for _, c := range []struct{ peer, forwardedFor, want string }{
		{"192.0.2.1:5", "198.51.100.1", "192.0.2.1"},
		{"127.0.0.1:5", "", "127.0.0.1"},
		{"127.0.0.1:5", "198.51.100.1, 192.0.2.1", "192.0.2.1"},
		{"[::1]:5", "198.51.100.1\n192.0.2.1:4711,10.0.0.7", "192.0.2.1"},
		{"[::ffff:127.0.0.1]:5", "::ffff:192.0.2.1", "192.0.2.1"},
		{"127.0.0.1:5", "192.0.2.1, unknown, 10.0.0.7", "10.0.0.7"},
		{"127.0.0.1:5", "[2001:db8:1:2:3::4]", "2001:db8:1:2::/64"},
		{"[2001:db8:1:2:ffff::1%eth0]:5", "192.0.2.1", "2001:db8:1:2::/64"},
	} {
		if got := clientName(proxies.Client(c.peer, strings.Split(c.forwardedFor, "\n"))); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func FuzzAClientCannotChooseItsAddress(f *testing.F) {
	f.Add("10.0.0.1, [::1]:80,,")
	f.Fuzz(func(t *testing.T, claim string) {
		if got := proxies.Client("127.0.0.1:5", []string{claim + ", 192.0.2.1"}); got != guesser {
			t.Errorf("got %v", got)
		}
		if got := proxies.Client("127.0.0.1:5", []string{claim}); !got.IsValid() {
			t.Errorf("got %v", got)
		}
	})
}
