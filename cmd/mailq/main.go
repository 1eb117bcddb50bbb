// Mailq is an email delivery queue: apps POST an email, and mailq keeps it on disk until a relay has it.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"
)

type commands struct {
	Dev          devCommand          `cmd:"" help:"Run on a temporary database, delivering to a built-in inbox. Needs no setting."`
	Serve        serveCommand        `cmd:"" help:"Run in production. Needs a relay and an admin key."`
	Check        checkCommand        `cmd:"" help:"Check the settings, templates, database and relays, and say what to fix."`
	Health       healthCommand       `cmd:"" help:"Exit 0 if the mailq at MAILQ_LISTEN is healthy."`
	Backup       backupCommand       `cmd:"" help:"Copy the SQLite database to a new file, also while it is in use."`
	Copy         copyCommand         `cmd:"" help:"Copy the stopped SQLite database into an empty PostgreSQL."`
	MarkRestored markRestoredCommand `cmd:"" help:"Pause a database that was restored from a snapshot, before mailq starts on it."`
	Version      versionCommand      `cmd:"" help:"Print the version."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if len(os.Args) == 1 {
		os.Args = append(os.Args, "--help")
	}
	command := kong.Parse(&commands{},
		kong.Name("mailq"),
		kong.Description("An email delivery queue: apps POST an email, and mailq keeps it on disk until a relay has it."),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.Help(printHelp),
	)
	if err := command.Run(); err != nil {
		fmt.Fprintln(os.Stderr, "mailq:", err)
		os.Exit(1)
	}
}

func printHelp(options kong.HelpOptions, command *kong.Context) error {
	if err := kong.DefaultHelpPrinter(options, command); err != nil {
		return err
	}
	return printSettings(command.Stdout)
}

type versionCommand struct{}

func (versionCommand) Run() error { //nolint:unparam // kong calls it
	fmt.Println("mailq", version())
	return nil
}

// releaseVersion is set by the linker, in a release.
var releaseVersion string

// version is the release's, or else the tag or commit that the Go toolchain stamped into the binary.
func version() string {
	if releaseVersion != "" {
		return releaseVersion
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
