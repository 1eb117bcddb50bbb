package e2e

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
)

const webhookSecret = "whsec_YS1zZWNyZXQtZm9yLXRoZS13ZWJob29rLXRlc3Rz"

// withWebhooks starts an app that checks every signature.
func withWebhooks(t *testing.T) (*standIn, settings) {
	verifier, err := standardwebhooks.NewWebhook(webhookSecret)
	must(t, err)
	app := startStandIn(t, func(r *http.Request, body []byte) error { return verifier.Verify(body, r.Header) })
	return app, settings{"WEBHOOK_URL": app.url, "WEBHOOK_SECRET": webhookSecret}
}

type webhookEvent struct {
	Type      string
	CreatedAt time.Time `json:"created_at"`
	Data      struct {
		EmailID       string    `json:"email_id"`
		MessageID     string    `json:"message_id"`
		CreatedAt     time.Time `json:"created_at"`
		From, Subject string
		To            []string
		Tags          map[string]string
		Failed        struct {
			Reason, Reply string
			Recipients    []string
		}
	}
}

func hanging(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func TestWebhooksTellOfSentDelayedAndFailedMail(t *testing.T) {
	t.Parallel()
	app, toApp := withWebhooks(t)
	m := dev(t, toApp)
	twiceDelayed := m.send(plain("defer@example.org", fields{"tags": []fields{{"name": "order", "value": "7"}}}))
	partly := m.send(plain("ada@example.org", fields{"cc": "reject@example.org"}))
	m.drain()
	events := map[string]webhookEvent{}
	for _, post := range app.wait(3) {
		event := postedAs[webhookEvent](t, post)
		events[event.Type] = event
	}
	m.stop()
	if n := len(app.received()); n != 3 || events["email.delivery_delayed"].Data.EmailID != twiceDelayed {
		t.Errorf("%d webhooks: %+v", n, events)
	}
	sent := events["email.sent"]
	if d := sent.Data; d.EmailID != twiceDelayed || d.From != "app@example.com" || !slices.Equal(d.To, []string{"defer@example.org"}) || d.Subject != "Hello" ||
		d.MessageID == "" || d.Tags["order"] != "7" || !d.CreatedAt.Before(sent.CreatedAt) || time.Since(d.CreatedAt) > time.Hour {
		t.Errorf("email.sent is %+v", sent)
	}
	if d := events["email.failed"].Data; d.EmailID != partly || d.Failed.Reason != "rejected" || !strings.HasPrefix(d.Failed.Reply, "550") ||
		!slices.Equal(d.Failed.Recipients, []string{"reject@example.org"}) {
		t.Errorf("email.failed is %+v", d)
	}
}

func TestResendsNodeSDKVerifiesOurWebhook(t *testing.T) {
	t.Parallel()
	app, toApp := withWebhooks(t)
	m := dev(t, toApp)
	m.send(plain("ada@example.org", fields{"subject": "Grüße <&> 🎉"}))
	post := app.wait(1)[0]
	signed := func(prefix, payload string) fields {
		return fields{"payload": payload, "id": post.header.Get(prefix + "id"), "timestamp": post.header.Get(prefix + "timestamp"), "signature": post.header.Get(prefix + "signature")}
	}
	input, _ := json.Marshal([]fields{signed("svix-", post.body), signed("webhook-", post.body), signed("svix-", strings.Replace(post.body, "ada", "eve", 1))})
	if got := runNode(t, "verify-webhooks.js", string(input), m.url, webhookSecret); got != "email.sent\nemail.sent\nrefused\n" {
		t.Errorf("the SDK says %q", got)
	}
}

func TestEverySentMailGetsItsEventAfterKill(t *testing.T) {
	t.Parallel()
	const mails = 200
	app, toApp := withWebhooks(t)
	app.answerWith(hanging)
	relay := smtptest.Start(t, smtptest.Options{})
	m := serve(t, relay, toApp)
	m.admin("POST /queue/pause", "")
	untold := map[string]bool{}
	for _, id := range slices.Concat(m.sendNumbered(0, mails/2), m.sendNumbered(mails/2, mails/2)) {
		untold[id] = true
	}
	m.admin("POST /queue/resume", "")
	relay.Wait(mails / 2)
	m.kill()
	unanswered := len(app.received())
	app.answerWith(nil)
	m.start()

	idOf := map[string]string{}
	testenv.Eventually(t, "an event for every mail", func() bool {
		for i, post := range app.received() {
			mail, id := postedAs[webhookEvent](t, post).Data.EmailID, post.header.Get("Webhook-Id")
			if idOf[mail] != "" && idOf[mail] != id {
				t.Fatalf("mail %s has the events %s and %s", mail, idOf[mail], id)
			}
			if idOf[mail] = id; i >= unanswered {
				delete(untold, mail)
			}
		}
		return len(untold) == 0
	})
}

func TestHangingEndpointNeitherHoldsUpMailNorFillsItsQueue(t *testing.T) {
	t.Parallel()
	app, toApp := withWebhooks(t)
	app.answerWith(hanging)
	relay := smtptest.Start(t, smtptest.Options{})
	m := serve(t, relay, toApp, settings{"QUEUE_LIMIT": "20"})
	for round := range 5 {
		m.sendNumbered(20*round, 20)
		m.drain()
	}
	// Had mail waited for even one post, that post would have timed out.
	if len(relay.Messages()) != 100 || len(app.wait(1)) == 100 || strings.Contains(m.log(), "will retry") {
		t.Errorf("%d mails and %d posts", len(relay.Messages()), len(app.received()))
	}
}

func TestDeadWebhookKeepsItsURLSecretAndGoesAgainUnderOneID(t *testing.T) {
	t.Parallel()
	app, toApp := withWebhooks(t)
	app.answerWith(answering(307, "moved from /hooks/"+hookToken, "Location", "/elsewhere/"+hookToken))
	m := dev(t, toApp, settings{"MAX_ATTEMPTS": "2", "LOG_LEVEL": "debug"})
	mail := m.send(plain("ada@example.org"))
	letter := m.waitForDeadIn("webhook", 1)[0]
	if letter.Subject != "email.sent for email "+mail || letter.Reason != "exhausted" || !strings.Contains(letter.Cause, "no redirect") || len(letter.Recipients) > 0 {
		t.Errorf("the dead letter is %+v", letter)
	}
	if shown := m.log() + m.admin("GET /dead-letters?lane=webhook", "").body; strings.Contains(shown, hookToken) || m.health().Dead != 0 {
		t.Errorf("the URL shows, or the webhook counts as mail:\n%s", shown)
	}
	app.answerWith(nil)
	m.admin("POST /dead-letters/retry", fields{"ids": []string{letter.ID}}.String())
	posts := app.wait(3)
	for _, post := range posts {
		if post.header.Get("Webhook-Id") != letter.ID || post.body != posts[0].body {
			t.Errorf("got %s: %s", post.header.Get("Webhook-Id"), post.body)
		}
	}
}

func TestUnreachableEndpointKeepsItsURLSecretAndErasureTakesItsWebhooks(t *testing.T) {
	t.Parallel()
	app, toApp := withWebhooks(t)
	app.answerWith(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	m := dev(t, toApp, settings{"MAX_ATTEMPTS": "1"})
	m.send(plain("ada@example.org"))
	kept := m.send(plain("bob@example.org"))
	m.waitForDeadIn("webhook", 2)
	m.admin("POST /erase", `{"address":"ada@example.org"}`)
	left := m.admin("GET /dead-letters?lane=webhook", "")
	if letters := parse[emailList](left).Data; len(letters) != 1 || !strings.HasSuffix(letters[0].Subject, kept) || strings.Contains(left.body+m.log(), hookToken) {
		t.Errorf("left: %s", left.body)
	}
}
