package main

import (
	"encoding/base64"
	"errors"
	"net/url"
	"regexp"
	"strings"
	"unicode/utf8"

	"mailq/internal/notify"
	"mailq/internal/queue"
)

type discordSettings struct {
	WebhookURL secret      `split_words:"true" desc:"a Discord channel's webhook, for alerts"`
	Username   discordName `desc:"the name to post under; unset is the webhook's own"`
	UserID     discordUser `split_words:"true" desc:"the user whom alerts mention"`
}

type slackSettings struct {
	WebhookURL secret    `split_words:"true" desc:"a Slack incoming webhook, for alerts"`
	UserID     slackUser `split_words:"true" desc:"the member whom alerts mention"`
}

type webhookSettings struct {
	URL    secret `desc:"an endpoint that hears what becomes of every app's mail"`
	Secret secret `desc:"signs those webhooks: whsec_ and base64"`
}

// notifyConfig is where alerts and webhooks go.
type notifyConfig struct {
	chats   notify.Chats
	webhook *notify.Endpoint // nil if there is none
}

func loadNotify(env *environment, s *settings) (n notifyConfig) {
	if target, ok := secretURL(env, "MAILQ_DISCORD_WEBHOOK_URL", s.Discord.WebhookURL); ok {
		n.chats = append(n.chats, notify.Discord(target, string(s.Discord.Username), string(s.Discord.UserID)))
	}
	if target, ok := secretURL(env, "MAILQ_SLACK_WEBHOOK_URL", s.Slack.WebhookURL); ok {
		n.chats = append(n.chats, notify.Slack(target, string(s.Slack.UserID)))
	}
	if target, ok := secretURL(env, "MAILQ_WEBHOOK_URL", s.Webhook.URL); ok {
		n.webhook = notify.Setting(target, webhookSecret(env, s.Webhook.Secret))
	}
	return n
}

func (n notifyConfig) addChats(c *queue.Config) {
	for _, chat := range n.chats {
		c.Outlets = append(c.Outlets, chat.Outlet())
	}
}

// secretURL never quotes the value in a problem.
func secretURL(env *environment, name string, value secret) (target url.URL, set bool) {
	text := env.secret(name, value)
	target, err := notify.ParseURL(text)
	if text != "" && err != nil {
		env.fail("%s %v", name, err)
	}
	return target, text != ""
}

func webhookSecret(env *environment, value secret) string {
	const advice = "`echo whsec_$(openssl rand -base64 32)` makes a good one"
	text := env.secret("MAILQ_WEBHOOK_SECRET", value)
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(text, "whsec_"))
	switch {
	case text == "":
		env.fail("MAILQ_WEBHOOK_URL is set, but MAILQ_WEBHOOK_SECRET is not: %s", advice)
	case err != nil || len(key) < shortestKey:
		env.fail("MAILQ_WEBHOOK_SECRET is not whsec_ and the base64 of at least %d bytes: %s", shortestKey, advice)
	}
	return text
}

// A discordName is checked here, since Discord would refuse every post under a bad one.
type discordName string

func (n *discordName) Decode(text string) error {
	*n = discordName(text)
	if utf8.RuneCountInString(text) > 80 || regexp.MustCompile(`(?i)discord|clyde|^(everyone|here)$`).MatchString(text) {
		return errors.New(`Discord refuses: a name has at most 80 characters, holds neither "discord" nor "clyde", and is not "everyone" or "here"`) //nolint:staticcheck // Discord is a name
	}
	return nil
}

type discordUser string

func (u *discordUser) Decode(text string) error {
	return match(u, text, `^\d{1,20}$`, `is not a user's number: turn on Developer Mode in Discord, and choose "Copy User ID"`)
}

type slackUser string

func (u *slackUser) Decode(text string) error {
	return match(u, text, `^[UW][A-Z0-9]{2,30}$`, `is not an id such as U012AB3CD: choose "Copy member ID" in the member's Slack profile`)
}

func match[T ~string](into *T, text, pattern, problem string) error {
	*into = T(text)
	if !regexp.MustCompile(pattern).MatchString(text) {
		return errors.New(problem)
	}
	return nil
}
