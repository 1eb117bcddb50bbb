//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"mailq/internal/testenv/syscallgate"
)

const (
	startLimit = time.Minute
	stopLimit  = 30 * time.Second
)

// A process is a server that runs as our child, and can be started again after it was stopped.
type process struct {
	args  []string
	env   []string // the whole environment, so that none of the user's own settings can reach a real relay
	user  *syscall.Credential
	gate  *syscallgate.Gate // if some of its system calls are to be held
	log   string
	ready func(context.Context) bool

	cmd    *exec.Cmd
	exited chan struct{}
	past   usage // up to its last stop
}

// start returns once the server is ready.
func (p *process) start(ctx context.Context) error {
	log, err := os.OpenFile(p.log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	cmd := exec.Command(p.args[0], p.args[1:]...)
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = append([]string{}, p.env...), filepath.Dir(p.log), log, log
	// A session of its own keeps Ctrl-C from the server, so that the benchmark can stop its processes in order.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM, Credential: p.user}
	release := func() {}
	if p.gate == nil {
		err = cmd.Start()
	} else {
		release, err = p.gate.Start(cmd)
	}
	if err != nil {
		return err
	}
	exited := make(chan struct{})
	p.cmd, p.exited = cmd, exited
	go func() {
		_ = cmd.Wait()
		release()
		close(exited)
	}()
	ctx, cancel := context.WithTimeoutCause(ctx, startLimit, errors.New("the server did not become ready"))
	defer cancel()
	return poll(ctx, 5*time.Millisecond, func() (bool, error) { return p.ready(ctx), p.crash() })
}

// crash returns an error if the server is not running.
func (p *process) crash() error {
	if p.cmd == nil {
		return fmt.Errorf("%s could not be started", p.args[0])
	}
	select {
	case <-p.exited:
		return fmt.Errorf("the server ended: %s", p.cmd.ProcessState)
	default:
		return nil
	}
}

// stop signals the server and waits for its end. Whatever is left of its process group is killed.
func (p *process) stop(signal syscall.Signal) {
	if p.crash() != nil {
		return
	}
	p.past = p.usage()
	_ = p.cmd.Process.Signal(signal)
	select {
	case <-p.exited:
	case <-time.After(stopLimit):
	}
	_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL)
	<-p.exited
}

// killAndStart is kill -9 and a restart. It returns how long the server took to become ready.
func (p *process) killAndStart(ctx context.Context) (time.Duration, error) {
	if err := p.crash(); err != nil {
		return 0, err
	}
	p.stop(syscall.SIGKILL)
	began := time.Now()
	err := p.start(ctx)
	return time.Since(began), err
}

// usage includes the server's runs before each restart.
func (p *process) usage() usage {
	if p.crash() != nil {
		return p.past
	}
	now := usageOf(p.cmd.Process.Pid)
	return usage{p.past.cpu + now.cpu, max(p.past.peakMB, now.peakMB)}
}

// explain adds the end of the server's log to err.
func (p *process) explain(err error) error {
	log, openErr := os.Open(p.log)
	if openErr != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	_, _ = log.Seek(-2000, io.SeekEnd) // a shorter log is read from its start
	tail, _ := io.ReadAll(log)
	return fmt.Errorf("%w\n--- end of %s ---\n%s", err, filepath.Base(p.log), bytes.TrimSpace(tail))
}

// runToEnd runs a command that prepares a server.
func runToEnd(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}
