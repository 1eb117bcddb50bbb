package e2e

import (
	"net"
	"regexp"
	"strings"
	"testing"

	"mailq/internal/testenv/smtptest"
)

func TestOneRunNamesEveryWrongSetting(t *testing.T) {
	t.Parallel()
	wrong := settings{
		"LISTEN": "8225", "ADMIN_KEY": hush, "API_KEYS": "app=" + hush, "METRICS_KEY_FILE": "/no/such/file", "FROM": "nobody",
		"TEMPLATES": "/no/such/folder", "WORKERS": "0", "RETRY_MIN": "10", "MAX_ATTEMPTS": "many", "MAX_AGE": "0s",
		"QUEUE_LIMIT": "1e6", "QUEUE_FULL": "drop", "KEEP_BODIES": "-1h", "LOG_LEVEL": "loud", "LOG_FORMAT": "xml", "TRUSTED_PROXIES": "nginx",
		"SMTP_HOST": "smtp://user:" + hush + "@localhost", "SMTP_PORT": "70000", "SMTP_TLS": "ssl", "SMTP_RATE": "14",
		"SMTP_PIPELINING": "maybe", "SMTP_HELO": "my host", "SMTP_CA_FILE": fileHolding(t, hush), "SMTP_FROM_DOMAINS": "a b",
		"SMTP_USERNAME": "app", "DKIM": "example.com:one:" + fileHolding(t, hush), "SUBMIT_LISTEN": "127.0.0.1:smtp2",
	}
	var names []string
	for name := range wrong {
		names = append(names, "MAILQ_"+name)
	}
	m := newMailq(t, wrong)
	m.expectRun("serve", 1, names...)
	m.expectRun("check", 1, names...)
}

func TestSettingsThatDoNotFitAreExplained(t *testing.T) {
	t.Parallel()
	const secret = hush + "-0123456789abcdef"
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer taken.Close()
	for mention, wrong := range map[string]settings{
		"MAILQ_SMTP_HOST is not set":            {"SMTP_HOST": " "},
		"MAILQ_ADMIN_KEY is not set":            {"ADMIN_KEY": ""},
		"is the same as MAILQ_ADMIN_KEY":        {"ADMIN_KEY": secret, "METRICS_KEY": secret},
		"secret 1 in MAILQ_API_KEYS is shorter": {"API_KEYS": secret + ":app"},
		"are both set: keep one":                {"ADMIN_KEY_FILE": fileHolding(t, secret)},
		"is empty":                              {"METRICS_KEY_FILE": fileHolding(t, "\r\n")},
		"MAILQ_METRICS_KEY has a line break":    {"METRICS_KEY_FILE": fileHolding(t, "# for Prometheus\n"+secret)},
		"MAILQ_METRICS_KEY_FILE: cannot read":   {"METRICS_KEY_FILE": secret},
		"is not text":                           {"DATABASE": "", "DATABASE_FILE": fileHolding(t, "SQLite format 3\x00"+hush)},
		"longer than MAILQ_RETRY_MAX":           {"RETRY_MIN": "2h"},
		"speaks TLS from the first byte":        {"SMTP_PORT": "465", "SMTP_TLS": "starttls"},
		"MAILQ_SMTP_USERNAME is not set":        {"SMTP_PASSWORD": secret},
		"MAILQ_SMTP_OAUTH_TOKEN_URL must be":    {"SMTP_USERNAME": "app", "SMTP_OAUTH_CLIENT_SECRET": secret},
		"MAILQ_RELAYS are both set":             {"RELAYS": "ses"},
		"MAILQ_RELAY_BACKUP_HOST is not set":    {"SMTP_HOST": "", "RELAYS": "ses, backup", "RELAY_SES_HOST": "127.0.0.1"},
		"MAILQ_DKIM: entry 2 is not":            {"DKIM": "example.com:one:/no/such/file," + secret},
		"cannot write in the folder /no/such":   {"DATABASE": "/no/such/mailq.db"},
		"is a folder":                           {"DATABASE": t.TempDir()},
		"MAILQ_LISTEN: listen":                  {"LISTEN": taken.Addr().String()},
		"MAILQ_SUBMIT_LISTEN: listen":           {"SUBMIT_LISTEN": taken.Addr().String()},
		"would cross the network unencrypted":   {"SUBMIT_LISTEN": ":2525", "WORKERS": "0"}, // a second fault, so that it can never listen there
		"MAILQ_SUBMIT_LISTEN has port 465":      {"SUBMIT_LISTEN": "127.0.0.1:465"},
		"a certificate and its key go together": {"SUBMIT_KEY_FILE": fileHolding(t, secret)},
		"are not a PEM certificate and its key": {"SUBMIT_CERT_FILE": fileHolding(t, secret), "SUBMIT_KEY_FILE": fileHolding(t, secret)},
		"MAILQ_ADMIN_KEY has quotes around it":  {"ADMIN_KEY": `"` + secret + `"`},
		"neither a file nor a postgres:// URL":  {"DATABASE": "mysql://app:" + secret + "@127.0.0.1:1/mailq"},
	} {
		newMailq(t, nowhere, wrong).expectRun("serve", 1, mention)
	}
}

