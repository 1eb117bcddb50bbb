//go:build !linux

package storetest

func fastFolder() string { return "" }
