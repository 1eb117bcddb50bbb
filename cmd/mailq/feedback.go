package main

import (
	"context"
	"fmt"
	"os"

	"mailq/internal/feedback"
	"mailq/internal/mail/inbox"
	"mailq/internal/mail/relay"
	"mailq/internal/queue"
)

// feedbackSettings say how to learn what became of a relay's mail.
type feedbackSettings struct {
	Secret       secret `desc:"turns on POST /feedback/{relay}, for the provider's events; at least 16 characters"`
	IMAP         secret `desc:"imaps://user@host/INBOX, the mailbox where bounces land"`
	IMAPPassword secret `split_words:"true" desc:"its password; unset is the relay's password or OAuth"`
}

// mailbox is nil unless one is set.
func (s *relaySettings) mailbox(env *environment, prefix string) *feedback.Mailbox {
	name := prefix + "_FEEDBACK_IMAP"
	hasPassword := s.Feedback.IMAPPassword != "" || os.Getenv(name+"_PASSWORD_FILE") != ""
	text := env.secret(name, s.Feedback.IMAP)
	if text == "" {
		if hasPassword {
			env.fail("%s is not set, so %[1]s_PASSWORD would go unused", name)
		}
		return nil
	}
	mailbox, err := feedback.ParseMailbox(text, s.Username)
	if err != nil {
		env.fail("%s %v", name, err)
	} else if !hasPassword && s.Username == "" {
		env.fail("%s_PASSWORD is not set, and the relay has no password or OAuth to use in its place", name)
	}
	return mailbox
}

// loadFeedbackSecrets checks each relay's secret as if it were a key, except that relays may share one.
func (c *config) loadFeedbackSecrets(env *environment, checkKey func(what, key string) string) (all []feedback.Secrets) {
	checked := map[string]bool{}
	for _, r := range c.relays {
		prefix := r.Settings + "_FEEDBACK"
		secrets := feedback.Secrets{Post: env.secret(prefix+"_SECRET", r.feedback.Secret), Mailbox: env.secret(prefix+"_IMAP_PASSWORD", r.feedback.IMAPPassword)}
		if !checked[secrets.Post] {
			checked[checkKey(prefix+"_SECRET", secrets.Post)] = true
		}
		all = append(all, secrets)
	}
	return all
}

func (r relayConfig) feedbackSource(running *relay.Relay) feedback.Source {
	return feedback.Source{Relay: running, Provider: r.provider, Mailbox: r.mailbox}
}

// openFeedback comes before the queue, whose couriers need its stamps.
func (s *service) openFeedback(ctx context.Context, testInbox *inbox.Inbox) (err error) {
	config := feedback.Config{Secrets: s.feedbackSecrets, Simulated: testInbox != nil}
	for i, r := range s.relays {
		config.Sources = append(config.Sources, r.feedbackSource(s.running[i]))
	}
	record := func(ctx context.Context, events []queue.Feedback) error { return s.queue.RecordFeedback(ctx, events) }
	if s.feedback, err = feedback.New(ctx, config, s.store, record, s.log); err != nil {
		return fmt.Errorf("MAILQ_DATABASE: %w", err)
	}
	if testInbox != nil {
		testInbox.Follow(func(to []string, raw []byte) { go s.feedback.Simulate(ctx, to, raw) })
	}
	return nil
}
