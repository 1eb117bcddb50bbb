package bulk

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
	"time"

	"mailq/internal/apps"
	"mailq/internal/input"
	"mailq/internal/intake"
	"mailq/internal/mail"
	"mailq/internal/mail/schedule"
	"mailq/internal/mail/template"
	"mailq/internal/sheet"
)

// A merge makes one message of each row of a sheet.
type merge struct {
	*sheet.Sheet
	*wording // its email is rewritten for each row
	columns
	intake  *intake.Intake
	caller  apps.Caller
	values  template.Variables // of the current row
	locale  string             // the request's own
	decimal string
	title   string // names the message for people
	test    bool   // the app was in test mode at the upload, or when this run began
	// seen holds the row that each address was accepted in. Hashes keep a million of them small.
	seen map[addressHash]int32
	seed maphash.Seed
}

// openMerge refuses whatever would be wrong with every row. The caller closes the merge.
func (j *Jobs) openMerge(ctx context.Context, file source) (m *merge, err error) {
	if !slices.Contains([]string{"", ".", ","}, file.Decimal) {
		return nil, input.Invalidf(`decimal: %.20q is neither "." nor ","`, file.Decimal)
	}
	m = &merge{intake: j.intake, caller: file.caller, decimal: file.Decimal, test: file.Test, seen: map[addressHash]int32{}, seed: maphash.MakeSeed()}
	if m.wording, err = j.wordingOf(file); err == nil {
		err = m.shareEmail(file.uploadedAt)
	}
	if err != nil {
		return nil, fmt.Errorf("email: %w", err)
	}
	if m.Sheet, err = file.open(ctx); err != nil {
		return nil, err
	}
	if m.columns, err = mapColumns(m.Sheet, file.Columns, m.wording); err == nil {
		err = m.checkColumns(m.Header, m.columns)
	}
	if err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

func (j *Jobs) wordingOf(file source) (*wording, error) {
	return readWording(file.instructions, j.composer.TemplatesFor(file.caller.App()))
}

// shareEmail checks all that no row changes, and has the rows' messages share it.
func (m *merge) shareEmail(uploaded time.Time) error {
	e := m.email
	if len(e.To) > 0 {
		return input.Invalidf("to: leave it out, since the addresses come from the file")
	}
	if slices.ContainsFunc(e.Headers, func(h mail.Header) bool { return strings.EqualFold(h.Name, "Message-ID") }) {
		return input.Invalidf("headers: leave out Message-ID, since each mail needs its own")
	}
	if e.ScheduledAt != "" {
		at, err := schedule.Parse(e.ScheduledAt, uploaded)
		if err != nil {
			return err
		}
		e.ScheduledAt = at.UTC().Format(time.RFC3339Nano)
	}
	m.locale, m.title, m.values = e.Locale, e.Subject, template.Variables{}
	// Stand-ins take the place of what each row fills in, so that all else can be checked now.
	e.To = mail.Addresses{"someone@example.org"}
	for _, l := range m.lines {
		*l.value = ""
		if l.value == &e.Subject {
			e.Subject = "subject"
		}
	}
	trial := *e
	if e.Template != nil {
		trial.Template, trial.Text, trial.From = nil, new("text"), cmp.Or(strings.TrimSpace(e.From), m.version.From())
		if m.templateTitle != "" {
			trial.Subject, m.title = cmp.Or(e.Subject, "subject"), strings.TrimSuffix("Template "+m.templateTitle+": "+m.title, ": ")
		}
	}
	admitted, err := m.intake.Admit(m.caller, &trial)
	if err != nil {
		return err
	}
	m.test = m.test || admitted.Test
	if admitted.Topic != "" {
		m.provide(mail.UnsubscribeVariable)
	}
	if err := e.Share(m.version); err != nil {
		return err
	}
	if m.version != nil {
		m.values = e.Template.Variables
	}
	return nil
}

// message returns a row's message, or else why it has none.
func (m *merge) message(r sheet.Row) (*intake.Admitted, *Rejection) {
	address, cause := r.Address(m.to)
	var message *intake.Admitted
	if cause == nil {
		message, cause = m.accept(r, address)
	}
	if cause == nil {
		m.seen[m.hash(address)] = int32(r.Number)
		return message, nil
	}
	return nil, rejectionOf(r, m.to, address, cause)
}

// An addressHash is in halves, since a uint64 would pad each entry of seen by a third.
type addressHash [2]uint32

func (m *merge) hash(address mail.Address) addressHash {
	hash := maphash.String(m.seed, strings.ToLower(address.Spec))
	return addressHash{uint32(hash >> 32), uint32(hash)}
}

// remember notes a row that an earlier run has queued.
func (m *merge) remember(r sheet.Row) {
	if address, err := r.Address(m.to); err == nil {
		m.seen[m.hash(address)] = int32(r.Number)
	}
}

func (m *merge) accept(r sheet.Row, address mail.Address) (*intake.Admitted, error) {
	if err := m.Fault(r); err != nil {
		return nil, err
	} else if first, repeated := m.seen[m.hash(address)]; repeated {
		return nil, fmt.Errorf("the address is repeated from row %s", rowName(m.Parts, int(first)))
	}
	m.email.To[0], m.email.Locale = address.String(), cmp.Or(r.Cell(m.columns.locale), m.locale)
	if m.version != nil || m.lines != nil {
		if err := m.fill(r); err != nil {
			return nil, err
		}
	}
	if err := m.fillLines(m.values); err != nil {
		return nil, m.blameCell(r, err)
	}
	message, err := m.intake.Admit(m.caller, m.email)
	if err != nil {
		return nil, m.blameCell(r, err)
	}
	message.Priority, message.Test = mail.Low, message.Test || m.test
	return message, nil
}
