package admin

import (
	"context"
	"crypto/sha256"
	"net/url"
	"sync"
	"time"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
)

// repeats holds the endings of the last moments' actions. A form that is posted again, as by a double click, is
// answered as it was the first time: the browser shows only the last answer.
type repeats struct {
	mu     sync.Mutex
	recent map[posting]func() (ending, error)
}

type posting struct {
	by   apps.Caller
	form [sha256.Size]byte
}

const repeatsWithin = 10 * time.Second

func (r *repeats) once(key posting, action func() (ending, error)) (ending, error) {
	r.mu.Lock()
	if r.recent == nil {
		r.recent = map[posting]func() (ending, error){}
	}
	if r.recent[key] == nil {
		r.recent[key] = sync.OnceValues(func() (end ending, err error) {
			if end, err = action(); err != nil {
				r.forget(key) // it may work the next time
			} else {
				time.AfterFunc(repeatsWithin, func() { r.forget(key) })
			}
			return end, err
		})
	}
	first := r.recent[key]
	r.mu.Unlock()
	return first()
}

func (r *repeats) forget(key posting) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.recent, key)
}

// act runs an action on a form. Only one with a time in it can be told from a new wish for the same thing.
func (s *site) act(action func(echo.Context, url.Values) (ending, error)) echo.HandlerFunc {
	return func(c echo.Context) error {
		form, err := readForm(c)
		if err != nil {
			return err
		}
		// A browser drops the first request when it makes the second.
		c.SetRequest(c.Request().WithContext(context.WithoutCancel(c.Request().Context())))
		var end ending
		if form.Has(asOfField) {
			key := posting{callerOf(c), sha256.Sum256([]byte(toQuestion(c, form).target))}
			end, err = s.repeats.once(key, func() (ending, error) { return action(c, form) })
		} else {
			end, err = action(c, form)
		}
		if err != nil {
			return err
		}
		return end.follow(c)
	}
}
