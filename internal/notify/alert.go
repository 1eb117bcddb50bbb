package notify

import (
	"strings"
	"time"

	"github.com/goccy/go-json"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"mailq/internal/mail"
	"mailq/internal/queue"
)

// A Level is how much an alert matters.
type Level string

const (
	Info    Level = "info"
	Warning Level = "warning"
	Error   Level = "error"
)

// Levels lists every Level.
func Levels() []Level { return []Level{Info, Warning, Error} }

func (l Level) look() (sign string, color int) {
	switch l {
	case Warning:
		return "⚠️", 0xFFFF00
	case Error:
		return "❌", 0xFF0000
	default:
		return "ℹ️", 0x3498DB
	}
}

// An Alert is something that a person should hear of at once. Its title and message are plain text.
type Alert struct {
	Level   Level     `json:"level"`
	Title   string    `json:"title"`
	Message string    `json:"message"`
	At      time.Time `json:"at"`
}

func (a Alert) heading() string {
	sign, _ := a.Level.look()
	return sign + " " + a.Title
}

func (a Alert) color() int {
	_, color := a.Level.look()
	return color
}

// Chats are the destinations of alerts.
type Chats []*Destination

// No chat shows more than this, so no more is stored.
const longestTitle, longestMessage = 256, 4096

// Drafts makes a job of an alert for each chat, so that each retries on its own. An empty message makes none.
func (chats Chats) Drafts(a Alert, priority mail.Priority) (drafts []queue.Draft) {
	a.Message = fit(strings.TrimSpace(a.Message), longestMessage, verbatim)
	if a.Message == "" {
		return nil
	}
	a.Title = strings.Join(strings.Fields(fit(strings.TrimSpace(a.Title), longestTitle, verbatim)), " ")
	for _, chat := range chats {
		drafts = append(drafts, draft(chat.lane, a.heading(), priority, a))
	}
	return drafts
}

// newChat is all that a provider needs: format makes its JSON of an alert, and read makes sense of its replies.
func newChat[T any](name, url string, format func(Alert) T, read func(reply) replyHints) *Destination {
	return &Destination{
		lane: queue.Lane(strings.ToLower(name)), name: name, url: url, read: read,
		whenGone: "no longer knows this webhook: it needs a new URL",
		senders:  1, // which keeps alerts in order
		compose: func(_ queue.ID, payload []byte) (request, error) {
			var a Alert
			if err := json.Unmarshal(payload, &a); err != nil {
				return request{}, err
			}
			body, err := json.Marshal(format(a))
			return request{body: body}, err
		},
	}
}

func number(n int) string { return message.NewPrinter(language.English).Sprint(n) }

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}
