package main

import (
	"context"
	"fmt"

	"mailq/internal/store"
)

type backupCommand struct {
	File string `arg:"" help:"Where to write the copy. It must not exist."`
}

func (b backupCommand) Run(ctx context.Context) error {
	env := newEnvironment()
	database := env.database(read[settings](env, "MAILQ").Database)
	if err := env.err(); err != nil {
		return err
	}
	if err := store.Backup(ctx, database, b.File); err != nil {
		return err
	}
	fmt.Printf("Copied %s to %s.\nThe copy starts paused, since the mail that waits in it may have gone out by then: POST /queue/resume sends it.\n", database, b.File)
	return nil
}
