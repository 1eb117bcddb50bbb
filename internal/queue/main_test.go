package queue_test

import (
	"flag"
	"testing"

	"mailq/internal/testenv/storetest"
)

func TestMain(m *testing.M) {
	// These tests often wait for the disk, so more of them than cores can run at once.
	_ = flag.Set("test.parallel", "4")
	storetest.Run(m)
}
