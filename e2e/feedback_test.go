package e2e

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/mail"
	"net/smtp"
	"slices"
	"strings"
	"testing"
	"time"

	"mailq/internal/testenv"
	"mailq/internal/testenv/smtptest"
)

const feedbackSecret = "feedback+secret/" + hush

func basic(password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte("anyone:"+password))
}

func (m *mailq) postFeedback(relay, body string) response {
	return m.call("", "POST /feedback/"+relay, body, "Authorization", basic(feedbackSecret))
}

func headerOf(t *testing.T, message smtptest.Message) mail.Header {
	t.Helper()
	parsed, err := mail.ReadMessage(bytes.NewReader(message.Data))
	must(t, err)
	return parsed.Header
}

// suppressions gives the origin of each of the app's, by address.
func (m *mailq) suppressions() map[string]string {
	origins := map[string]string{}
	for _, entry := range m.suppressionsOf(appKey) {
		origins[entry.Email] = entry.Origin
	}
	return origins
}

func (e email) fates() (fates []string) {
	for _, r := range e.Recipients {
		fates = append(fates, r.Status)
	}
	return fates
}

func TestEachProvidersEventsReachTheRecordTheWebhookThePageAndTheSuppressions(t *testing.T) {
	t.Parallel()
	relayID := func(to []string) string { return "id-1-" + strings.ReplaceAll(to[0], ".", "-") }
	relay := smtptest.Start(t, smtptest.Options{})
	relay.SetScript(func(step smtptest.Step) (reply smtptest.Reply) {
		if step.Stage == smtptest.Dot {
			reply.Line = "250 Ok " + relayID(step.Recipients)
		}
		return reply
	})
	app, all := withWebhooks(t)
	providers := slices.Sorted(maps.Keys(providerEvents))
	all["RELAYS"], all["WORKERS"] = strings.Join(providers, ","), "1"
	for _, name := range providers {
		for setting, value := range (settings{"HOST": relay.Host(), "PORT": fmt.Sprint(relay.Port()), "PROVIDER": name, "FROM_DOMAINS": name + ".example", "FEEDBACK_SECRET": feedbackSecret}) {
			all["RELAY_"+strings.ToUpper(name)+"_"+setting] = value
		}
	}
	m := newMailq(t, all).start()

	events := map[string]string{"delivered": "delivered", "hard": "bounced", "soft": "bounced", "complained": "complained"}
	ids := map[string]string{} // by first recipient
	for _, provider := range providers {
		for fate := range events {
			to := fate + "@" + provider + ".example.org"
			ids[to] = m.send(plain(to, fields{"from": "app@" + provider + ".example", "cc": "other@example.org"}))
		}
	}
	m.drain()
	wantSuppressed, wantHooks := map[string]string{}, map[string]string{}
	for _, message := range relay.Wait(len(ids)) {
		to := message.To[0]
		fate, provider, _ := strings.Cut(strings.TrimSuffix(to, ".example.org"), "@")
		r := report{fate, to, headerOf(t, message), relayID(message.To), time.Now()}
		m.postFeedback(provider, providerEvents[provider](r)).expect(http.StatusOK)
		m.postFeedback(provider, providerEvents[provider](r)).expect(http.StatusOK)
		r.to = "other@example.org"
		r.fate = "delivered"
		m.postFeedback(provider, providerEvents[provider](r)).expect(http.StatusOK)

		r.fate, wantHooks[to] = fate, "email."+events[fate]
		if got := m.waitFor(ids[to], events[fate]); !slices.Equal(got.fates(), []string{events[fate], "delivered"}) {
			t.Errorf("%s: %+v", to, got)
		}
		if page := m.adminPage("/admin/mail/"+ids[to], to); events[fate] == "bounced" {
			page.showing(r.reply(), r.pick("", "The address does not exist", "The mailbox is full", ""))
		}
		if origin := r.pick("", "bounce", "", "complaint"); origin != "" {
			wantSuppressed[to] = origin
		}
	}
	m.adminPage("/admin/failed", "The address does not exist", "The mailbox is full", "hard@ses.example.org")
	if got := m.suppressions(); !maps.Equal(got, wantSuppressed) {
		t.Errorf("suppressed %v", got)
	}
	if n := len(m.adminPage("/admin").captures(`(Feedback last came)`)); n != len(providers) {
		t.Errorf("the overview has heard from %d relays", n)
	}

	var signed []fields
	var types string
	testenv.Eventually(t, "a webhook for each event", func() bool {
		signed, types = nil, ""
		for _, post := range app.received() {
			event := postedAs[struct {
				Type string
				Data struct {
					EmailID string `json:"email_id"`
					To      []string
					Bounce  struct{ Type, SubType, Message string }
				}
			}](t, post)
			if to, bounce := event.Data.To, event.Data.Bounce; len(to) == 1 && wantHooks[to[0]] == event.Type {
				wantType := map[byte]string{'h': "Permanent", 's': "Transient"}[to[0][0]]
				if event.Data.EmailID != ids[to[0]] || bounce.Type != wantType || wantType != "" && (bounce.SubType == "" || bounce.Message == "") {
					t.Fatalf("the webhook %s", post.body)
				}
				types += event.Type + "\n"
				signed = append(signed, fields{"payload": post.body, "id": post.header.Get("svix-id"), "timestamp": post.header.Get("svix-timestamp"), "signature": post.header.Get("svix-signature")})
			}
		}
		return len(signed) >= len(ids)
	})
	input, _ := json.Marshal(signed)
	if got := runNode(t, "verify-webhooks.js", string(input), m.url, webhookSecret); got != types || len(signed) != len(ids) {
		t.Errorf("of %d webhooks, the SDK says %q", len(signed), got)
	}
}

