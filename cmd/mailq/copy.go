package main

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize/english"

	"mailq/internal/store"
)

type copyCommand struct {
	URL string `arg:"" help:"The postgres:// URL of an empty database. Its password may be in PGPASSWORD."`
}

func (c copyCommand) Run(ctx context.Context) error {
	database, err := configuredDatabase()
	if err != nil {
		return err
	}
	copied, err := store.Copy(ctx, database, c.URL)
	if err != nil {
		return err
	}
	fmt.Printf("Copied %s, with %s. Set MAILQ_DATABASE to the URL, and start mailq.\n", database, english.Plural(copied.Messages, "message", ""))
	if copied.Waiting > 0 {
		fmt.Println("The SQLite file", startsPaused)
	}
	if copied.Lost != nil {
		return fmt.Errorf("the copy is written, but incomplete: %w", copied.Lost)
	}
	return nil
}
