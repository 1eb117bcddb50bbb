//go:build linux

package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"
)

type options struct {
	pattern, only, bodies  string
	mailqPath, postgresURL string
	profileDir             string
	list, kills            bool
	rounds                 int
	scale                  float64
	soakFor                time.Duration
}

func parseFlags() (o options, err error) {
	flag.StringVar(&o.pattern, "run", "", "run only the cases whose name matches this `regexp`")
	flag.BoolVar(&o.list, "list", false, "list the cases, and run none")
	flag.IntVar(&o.rounds, "rounds", 3, "runs of each contender in each case")
	flag.Float64Var(&o.scale, "scale", 1, "multiply message counts, and the soak's rate, by this")
	flag.StringVar(&o.only, "only", "", "run only this `contender`: mailq, mailq-pg, postfix or baseline")
	flag.StringVar(&o.bodies, "bodies", "", "add a case for each NAME.html, with NAME.txt if there is one, in this `folder`")
	flag.StringVar(&o.mailqPath, "mailq", "", "time the binary at this `path`, and do not build ./cmd/mailq")
	flag.StringVar(&o.postgresURL, "postgres", "", "create and drop databases on the server at this `URL`, and do not start one")
	flag.StringVar(&o.profileDir, "profile", "", "have mailq write CASE.pprof, a CPU profile, to this `folder`")
	flag.DurationVar(&o.soakFor, "soak", 0, "run the soak for this long, in place of the cases")
	flag.BoolVar(&o.kills, "kills", true, "kill -9 mailq during the soak; if false, watch it for growth")
	flag.Parse()
	switch {
	case flag.NArg() > 0:
		err = fmt.Errorf("unexpected argument %q: choose cases with -run", flag.Arg(0))
	case o.rounds < 1 || !(o.scale > 0) || o.soakFor != 0 && o.soakFor < time.Second:
		err = errors.New("-rounds and -scale must be above 0, and -soak at least 1s")
	case o.profileDir != "":
		if o.profileDir, err = filepath.Abs(o.profileDir); err == nil {
			err = os.MkdirAll(o.profileDir, 0o755)
		}
	}
	return o, err
}

func (o options) selectCases() ([]benchCase, error) {
	pattern, err := regexp.Compile(o.pattern)
	if err != nil {
		return nil, fmt.Errorf("-run: %w", err)
	}
	cases := allCases()
	if o.bodies != "" {
		more, err := bodyCases(o.bodies)
		if err != nil {
			return nil, fmt.Errorf("-bodies: %w", err)
		}
		cases = append(cases, more...)
	}
	cases = slices.DeleteFunc(cases, func(c benchCase) bool {
		return !pattern.MatchString(c.name) || !slices.ContainsFunc(c.entrants, o.admits)
	})
	if len(cases) == 0 {
		return nil, errors.New("no case fits -run and -only: see -list and -help")
	}
	return cases, nil
}

func (o options) admits(e entrant) bool { return o.only == "" || o.only == e.name }

func (o options) scaled(count int) int { return max(int(float64(count)*o.scale), 1) }

func (o options) profilePath(name string) string {
	if o.profileDir == "" {
		return ""
	}
	return filepath.Join(o.profileDir, name+".pprof")
}
