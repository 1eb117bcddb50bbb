package notify

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/goccy/go-json"
)

const discordTitle, discordDescription = 256, 4096

type discordPost struct {
	Username        string          `json:"username,omitempty"`
	Content         string          `json:"content,omitempty"`
	Embeds          []discordEmbed  `json:"embeds"`
	AllowedMentions discordMentions `json:"allowed_mentions"`
}

type discordEmbed struct {
	Title       string `json:"title"`
	Description string `json:"description"`
	Color       int    `json:"color"`
	Timestamp   string `json:"timestamp"`
}

type discordMentions struct {
	Parse []string `json:"parse"` // empty, which disarms every mention but those of Users
	Users []string `json:"users,omitempty"`
}

// Discord posts alerts to a channel's webhook. The bot's name and the user to mention may be empty.
func Discord(webhook url.URL, botName, userID string) *Destination {
	// Without wait, Discord reports success before it has saved the message.
	query := webhook.Query()
	query.Set("wait", "true")
	webhook.RawQuery = query.Encode()
	return newChat("Discord", webhook.String(), func(a Alert) discordPost {
		post := discordPost{Username: botName, AllowedMentions: discordMentions{Parse: []string{}}, Embeds: []discordEmbed{{
			Title: fit(a.heading(), discordTitle, escapeDiscord), Description: fit(a.Message, discordDescription, escapeDiscord),
			Color: a.color(), Timestamp: a.At.UTC().Format(time.RFC3339),
		}}}
		if userID != "" {
			post.Content, post.AllowedMentions.Users = "<@"+userID+">", []string{userID}
		}
		return post
	}, readDiscord)
}

// discordMarkup matches a link, which a backslash would break, or else text whose last character is markup.
var discordMarkup = regexp.MustCompile("(?m)https?://[^\\s<\\[\\]]+|[\\\\*_~`|<\\[\\]]|^ *-?[#>]")

func escapeDiscord(text string) string {
	return discordMarkup.ReplaceAllStringFunc(text, func(found string) string {
		if strings.HasPrefix(found, "http") {
			return found
		}
		last := len(found) - 1
		return found[:last] + `\` + found[last:]
	})
}

func readDiscord(r reply) replyHints {
	var body struct {
		Message    string      `json:"message"`
		RetryAfter json.Number `json:"retry_after"`
	}
	_ = json.Unmarshal(r.body, &body) // a proxy's error page adds nothing
	read := replyHints{words: fit(body.Message, 200, verbatim), final: r.refusal(), gone: r.status == http.StatusNotFound}
	if r.status == http.StatusTooManyRequests {
		read.wait = cmp.Or(seconds(body.RetryAfter.String()), r.retryAfter())
	} else if r.header.Get("X-RateLimit-Remaining") == "0" {
		read.wait = seconds(r.header.Get("X-RateLimit-Reset-After"))
	}
	return read
}
