package store_test

import (
	"flag"
	"testing"

	"mailq/internal/testenv/storetest"
)

func TestMain(m *testing.M) {
	// Half of these tests mostly wait for PostgreSQL, so more of them than cores can run at once.
	_ = flag.Set("test.parallel", "4")
	storetest.Run(m)
}
