//go:build linux

package main

import (
	"context"
	"net"
)

const loopback = "127.0.0.1"

func listenOnLoopback() (net.Listener, error) { return net.Listen("tcp", loopback+":0") }

// freeAddress returns a loopback address for a child to listen on.
func freeAddress() (string, error) {
	listener, err := listenOnLoopback()
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

func portOf(addr string) string {
	_, port, _ := net.SplitHostPort(addr)
	return port
}

func listening(addr string) func(context.Context) bool {
	return func(ctx context.Context) bool {
		w, err := dial(ctx, addr)
		if err == nil {
			w.hangUp()
		}
		return err == nil
	}
}