// bounceOf writes a delivery status notification that quotes a header.
func bounceOf(header []byte, to, action, reply string) string {
	return fmt.Sprintf("From: MAILER-DAEMON@example.org\nMessage-ID: <%d@example.org>\nContent-Type: multipart/report; boundary=b\n\n"+
		"--b\nContent-Type: message/delivery-status\n\nFinal-Recipient: rfc822; %s\nAction: %s\nDiagnostic-Code: smtp; %s\n\n"+
		"--b\nContent-Type: message/rfc822\n\n%s\n--b--\n", time.Now().UnixNano(), to, action, reply, header)
}

func TestOnlyATrueBounceOfMailToOneAddressSuppressesAndItSurvivesAKill(t *testing.T) {
	t.Parallel()
	const unknown = "550 5.1.1 User unknown"
	relay := smtptest.Start(t, smtptest.Options{})
	secretFile := fileHolding(t, feedbackSecret+"\n")
	m := serve(t, relay, settings{"SMTP_FEEDBACK_SECRET_FILE": secretFile, "SUBMIT_LISTEN": "127.0.0.1:0"})
	ids, sent := map[string]string{}, map[string][]byte{}
	for user := range strings.FieldsSeq("full spam late away victim forger gone") {
		ids[user] = m.send(plain(user + "@example.org"))
	}
	ids["pair"] = m.send(plain("pair@example.org", fields{"cc": "partner@example.org"}))
	must(t, smtp.SendMail(m.smtpAddress(), smtp.PlainAuth("", "app", appKey, "127.0.0.1"), "app@example.com", []string{"submitted@example.org"}, []byte("Subject: Hi\r\n\r\nHi\r\n")))
	m.drain()
	for _, message := range relay.Wait(len(ids) + 1) {
		sent[strings.TrimSuffix(message.To[0], "@example.org")] = message.Data
	}
	stamp := headerOf(t, relay.Messages()[0]).Get("X-Mailq-Stamp")
	for _, id := range ids {
		if shown := m.admin("GET /emails/"+id, "").body + m.adminPage("/admin/mail/"+id).body; stamp == "" || strings.Contains(shown, stamp) {
			t.Fatalf("the stamp %q is missing, or shown", stamp)
		}
	}

	wrong := bounceOf(sent["victim"], "victim@example.org", "failed", unknown)
	for _, answer := range []response{
		m.call("", "POST /feedback/smtp", wrong), m.call(adminKey, "POST /feedback/smtp", wrong), m.call("", "POST /feedback/smtp?secret=x", wrong),
		m.call("", "POST /feedback/smtp", wrong, "Authorization", basic(adminKey)),
	} {
		if challenge := answer.expect(http.StatusUnauthorized).header.Get("WWW-Authenticate"); !strings.HasPrefix(challenge, "Basic realm=") {
			t.Errorf("the challenge is %q", challenge)
		}
	}
	m.waitForLog("wrong key")
	m.postFeedback("backup", wrong).refused(http.StatusNotFound, "not_found", "FEEDBACK_SECRET")
	m.call(feedbackSecret, "GET /emails", "").expect(http.StatusForbidden)
	for _, body := range []string{
		bounceOf(sent["full"], "full@example.org", "failed", "552 5.2.2 Mailbox full"),
		bounceOf(sent["spam"], "spam@example.org", "failed", "550 5.7.1 Blocked as spam"),
		bounceOf(sent["late"], "late@example.org", "delayed", "450 4.1.1 User unknown"),
		"From: away@example.org\nAuto-Submitted: auto-replied\n\naway@example.org: " + unknown + "\n\n" + string(sent["away"]),
		bounceOf(sent["forger"], "victim@example.org", "failed", unknown),
		bounceOf([]byte("X-Mailq-Stamp: "+strings.ReplaceAll(ids["victim"], "-", "")+"\nMessage-ID: "+m.email(ids["victim"]).MessageID+"\n"), "victim@example.org", "failed", unknown),
		bounceOf(sent["pair"], "partner@example.org", "failed", unknown),
		bounceOf(sent["submitted"], "submitted@example.org", "failed", unknown),
	} {
		m.postFeedback("smtp", body).expect(http.StatusOK)
	}

	overwriteFile(t, secretFile, "the-next-secret-"+hush)
	m.hangUp("reloaded templates")
	m.postFeedback("smtp", wrong).expect(http.StatusUnauthorized)
	m.call("", "POST /feedback/smtp?secret=the-next-secret-"+hush, bounceOf(sent["gone"], "gone@example.org", "failed", unknown), "Content-Type", "message/rfc822").expect(http.StatusOK)
	m.kill()
	if strings.Contains(m.log(), hush) {
		t.Errorf("a secret is in the log:\n%s", m.log())
	}
	m.start()
	for user, id := range ids {
		want := "sent"
		if slices.Contains([]string{"full", "spam", "pair", "gone"}, user) {
			want = "bounced"
		}
		if got := m.email(id); got.LastEvent != want {
			t.Errorf("%s is %s, not %s", user, got.LastEvent, want)
		}
	}
	if got := m.suppressions(); !maps.Equal(got, map[string]string{"gone@example.org": "bounce", "submitted@example.org": "bounce"}) {
		t.Errorf("suppressed %v", got)
	}
}

