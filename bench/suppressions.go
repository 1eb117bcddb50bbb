//go:build linux

package main

import (
	"context"
	"fmt"
	"time"
)

const importRate metric = "suppressions imported/s"

// importSuppressions adds addresses that are none of the recipients'.
func (t *trial) importSuppressions(ctx context.Context) error {
	const perFile = 100_000
	if t.suppressions == 0 {
		return nil
	}
	began, total := time.Now(), t.bench.scaled(t.suppressions)
	for first := 0; first < total; first += perFile {
		list := []byte("email\n")
		for n := first; n < min(first+perFile, total); n++ {
			list = fmt.Appendf(list, "gone%d@example.net\n", n)
		}
		if _, err := t.api.upload(ctx, "/suppressions/import", newUpload("suppressions.csv", list, nil)); err != nil {
			return err
		}
	}
	t.figures.add(importRate, float64(total)/time.Since(began).Seconds())
	return nil
}
