package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"mailq/internal/apps"
	"mailq/internal/feedback"
	"mailq/internal/mail"
	"mailq/internal/mail/relay"
	"mailq/internal/store"
)

const checkTimeout = 10 * time.Second

type checkCommand struct {
	To string `placeholder:"ADDRESS" help:"Also send a test email to this address through each relay."`

	problems int
}

func (k *checkCommand) Run(ctx context.Context) error {
	c, err := loadConfig(false)
	if k.report("settings", "", err) {
		k.report("templates", strings.Join(c.templates.Names(), ", "), nil)
	}
	var stored []store.Domain
	if c.database != "" {
		description, err := store.Inspect(ctx, c.database)
		if err == nil {
			err = store.Check(ctx, c.database)
		}
		if err == nil {
			stored, err = store.InspectDomains(ctx, c.database)
		}
		k.report("database", description, err)
	}
	domains := apps.DistinctDomains(stored, c.signers)
	if c.composer != nil {
		c.composer.SetSigners(apps.SignersOf(domains))
	}
	k.checkRelays(ctx, c)
	k.checkDomains(ctx, c, domains)
	if k.problems > 0 {
		return errors.New("the check found problems")
	}
	return nil
}

func (k *checkCommand) checkRelays(ctx context.Context, c *config) {
	if c.relaysMisconfigured {
		fmt.Println("skip  relays: none is dialed until their settings are right")
		return
	}
	for i, r := range c.newRelays() {
		name := fmt.Sprintf("relay %s (%s:%d, TLS %s)", r.Name, r.Host, r.Port, r.TLS)
		if k.report(name, "", connect(ctx, r)) && k.To != "" && c.composer != nil {
			reply, err := sendTest(ctx, c, r, c.relays[i].domains, k.To)
			k.report("test email through "+r.Name, reply, err)
		}
		k.checkMailbox(ctx, c.relays[i].feedbackSource(r), c.feedbackSecrets[i].Mailbox)
	}
}

func (k *checkCommand) report(what, detail string, problem error) (ok bool) {
	if problem != nil {
		k.problems++
		fmt.Printf("FAIL  %s: %s\n", what, strings.ReplaceAll(problem.Error(), "\n", "\n    "))
		return false
	}
	fmt.Println(strings.TrimSuffix("ok    "+what+": "+detail, ": "))
	return true
}

func connect(ctx context.Context, r *relay.Relay) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	switch failure := r.Check(ctx); {
	case failure == nil:
		return nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded): // the failure itself would only say that we hung up
		return fmt.Errorf("%s: no answer in %s.\n  %s", failure.Stage, checkTimeout, r.Advice(failure))
	default:
		return explain(r, failure)
	}
}

func explain(r *relay.Relay, f *relay.Failure) error {
	return errors.New(strings.TrimSpace(fmt.Sprintf("%s.\n  %s\n  %s", f.Cause, f, r.Advice(f))))
}

// sendTest goes straight to the relay, so that it neither needs the queue nor disturbs it.
func sendTest(ctx context.Context, c *config, r *relay.Relay, domains []string, to string) (reply string, err error) {
	email := &mail.Email{To: mail.Addresses{to}, Subject: "Test from mailq", Text: new("mailq can send through the relay " + r.Name + ".\n")}
	if from, _ := mail.ParseAddress(c.From); len(domains) > 0 && !slices.Contains(domains, mail.Domain(from.Spec)) {
		email.From = "postmaster@" + domains[0]
	}
	if email.From == "" && c.From == "" {
		return "", errors.New("it needs a sender: set MAILQ_FROM")
	}
	message, err := c.composer.Accept(email, time.Now())
	if err != nil {
		return "", err
	}
	session, err := r.Session(ctx, true)
	if err != nil {
		return "", err
	}
	defer r.Close()
	defer session.Release()
	var data bytes.Buffer
	needs, err := c.composer.Build(&data, message, session.Wire(time.Now()))
	if err != nil {
		return "", err
	}
	t := session.Prepare(message.Sender, message.Recipients, data.Bytes(), needs)
	if !t.Hopeless() && session.Begin(t) && session.Send(t, nil) {
		session.Finish(t)
	}
	if failure := cmp.Or(t.Failures...); failure != nil {
		return "", explain(r, failure)
	}
	return t.Reply, nil
}

func (k *checkCommand) checkMailbox(ctx context.Context, from feedback.Source, password string) {
	if from.Mailbox == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	err := from.CheckMailbox(ctx, password)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) { // the error itself would only say that we hung up
		err = fmt.Errorf("no answer in %s", checkTimeout)
	}
	k.report(fmt.Sprintf("mailbox for bounces of %s (%s)", from.Name, from.Mailbox), "", err)
}
