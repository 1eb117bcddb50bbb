package queue_test

import (
	"flag"
	"testing"

	"mailq/internal/testenv/storetest"
)

func TestMain(m *testing.M) {
	// Some of these tests mostly wait, so more of them than cores can run at once.
	_ = flag.Set("test.parallel", "4")
	storetest.Run(m)
}
