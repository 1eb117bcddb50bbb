package admin

import (
	"context"
	"crypto/sha256"
	"net/url"
	"sync"
	"time"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/http/gate"
)

// repeats remembers where the last few seconds' actions have led. A form that is posted again, as by a double click, is
// answered as it was the first time: the browser shows only the last answer.
type repeats struct {
	mu     sync.Mutex
	recent map[submission]func() (redirect, error)
}

type submission struct {
	by   apps.Caller
	form [sha256.Size]byte
}

const repeatsWithin = 10 * time.Second

// outliveClient lets an action finish if the browser hangs up, as it does on the first request of a double click.
func outliveClient(c echo.Context) {
	c.SetRequest(c.Request().WithContext(context.WithoutCancel(c.Request().Context())))
}

func (r *repeats) once(c echo.Context, form url.Values, do action) (redirect, error) {
	key := submission{gate.Caller(c), sha256.Sum256([]byte(c.Request().URL.Path + "?" + form.Encode()))}
	r.mu.Lock()
	if r.recent == nil {
		r.recent = map[submission]func() (redirect, error){}
	}
	if r.recent[key] == nil {
		r.recent[key] = sync.OnceValues(func() (end redirect, err error) {
			if end, err = do(c, form); err != nil {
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

func (r *repeats) forget(key submission) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.recent, key)
}