func TestTheOverviewShowsAnAdminAloneWhatToPaste(t *testing.T) {
	t.Parallel()
	const supportKey = "support-key-for-the-tests"
	m := newMailq(t, settings{
		"RELAYS": "main,backup", "OPERATORS": "ann:support:" + supportKey, "PUBLIC_URL": "https://mail.example.com",
		"RELAY_MAIN_HOST": "127.0.0.1", "RELAY_MAIN_PORT": "1", "RELAY_MAIN_PROVIDER": "postmark", "RELAY_MAIN_FEEDBACK_SECRET": feedbackSecret,
		"RELAY_BACKUP_HOST": "127.0.0.1", "RELAY_BACKUP_PORT": "1",
	}).start()
	status := []string{"No feedback has come yet", "MAILQ_RELAY_BACKUP_FEEDBACK_IMAP"}
	m.adminPage("/admin", "https://mailq:feedback+secret%2Fhush@mail.example.com/feedback/main", "Spam Complaint").showing(status...)
	if page := m.call(supportKey, "GET /admin", "").showing(status...); strings.Contains(page.body, hush) {
		t.Errorf("support sees the secret:\n%s", page.body)
	}
}

func TestWrongFeedbackSettingsAreNamed(t *testing.T) {
	t.Parallel()
	all := settings{"RELAYS": "a,b,c,d,e,f"}
	var mentions []string
	for name, c := range map[string][3]string{
		"A": {"SECRET", hush, "is shorter than"},
		"B": {"SECRET", adminKey, "is the same as MAILQ_ADMIN_KEY"},
		"C": {"IMAP", "imap://ann@mail.example.com/INBOX", "is imap://"},
		"D": {"IMAP", "imaps://ann:" + hush + "@mail.example.com", "has a password in it"},
		"E": {"IMAP", "mail.example.com:993", "is not a URL"},
		"F": {"IMAP", "imaps://mail.example.com", "names no user"},
	} {
		all["RELAY_"+name+"_HOST"], all["RELAY_"+name+"_FEEDBACK_"+c[0]] = "127.0.0.1", c[1]
		mentions = append(mentions, "MAILQ_RELAY_"+name+"_FEEDBACK_"+c[0]+" "+c[2])
	}
	newMailq(t, all).expectRun("serve", 1, mentions...)
}
