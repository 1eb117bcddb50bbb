package admin

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/http/gate"
	"mailq/internal/idn"
	"mailq/internal/mail/dnscheck"
)

type domainsView struct {
	formState
	Domains []apps.Domain
	Apps    []apps.App
	AsOf    string
}

func (s *site) listDomains(c echo.Context, tried formState) error {
	now, err := s.Apps.Fresh(c.Request().Context())
	if err != nil {
		return err
	}
	view := domainsView{tried, now.Domains(gate.Caller(c)), now.Apps(gate.Caller(c)), timestamp(s.Queue.Now())}
	slices.SortStableFunc(view.Domains, func(a, b apps.Domain) int { return strings.Compare(a.Name, b.Name) })
	return show(s, c, page{File: "domains", Title: "Domains", Section: "domains", Status: tried.Refused.Status}, view)
}

func domainPath(id string) string { return "/admin/domains/" + id }

// readNewDomain returns the viewer as they act for the app that a form names, and what that app's new domain would stop.
func (s *site) readNewDomain(c echo.Context) (caller apps.Caller, stopped []apps.Use, err error) {
	ctx := c.Request().Context()
	if caller, err = s.Apps.ActFor(ctx, gate.Caller(c), c.FormValue("app")); err == nil {
		stopped, err = s.Apps.StoppedByGiving(ctx, caller.App(), c.FormValue("name"))
	}
	return caller, stopped, err
}

func (s *site) askToAddDomain(c echo.Context) error {
	caller, stopped, err := s.readNewDomain(c)
	if err != nil {
		return err
	}
	q := question{
		Title: "Give " + c.QueryParam("name") + " to " + caller.App() + "?", Count: len(stopped),
		Note: "Such mail was sent in the last 30 days, and would be refused from now on. To keep it going, give those apps those domains too.",
		Yes:  "Give it", No: "Leave it", Danger: true, Back: appPath(caller.App()),
	}
	for _, use := range stopped {
		q.Sample = append(q.Sample, cmp.Or(use.App, apps.AdminKeyName)+", from "+idn.Readable(use.Domain))
	}
	return s.ask(c, "domains", q, s.Queue.Now())
}

func (s *site) addDomain(c echo.Context, form url.Values) (redirect, error) {
	caller, stopped, err := s.readNewDomain(c)
	if err != nil {
		return redirect{}, err
	}
	if len(stopped) > 0 && !isConfirmed(form, len(stopped)) {
		return toQuestion(c, form), nil
	}
	domain, err := s.Apps.AddDomain(c.Request().Context(), caller, form.Get("name"))
	return redirect{target: domainPath(domain.ID)}, err
}

type domainView struct {
	apps.Domain
	Findings []dnscheck.Finding
}

func (s *site) showDomain(c echo.Context) error {
	domain, err := s.Apps.FindDomain(c.Request().Context(), gate.Caller(c), c.Param("id"))
	if err != nil {
		return err
	}
	return show(s, c, page{File: "domain", Title: idn.Readable(domain.Name), Section: "domains"}, domainView{domain, s.DNS.Check(c.Request().Context(), domain.Signer)})
}

func (s *site) verifyDomain(c echo.Context, _ url.Values) (redirect, error) {
	domain, findings, err := s.Apps.VerifyDomain(c.Request().Context(), gate.Caller(c), c.Param("id"), s.DNS)
	switch {
	case err != nil:
		return redirect{}, err
	case findings[0].State == dnscheck.Good:
		return redirect{domainPath(domain.ID), goodNews("The domain is verified, and its mail is signed.")}, nil
	default:
		return redirect{domainPath(domain.ID), warning("It could not be verified. " + findings[0].Text)}, nil
	}
}

func (s *site) askToDeleteDomain(c echo.Context) error {
	domain, err := s.Apps.FindDomain(c.Request().Context(), gate.Caller(c), c.Param("id"))
	if err != nil {
		return err
	}
	q := question{
		Title: "Remove " + idn.Readable(domain.Name) + "?", Yes: "Remove it", No: "Keep it", Danger: true, Back: domainPath(domain.ID),
		Note: "Unless another app has the domain too, its DKIM key is deleted, and any app without domains of its own may send from it.",
	}
	q.addFact("From the app", domain.App)
	return s.ask(c, "domains", q, s.Queue.Now())
}

func (s *site) deleteDomain(c echo.Context, _ url.Values) (redirect, error) {
	_, err := s.Apps.DeleteDomain(c.Request().Context(), gate.Caller(c), c.Param("id"))
	return redirect{"/admin/domains", goodNews("The domain is removed.")}, err
}
