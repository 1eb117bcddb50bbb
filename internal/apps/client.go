package apps

import (
	"net/netip"
	"slices"
	"strings"
)

// Client names who is at the other end of a connection, given as host:port: an IPv4 address, or the /64 of an IPv6
// address, since one machine often has a whole one.
func Client(peer string) netip.Prefix { return clientAt(parseHop(peer)) }

// Proxies are the networks whose word on a client's address counts.
type Proxies []netip.Prefix

// Client is like the function of that name, but looks behind proxies. Each appends its own peer to X-Forwarded-For,
// so the client is the last entry that is not one of them. Earlier entries are only that client's claim.
func (p Proxies) Client(peer string, forwardedFor []string) netip.Prefix {
	client, hops := parseHop(peer), strings.Join(forwardedFor, ",")
	for hops != "" && slices.ContainsFunc(p, func(proxy netip.Prefix) bool { return proxy.Contains(client) }) {
		comma := strings.LastIndexByte(hops, ',')
		hop := parseHop(strings.TrimSpace(hops[comma+1:]))
		if !hop.IsValid() {
			break
		}
		client, hops = hop, hops[:max(comma, 0)]
	}
	return clientAt(client)
}

// parseHop takes an address with or without a port.
func parseHop(text string) netip.Addr {
	withPort, err := netip.ParseAddrPort(text)
	addr := withPort.Addr()
	if err != nil {
		addr, _ = netip.ParseAddr(strings.Trim(text, "[]"))
	}
	return addr.Unmap().WithZone("")
}

func clientAt(addr netip.Addr) netip.Prefix {
	client, _ := addr.Prefix(min(addr.BitLen(), 64)) // the length is always in range
	return client
}

func clientName(client netip.Prefix) string {
	if client.IsSingleIP() {
		return client.Addr().String()
	}
	return client.String()
}
