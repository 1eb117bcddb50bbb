package main

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
)

func (s *service) reloadOnHangup(ctx context.Context) {
	for {
		select {
		case <-s.hangups:
			s.reload()
		case <-ctx.Done():
			return
		}
	}
}

// reload reads templates and key files again, and changes nothing unless all are good.
func (s *service) reload() {
	env := &environment{}
	fresh := s.loadFiles(env)
	s.lastReload.Store(env)
	if err := env.err(); err != nil {
		s.log.Error("not reloaded: keeping the old templates and keys", "error", err)
		return
	}
	s.composer.SetTemplates(fresh.templates)
	s.apps.SetEnvironment(fresh.environment())
	s.submission.certificate.Store(fresh.certificate)
	s.httpsCertificate.Store(fresh.https)
	s.setPasswords(fresh.passwords)
	s.feedback.SetSecrets(fresh.feedbackSecrets)
	s.log.Info("reloaded templates and keys")
}

func (s *service) reloadFailure() error {
	if env := s.lastReload.Load(); env != nil {
		return env.err()
	}
	return nil
}

// editReloader returns what looks at the template folder before each request, so that an edit applies to the very next one.
func (s *service) editReloader() func() {
	var mu sync.Mutex
	seen := folderState(s.Templates)
	return func() {
		mu.Lock()
		defer mu.Unlock()
		if now := folderState(s.Templates); now != seen {
			seen = now
			s.reload()
		}
	}
}

func folderState(folder string) string {
	var state strings.Builder
	files := os.DirFS(folder)
	_ = fs.WalkDir(files, ".", func(path string, _ fs.DirEntry, _ error) error {
		if info, err := fs.Stat(files, path); err == nil {
			fmt.Fprintln(&state, path, info.Size(), info.ModTime())
		}
		return nil
	})
	return state.String()
}
