package main

import (
	"crypto/tls"
	"fmt"
	"strings"

	"mailq/internal/apps"
	"mailq/internal/feedback"
	"mailq/internal/mail"
	"mailq/internal/mail/template"
	"mailq/templates"
)

// files is what SIGHUP reads again.
type files struct {
	templates   *template.Set
	signers     []mail.Signer
	secrets     apps.Secrets
	passwords   []string         // of config.relays
	certificate *tls.Certificate // for SMTP submission
	https       *tls.Certificate

	feedbackSecrets []feedback.Secrets // of config.relays
}

func (c *config) loadFiles(env *environment) (f files) {
	var err error
	if f.templates, err = template.Load(templates.Files, c.Templates); err != nil {
		env.fail("MAILQ_TEMPLATES: %v", err)
	}
	f.signers = c.loadSigners(env)
	f.secrets, f.feedbackSecrets = c.loadSecrets(env)
	f.certificate, f.https = c.Submit.loadCertificate(env), c.TLS.load(env, "MAILQ_TLS")
	for _, r := range c.relays {
		f.passwords = append(f.passwords, env.secret(r.Settings+"_PASSWORD", r.password))
	}
	return f
}

func (c *config) loadSigners(env *environment) (signers []mail.Signer) {
	for i, entry := range c.DKIM {
		name, parts := fmt.Sprintf("MAILQ_DKIM: entry %d", i+1), strings.SplitN(entry, ":", 3)
		if len(parts) < 3 {
			env.fail("%s is not domain:selector:keyfile", name)
			break
		}
		if key := env.file(name, parts[2]); key != nil {
			signer, err := mail.LoadSigner(parts[0], parts[1], key)
			if err != nil {
				env.fail("MAILQ_DKIM: %s: %v", parts[2], err)
			}
			signers = append(signers, signer)
		}
	}
	return signers
}

func (f files) environment() apps.Environment {
	return apps.Environment{Secrets: f.secrets, Signers: f.signers}
}
