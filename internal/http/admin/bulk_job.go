package admin

import (
	"context"
	"errors"
	"net/url"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/bulk"
	"mailq/internal/http/gate"
	"mailq/internal/outbox"
	"mailq/internal/queue"
)

// A bulkProgress is a job as people follow it: to them it is not done until its mail has gone.
type bulkProgress struct{ bulk.Job }

// Finished counts the rows that nothing more will happen to.
func (p bulkProgress) Finished() int { return p.Rows - p.Counts().Waiting }

func (p bulkProgress) Active() bool {
	return p.Status == bulk.Waiting || p.Status == bulk.Running || p.Status == bulk.Paused || p.Mail.Unsent > 0
}

// Waits says what keeps the job from queuing more rows, if anything does.
func (p bulkProgress) Waits() string {
	return map[bulk.Wait]string{
		bulk.ForRoom:       "It waits for room in the queue, and goes on by itself. Bulk mail may fill half of the queue, or a quarter before its scheduled time.",
		bulk.ForDisk:       "It waits for disk space, and goes on by itself. What is left is kept for other mail.",
		bulk.ForDailyLimit: "What is left of its app’s daily limit is kept for other mail. It goes on by itself at 00:00 UTC, or when the limit is raised.",
		bulk.ForRecovery:   "mailq stopped several times while it ran this job. It is about to try the job alone.",
	}[p.WaitingFor]
}

// A badge is a word, and the class that colours it.
type badge struct{ Word, Tone string }

func (p bulkProgress) Badge() badge {
	switch counts := p.Counts(); {
	case p.Status == bulk.Canceled, p.Status == bulk.Failed:
		return badge{capitalized(string(p.Status)), string(p.Status)}
	case p.Status == bulk.Paused:
		return badge{"Paused", "warn"}
	case p.WaitingFor != "", p.Status == bulk.Waiting:
		return badge{"Waiting", "queued"}
	case p.Active():
		return badge{"In progress", "queued"}
	case counts.Sent == 0:
		return badge{"Nothing sent", "failed"}
	case counts.Failed > 0:
		return badge{"Some failed", "warn"}
	default:
		return badge{"Done", "sent"}
	}
}

type bulkJobView struct {
	bulkProgress
	Problems []bulk.Rejection
	// Unsent is one of its unsent mails, which waits for what they all do.
	Unsent      *outbox.Record
	Pauses      []queue.RelayPause
	Policy      queue.Policy // its app's
	QueuePaused bool
}

func (s *site) bulkJob(c echo.Context) error {
	job, err := s.FindBulk(c)
	if err != nil {
		return err
	}
	ctx, view := c.Request().Context(), bulkJobView{bulkProgress: bulkProgress{job}, Policy: s.Queue.Policy(job.Owner)}
	problems, problemsErr := s.Bulk.Rejections(ctx, job, pageSize)
	health, healthErr := s.Queue.Health(ctx)
	if err := errors.Join(problemsErr, healthErr); err != nil {
		return err
	}
	view.Problems, view.QueuePaused = problems, health.Paused
	for _, status := range []queue.Status{queue.Pending, queue.Scheduled} {
		if job.Mail.Unsent == 0 || view.Unsent != nil {
			break
		}
		unsent, _, err := s.Outbox.List(ctx, gate.Caller(c), queue.Filter{Lane: queue.Mail, Bulk: job.ID, Status: status}, 1)
		if err != nil {
			return err
		} else if len(unsent) > 0 {
			view.Unsent, view.Pauses = &unsent[0], s.pausesHolding(gate.Caller(c), unsent[0])
		}
	}
	return show(s, c, page{File: "bulk-job", Title: job.Name, Section: "bulk", Live: view.Active()}, view)
}

func (s *site) askToCancelBulk(c echo.Context) error {
	job, err := s.FindBulk(c)
	if err != nil {
		return err
	}
	if !(bulkProgress{job}).Active() || job.Status == bulk.Canceled {
		return redirect{target: bulkPath(job.ID)}.follow(c) // the browser's Back button has led to a question that is settled
	}
	counts := job.Counts()
	q := question{
		Title: "Cancel " + counted(counts.Waiting, "unsent email") + "?", Yes: "Cancel them", No: "Go back", Back: bulkPath(job.ID), Danger: true,
		Note: "What has been sent cannot be called back. A canceled job cannot be resumed, nor its failures retried: to stop for a while, pause it.",
	}
	if job.Rows == 0 {
		q.Title = "Cancel all of its mail?"
	}
	q.addFact("File", job.Name)
	q.addFact("Message", job.Title)
	q.addFact("Sent so far", number(counts.Sent))
	return s.ask(c, "bulk", q, s.Queue.Now())
}

func (s *site) cancelBulk(c echo.Context) error {
	job, err := s.FindBulk(c)
	if err != nil {
		return err
	}
	form, err := readForm(c)
	switch {
	case err != nil:
		return err
	case !isConfirmed(form, 0):
		return toQuestion(c, url.Values{}).follow(c)
	case !(bulkProgress{job}).Active() && job.Status != bulk.Canceled:
		return redirect{bulkPath(job.ID), warning("It had finished meanwhile, so nothing was canceled.")}.follow(c)
	}
	if _, err := s.ChangeBulk(c, apps.CanceledBulk, s.Bulk.Cancel); err != nil {
		return err
	}
	return done(c, bulkPath(job.ID), "Nothing more goes out, apart from mail that was already on its way to the relay.")
}

// changeBulk makes a handler that leads back to the job's page.
func (s *site) changeBulk(audited apps.Action, change func(context.Context, bulk.Job) error) echo.HandlerFunc {
	return func(c echo.Context) error {
		id, err := s.ChangeBulk(c, audited, change)
		if err != nil {
			return err
		}
		return done(c, bulkPath(id), "")
	}
}
