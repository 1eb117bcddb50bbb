package http

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/mail"
	"mailq/internal/queue"
)

type erasure struct {
	Address string `json:"address"`
}

type erased struct {
	Count     int      `json:"count"`
	Remaining *remains `json:"remaining"` // nil if the address is nowhere
}

// remains are other people's mail that names an erased address, and has yet to go out as it was accepted.
type remains struct {
	Emails   int        `json:"emails"`
	EmailIDs []queue.ID `json:"email_ids"` // the first few
	BulkIDs  []queue.ID `json:"bulk_ids"`
	Until    string     `json:"until"`
}

const maxRemainingIDs = 100

func (s *server) erase(c echo.Context) error {
	request, err := decode[erasure](c)
	if err != nil {
		return err
	}
	if request.Address == "" {
		return missing("address: say whose mail to erase")
	}
	address, err := mail.ParseAddress(request.Address)
	if err != nil {
		return invalid("address: %s", err)
	}
	ctx := c.Request().Context()
	var result erased
	result.Count, err = s.Queue.Erase(ctx, address.Spec)
	s.Audit(c, apps.Erased, apps.Messages(result.Count)) // one that failed may have deleted some
	if err != nil {
		return err
	}
	if _, err := s.Apps.Fresh(ctx); err != nil { // the address may have gone from an allow_to
		return err
	}
	bulkIDs, err := s.Bulk.Erase(ctx, address.Spec)
	if err != nil {
		return err
	}
	emailIDs, err := s.Queue.UnsentNaming(ctx, address.Spec)
	if err != nil {
		return err
	}
	if len(emailIDs)+len(bulkIDs) > 0 {
		result.Remaining = &remains{
			Emails:   len(emailIDs),
			EmailIDs: append([]queue.ID{}, emailIDs[:min(len(emailIDs), maxRemainingIDs)]...),
			BulkIDs:  append([]queue.ID{}, bulkIDs...),
			Until:    "5 minutes after this mail to others is sent, fails or is canceled",
		}
	}
	return answer(c, http.StatusOK, result)
}
