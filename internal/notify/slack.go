package notify

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"
)

const (
	slackHeader, slackSection = 150, 3000
	slackPace                 = time.Second
)

type slackPost struct {
	Text        string            `json:"text"` // for notifications
	Blocks      []slackBlock      `json:"blocks"`
	Attachments []slackAttachment `json:"attachments"` // which alone can have a colour
}

type slackAttachment struct {
	Color  string       `json:"color"`
	Blocks []slackBlock `json:"blocks"`
}

type slackBlock struct {
	Type     string      `json:"type"`
	Text     slackText   `json:"text,omitzero"`
	Elements []slackText `json:"elements,omitempty"`
}

type slackText struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// Slack posts alerts to an incoming webhook. The user to mention may be empty.
func Slack(webhook url.URL, userID string) *Destination {
	return newChat("Slack", webhook.String(), func(a Alert) slackPost {
		heading := fit(a.heading(), slackHeader, escapeSlack)
		when := fmt.Sprintf("<!date^%d^{date_short_pretty} {time_secs}|%s>", a.At.Unix(), a.At.UTC().Format(time.RFC3339))
		post := slackPost{
			Text: heading, Blocks: []slackBlock{{Type: "header", Text: slackText{"plain_text", heading}}},
			Attachments: []slackAttachment{{Color: fmt.Sprintf("#%06X", a.color()), Blocks: []slackBlock{
				{Type: "section", Text: slackText{"plain_text", fit(a.Message, slackSection, escapeSlack)}},
				{Type: "context", Elements: []slackText{{"mrkdwn", when}}},
			}}},
		}
		if mention := "<@" + userID + ">"; userID != "" {
			post.Text = mention + " " + heading
			post.Blocks = append(post.Blocks, slackBlock{Type: "section", Text: slackText{"mrkdwn", mention}})
		}
		return post
	}, readSlack)
}

var (
	escapeSlack = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
	slackCode   = regexp.MustCompile(`^[a-z_]{1,60}$`) // such as channel_is_archived
)

func readSlack(r reply) replyHints {
	return replyHints{words: string(slackCode.Find(r.body)), wait: max(r.retryAfter(), slackPace), final: r.refusal()}
}