func TestADatabasePasswordIsNeverPrinted(t *testing.T) {
	t.Parallel()
	for _, database := range []string{
		"postgres://app:hush@127.0.0.1:1/mailq",
		"postgresql://app@127.0.0.1:1/mailq?password=hush&sslmode=sometimes",
		"postgres://app:hush%zz@127.0.0.1:1/mailq",
		"postgres://localhost:hush/hush#hush@127.0.0.1:1/mailq",
		"postgres://localhost:1/hush@127.0.0.1:1/mailq",
		`"postgres://app:hush@127.0.0.1:1/mailq"`,
		"postgresql+psycopg://app:hush@127.0.0.1:1/mailq",
		"host=127.0.0.1 port=1 user=app password=hush",
	} {
		m := newMailq(t, nowhere, settings{"DATABASE": database})
		m.expectRun("check", 1, "FAIL  ")
		m.expectRun("backup copy.db", 1)
		if strings.HasPrefix(database, "postgres://app:hush@") { // the one that is right, but out of reach
			if m.startWaiting().stop(); strings.Contains(m.log(), hush) {
				t.Errorf("the log has the password:\n%s", m.log())
			}
		} else {
			m.expectRun("serve", 1, "MAILQ_DATABASE")
		}
	}
}

func TestTheComposeFilesKeysAreTakenOnlyWithTheirMailpit(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"../docker-compose.yml", "../docker-compose.postgres.yml"} {
		composed := settings{"WORKERS": "0"} // so that it never starts, and dials nothing
		for _, line := range regexp.MustCompile(`MAILQ_(\w*KEYS?|SMTP_\w+): (?:\$\{\w+:-|")?([^"}\s]+)`).FindAllStringSubmatch(contentOf(t, file), -1) {
			composed[line[1]] = line[2]
		}
		if said := newMailq(t, composed).expectRun("serve", 1, "MAILQ_WORKERS"); strings.Contains(said, "public") {
			t.Errorf("%s does not start: %s", file, said)
		}
		for _, elsewhere := range []settings{
			{"SMTP_HOST": "127.0.0.1"},
			{"SMTP_HOST": "", "RELAYS": "a,b", "RELAY_A_HOST": "mailpit", "RELAY_A_PORT": "1025", "RELAY_B_HOST": "127.0.0.1"},
		} {
			newMailq(t, composed, elsewhere).expectRun("serve", 1, "MAILQ_ADMIN_KEY is the public key", "MAILQ_API_KEYS is the public key")
		}
	}
}

