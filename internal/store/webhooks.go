package store

import (
	"context"
	"slices"
	"strings"
)

// Webhooks is the lane whose jobs each tell of one mail, and hold its addresses and subject.
const Webhooks Lane = "webhook"

const aboutMail = " for email "

// WebhookSubject is what lists show of a webhook, and how retention and erasure know its mail.
func WebhookSubject(event string, mail ID) string { return event + aboutMail + mail.String() }

// mailOf reads a webhook's search text.
func mailOf(search string) ID {
	subject, _, _ := strings.Cut(search, "\n")
	_, text, _ := strings.Cut(subject, aboutMail)
	id, _ := ParseID(text)
	return id
}

// sweepDeadWebhooks deletes those whose mail is gone.
func (s *Store) sweepDeadWebhooks(ctx context.Context) (deleted int, err error) {
	for f := (Filter{Lane: Webhooks, Status: Failed}); ; {
		found := f.selection(s.Now())
		var webhooks, mail []ID
		err := s.query(ctx, `SELECT m.id, m.search`+found.sql()+` ORDER BY `+found.id+` DESC LIMIT ?`, append(found.args, batchSize)...).each(func(scan scanner) error {
			var search string
			err := scan((*int64)(&f.After), &search)
			webhooks, mail = append(webhooks, f.After), append(mail, mailOf(search))
			return err
		})
		if err != nil || len(webhooks) == 0 {
			return deleted, err
		}
		kept, err := s.query(ctx, `SELECT id FROM messages WHERE id IN `+placeholders(len(mail)), idArgs(mail)...).ids()
		var orphans []ID
		for i, id := range mail {
			if id != 0 && !slices.Contains(kept, id) {
				orphans = append(orphans, webhooks[i])
			}
		}
		if err == nil && orphans != nil {
			deleted += len(orphans)
			_, err = s.inBatches(ctx, Filter{IDs: orphans}.selection(s.Now()), (*txn).deleteDead)
		}
		if err != nil {
			return deleted, err
		}
	}
}
