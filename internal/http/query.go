package http

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"mailq/internal/input"

	"github.com/labstack/echo/v4"
)

// takes refuses a query that cannot be read in full. A filter that was silently dropped would widen a search,
// or a deletion, to everything.
func takes(names ...string) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			address := c.Request().URL
			address.RawQuery = keepPluses(address.RawQuery)
			query, err := url.ParseQuery(address.RawQuery)
			if err != nil {
				return invalid("the query is not percent-encoded: %s", err)
			}
			for name, values := range query {
				if !slices.Contains(names, name) {
					return invalid("unknown parameter %q: this call takes %s", name, cmp.Or(strings.Join(names, ", "), "none"))
				}
				if len(values) > 1 {
					return invalid("%s is given twice", name)
				}
			}
			return next(c)
		}
	}
}

// keepPluses lets ada+test@example.org be typed as it is. An encoder that meant a space would have escaped the @.
func keepPluses(query string) string {
	pairs := strings.Split(query, "&")
	for i, pair := range pairs {
		if strings.Contains(pair, "@") {
			pairs[i] = strings.ReplaceAll(pair, "+", "%2B")
		}
	}
	return strings.Join(pairs, "&")
}

// oneOf lets an empty value pass.
func oneOf[T ~string](field string, value T, allowed []T) error {
	if value != "" && !slices.Contains(allowed, value) {
		return invalid("%s: %q is not one of %q", field, value, allowed)
	}
	return nil
}

// durationParam is zero if the query lacks it.
func durationParam(c echo.Context, name string) (time.Duration, error) {
	text := c.QueryParam(name)
	duration, err := time.ParseDuration(text)
	if text != "" && (err != nil || duration < 0) {
		return 0, invalid("%s: %q is not a duration such as 5s or 10m", name, text)
	}
	return duration, nil
}

// readTime takes an RFC 3339 time, or a day for its start in UTC.
func readTime(c echo.Context, name string, into *time.Time) error {
	text := c.QueryParam(name)
	if text == "" {
		return nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		// A zone's + arrives as a space unless it was escaped.
		if at, err := time.Parse(layout, strings.ReplaceAll(text, " ", "+")); err == nil {
			*into = time.UnixMicro(max(at.UnixMicro(), 1)) // a zero time would be no bound at all
			return nil
		}
	}
	return invalid(`%s: %s is neither a time with its zone, such as "2030-01-31T09:00:00Z", nor a day, such as "2030-01-31"`, name, input.Excerpt(text))
}

// pathParam unescapes a part of the path. Echo leaves it escaped if the request has not escaped it in the usual way.
func pathParam(c echo.Context, name string) string {
	if plain, err := url.PathUnescape(c.Param(name)); err == nil && c.Request().URL.RawPath != "" {
		return plain
	}
	return c.Param(name)
}