func TestSecretFilesMayBeSavedByAnyEditor(t *testing.T) {
	t.Parallel()
	relay := smtptest.Start(t, smtptest.Options{Auth: []string{"PLAIN"}})
	m := serve(t, relay, settings{
		"ADMIN_KEY": "", "ADMIN_KEY_FILE": fileHolding(t, "\uFEFF"+adminKey+"\r\n"),
		"API_KEYS": "", "API_KEYS_FILE": fileHolding(t, "other: "+otherKey+"\r\n\r\napp:"+appKey+" \r\n"),
		"SMTP_USERNAME": "app", "SMTP_PASSWORD_FILE": fileHolding(t, "\xff\xfep\x00 \x00w\x00\r\x00\n\x00"),
	})
	m.waitFor(m.send(plain("ana@example.org")), "sent")
	if password := relay.Logins()[0].Secret; password != "p w" {
		t.Errorf("the relay got the password %q", password)
	}
}

func TestEmptyMeansUnsetAndOnlyStrayMailqVariablesGetAWarning(t *testing.T) {
	t.Parallel()
	relay := smtptest.Start(t, smtptest.Options{Auth: []string{"PLAIN"}})
	command := newMailq(t, via(relay), settings{
		"WORKERS": "", "DATABASE": "", "SMTP_TLS": "", "ADMIN_KEY_FILE": "", "MAX_AGE": " 3d\r", "SMTP_PASWORD": hush,
		"PORT": "tcp://127.0.0.1:8225", "SERVICE_HOST": "127.0.0.1", "PORT_8225_TCP_PROTO": "tcp",
	}).exec("check")
	command.Env = append(command.Env, "PORT=x", "USER=x", "USERNAME=x", "PASSWORD=x", "HOST=x", "TLS=x", "WORKERS=x", "DATABASE=/no/such/x")
	output, err := command.CombinedOutput()
	warnings := regexp.MustCompile(`unknown setting.*`).FindAllString(string(output), -1)
	if err != nil || len(warnings) != 1 || !strings.Contains(warnings[0], "MAILQ_SMTP_PASWORD") ||
		!strings.Contains(string(output), "to be created as mailq.db") || strings.Contains(string(output), hush) || len(relay.Logins()) > 0 {
		t.Errorf("%v, with logins %v:\n%s", err, relay.Logins(), output)
	}
}

func TestHelpListsEverySettingWithItsDefault(t *testing.T) {
	t.Parallel()
	help := newMailq(t, settings{"SMTP_PASSWORD": hush}).expectRun("--help", 0, "dev", "serve", "check", "health", "backup", "version")
	for setting := range strings.SplitSeq(`LISTEN 127.0.0.1:8225,DATABASE * mailq.db,ADMIN_KEY *,API_KEYS *,METRICS_KEY *,FROM,TEMPLATES,
		WORKERS 8,RETRY_MIN 10s,RETRY_MAX 1h,MAX_ATTEMPTS 25,MAX_AGE 72h,QUEUE_LIMIT 1000000,QUEUE_FULL reject,KEEP_BODIES 24h,
		KEEP_HISTORY 720h,KEEP_DEAD,LOG_LEVEL info,LOG_FORMAT,SMTP_HOST,SMTP_PORT 587,SMTP_USERNAME,SMTP_PASSWORD *,SMTP_TLS auto,
		SMTP_CA_FILE,SMTP_HELO,SMTP_RATE,SMTP_CONNECTIONS,SMTP_PIPELINING on,SMTP_FROM_DOMAINS,SMTP_OAUTH_TOKEN_URL,SMTP_OAUTH_CLIENT_ID,
		SMTP_OAUTH_CLIENT_SECRET *,SMTP_OAUTH_SCOPE,SMTP_OAUTH_REFRESH_TOKEN *,RELAYS,DKIM,TLS_CERT_FILE,TLS_KEY_FILE,SUBMIT_LISTEN,SUBMIT_CERT_FILE,SUBMIT_KEY_FILE,
		DISCORD_WEBHOOK_URL *,DISCORD_USERNAME,DISCORD_USER_ID,SLACK_WEBHOOK_URL *,SLACK_USER_ID,WEBHOOK_URL *,WEBHOOK_SECRET *`, ",") {
		if !strings.Contains(strings.Join(strings.Fields(help), " "), " MAILQ_"+strings.TrimSpace(setting)+" ") {
			t.Errorf("--help lacks %s", setting)
		}
	}
}
