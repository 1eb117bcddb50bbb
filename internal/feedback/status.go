package feedback

import (
	"context"
	"time"
)

// A Status is how one relay's feedback is doing.
type Status struct {
	Relay    string
	Provider string
	Settings string // what the names of its settings start with
	SetUp    bool
	HeardAt  time.Time // zero if none has come

	Secret  string // for posts, if it takes any
	Console string // where the provider takes the URL for its events, if it has any
	Mailbox string
	Problem string // why the mailbox cannot be read
}

// Statuses has an entry for each relay.
func (s *Service) Statuses(ctx context.Context) (statuses []Status, err error) {
	stored, err := s.store.FeedbackSources(ctx)
	for _, from := range s.sources {
		status := Status{
			Relay: from.Name, Provider: from.Provider, Settings: from.Settings, SetUp: s.getsFeedback(from),
			Secret: s.secretsOf(from).Post, Console: providers[from.Provider].console,
		}
		if from.Mailbox != nil {
			status.Mailbox = from.Mailbox.String()
		}
		for _, row := range stored { // a mailbox's name is a URL, so it is never a relay's
			if row.Name == status.Mailbox {
				status.Problem = row.Problem
			}
			if (row.Name == status.Mailbox || row.Name == from.Name) && row.HeardAt.After(status.HeardAt) {
				status.HeardAt = row.HeardAt
			}
		}
		statuses = append(statuses, status)
	}
	return statuses, err
}

// recordHeardAt stores when feedback last came. That is only for the overview, so a failure does not fail the feedback.
func (s *Service) recordHeardAt(name string) { _ = s.store.NoteFeedback(name) }
