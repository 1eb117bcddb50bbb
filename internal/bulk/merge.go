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
)

// A merge makes one message of each row of a sheet.
type merge struct {
	*sheet
	columns
	intake   *intake.Intake
	caller   apps.Caller
	email    *mail.Email        // the request, whose address, locale and variables change with each row
	version  *template.Version  // nil without a template
	defaults template.Variables // the request's own
	locale   string             // likewise
	test     bool               // the app was in test mode at the upload, or when this run began
	hasTopic bool
	// seen holds the row that each address was accepted in. Hashes keep a million of them small.
	seen map[addressHash]int32
	seed maphash.Seed
}

// openMerge refuses whatever would be wrong with every row. The caller closes the merge.
func (j *Jobs) openMerge(ctx context.Context, file source) (m *merge, err error) {
	m = &merge{intake: j.intake, caller: file.caller, test: file.Test, seen: map[addressHash]int32{}, seed: maphash.MakeSeed()}
	if err := m.setEmail(file.Email, file.uploadedAt); err != nil {
		return nil, fmt.Errorf("email: %w", err)
	}
	if err := m.findVersion(file.Template, j.composer.TemplatesFor(m.caller.App())); err != nil {
		return nil, input.Invalidf("email: %v", err)
	}
	if err := m.shareEmail(); err != nil {
		return nil, fmt.Errorf("email: %w", err)
	}
	required, uses, err := m.templateVariables()
	if err != nil {
		return nil, err
	}
	if m.sheet, err = openSheet(ctx, file); err != nil {
		return nil, err
	}
	m.columns, err = mapColumns(m.header, file.ToColumn, uses)
	lacking := slices.DeleteFunc(required, func(name string) bool {
		return m.fills(name) || m.defaults[name] != nil || m.hasTopic && name == mail.UnsubscribeVariable
	})
	if err == nil && len(lacking) > 0 {
		err = input.Invalidf("file: template %q needs a column for %s, but the columns are %.300q",
			m.email.Template.ID, strings.Join(lacking, " and for "), strings.Join(m.header, ", "))
	}
	if err != nil {
		m.close()
		return nil, err
	}
	return m, nil
}

func (m *merge) setEmail(request []byte, uploaded time.Time) (err error) {
	if m.email, err = mail.Decode(request); err != nil {
		return err
	}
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
	e.To, m.locale = mail.Addresses{"someone@example.org"}, e.Locale
	return nil
}

// shareEmail checks what all rows have in common, and has them share it.
func (m *merge) shareEmail() error {
	// A template renders only with a row, so a body stands in for it while all else is checked.
	e, trial := m.email, *m.email
	if m.version != nil && e.HTML == "" && (e.Text == nil || *e.Text == "") {
		m.defaults, trial.From = e.Template.Variables, cmp.Or(strings.TrimSpace(e.From), m.version.From())
		trial.Template, trial.Text, trial.Subject = nil, new("text"), cmp.Or(e.Subject, "subject")
	}
	admitted, err := m.intake.Admit(m.caller, &trial)
	if err != nil {
		return err
	}
	m.test, m.hasTopic = m.test || admitted.Test, admitted.Topic != ""
	return e.Share(m.version)
}

// findVersion gives every row one version of the template: the job's own, or the current one if it has none yet.
func (m *merge) findVersion(stored []byte, current *template.Set) (err error) {
	if stored != nil {
		m.version, err = template.Compile(stored)
	} else if ref := m.email.Template; ref != nil && ref.ID != "" {
		m.version, err = current.Version(ref.ID)
	}
	return err
}

// templateVariables returns what the template needs in the request's locale, and what any translation uses.
func (m *merge) templateVariables() (required, uses []string, err error) {
	if m.version == nil {
		return nil, nil, nil
	}
	found, err := m.version.Find(m.locale)
	if err != nil {
		return nil, nil, input.Invalidf("email: %v", err)
	}
	for _, locale := range append([]string{""}, found.Locales...) {
		if translation, err := m.version.Find(locale); err == nil {
			uses = append(uses, translation.Uses()...)
		}
	}
	slices.Sort(uses)
	return found.Required(), slices.Compact(uses), nil
}

// message returns a row's message, or else why it has none.
func (m *merge) message(r row) (*intake.Admitted, *Rejection) {
	address, cause := r.address(m.to)
	var message *intake.Admitted
	if cause == nil {
		message, cause = m.accept(r, address)
	}
	if cause == nil {
		m.seen[m.hash(address)] = int32(r.number)
		return message, nil
	}
	return nil, &Rejection{Row: r.number, Address: cmp.Or(address.Spec, fmt.Sprintf("%.300s", r.cell(m.to))), Cause: cause.Error()}
}

// An addressHash is in halves, since a uint64 would pad each entry of seen by a third.
type addressHash [2]uint32

func (m *merge) hash(address mail.Address) addressHash {
	hash := maphash.String(m.seed, strings.ToLower(address.Spec))
	return addressHash{uint32(hash >> 32), uint32(hash)}
}

// remember notes a row that an earlier run has queued.
func (m *merge) remember(r row) {
	if address, err := r.address(m.to); err == nil {
		m.seen[m.hash(address)] = int32(r.number)
	}
}

func (m *merge) accept(r row, address mail.Address) (*intake.Admitted, error) {
	if err := m.fault(r); err != nil {
		return nil, err
	} else if first, repeated := m.seen[m.hash(address)]; repeated {
		return nil, fmt.Errorf("the address is repeated from row %d", first)
	}
	m.email.To[0], m.email.Locale = address.String(), cmp.Or(r.cell(m.columns.locale), m.locale)
	if m.version != nil {
		if err := m.fill(m.email.Template.Variables, r); err != nil {
			return nil, err
		}
	}
	message, err := m.intake.Admit(m.caller, m.email)
	if err != nil {
		return nil, err
	}
	message.Priority, message.Test = mail.Low, message.Test || m.test
	return message, nil
}

// fill leaves out empty cells, so that they get a default or, if there is none, reject their row.
func (m *merge) fill(variables template.Variables, r row) error {
	clear(variables)
	for _, column := range m.variables {
		switch cell := r.cell(column.index); {
		case column.index >= len(r.cells):
			return nil
		case column.Used && isFormulaError(cell):
			return fmt.Errorf("the column %.60q holds %s, a formula's error", column.Heading, cell)
		case cell != "":
			variables[column.Variable] = cell
		}
	}
	return nil
}

func isFormulaError(cell string) bool {
	switch cell {
	case "#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!":
		return true
	}
	return false
}
