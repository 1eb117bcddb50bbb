package main

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize/english"

	"mailq/internal/store"
)

type backupCommand struct {
	File string `arg:"" help:"Where to write the copy. It must not exist."`
}

func (b backupCommand) Run(ctx context.Context) error {
	database, err := configuredDatabase()
	if err != nil {
		return err
	}
	if err := store.Backup(ctx, database, b.File); err != nil {
		return err
	}
	fmt.Printf("Copied %s to %s.\nThe copy %s\n", database, b.File, startsPaused)
	return nil
}

type markRestoredCommand struct{}

func (markRestoredCommand) Run(ctx context.Context) error {
	database, err := configuredDatabase()
	if err != nil {
		return err
	}
	if err := store.MarkRestored(ctx, database); err != nil {
		return err
	}
	fmt.Println("The database", startsPaused)
	return nil
}

const startsPaused = "starts paused, since the mail that waits in it may have gone out by then: POST /queue/resume sends it."

func configuredDatabase() (string, error) {
	env := newEnvironment()
	database := env.database(read[settings](env, "MAILQ").Database)
	return database, env.err()
}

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
