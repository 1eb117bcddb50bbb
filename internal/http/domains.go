package http

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"mailq/internal/apps"
	"mailq/internal/http/gate"
	"mailq/internal/mail/dnscheck"
)

// domainRequest has all of Resend's fields. Those that are the relay's business change nothing here.
type domainRequest struct {
	Name              string       `json:"name"`
	Region            string       `json:"region"`
	CustomReturnPath  string       `json:"custom_return_path"`
	TLS               string       `json:"tls"`
	TrackingSubdomain string       `json:"tracking_subdomain"`
	OpenTracking      bool         `json:"open_tracking"`
	ClickTracking     bool         `json:"click_tracking"`
	Capabilities      capabilities `json:"capabilities"`
}

type capabilities struct {
	Sending   string `json:"sending"`
	Receiving string `json:"receiving"`
}

type shownDomain struct {
	Object       string       `json:"object"`
	ID           string       `json:"id"`
	Name         string       `json:"name"`
	App          *string      `json:"app"`
	Status       string       `json:"status"`
	Signs        bool         `json:"signs"`
	CreatedAt    time.Time    `json:"created_at"`
	Region       string       `json:"region"`
	Capabilities capabilities `json:"capabilities"`
	ReadOnly     bool         `json:"read_only"`
	Records      []dnsRecord  `json:"records,omitempty"`
}

type dnsRecord struct {
	Record  string `json:"record"`
	Name    string `json:"name"`
	Type    string `json:"type"`
	TTL     string `json:"ttl"`
	Status  string `json:"status"`
	Value   string `json:"value"`
	Message string `json:"message,omitempty"`
}

func showDomain(d apps.Domain) shownDomain {
	return shownDomain{
		Object: "domain", ID: d.ID, Name: d.Name, App: orNull(d.App), Status: d.Status, Signs: d.Signs, CreatedAt: d.CreatedAt.UTC(),
		Region: "us-east-1", Capabilities: capabilities{"enabled", "disabled"}, ReadOnly: d.FromEnvironment, // clients read the region from a closed list
	}
}

// answerDomain shows a domain with its records. Without findings, none has been looked up.
func (s *server) answerDomain(c echo.Context, status int, domain apps.Domain, findings []dnscheck.Finding) error {
	shown := showDomain(domain)
	for i, record := range s.DNS.Records(domain.Signer) {
		entry := dnsRecord{Record: record.Kind, Name: record.Name, Type: "TXT", TTL: "Auto", Status: apps.NotStarted, Value: record.Value}
		if findings != nil {
			entry.Status, entry.Message = apps.StatusOf(findings[i]), findings[i].Text
		}
		if record.Value != "" {
			shown.Records = append(shown.Records, entry)
		}
	}
	return answer(c, status, shown)
}

func readDomain(c echo.Context) (domainRequest, error) {
	request, err := decode[domainRequest](c)
	switch {
	case err != nil:
	case request.OpenTracking || request.ClickTracking:
		err = invalid("open_tracking and click_tracking: mailq tracks neither opens nor clicks")
	case request.Capabilities.Sending == "disabled" || request.Capabilities.Receiving == "enabled":
		err = invalid("capabilities: a domain of mailq's sends, and does not receive")
	}
	return request, err
}

func (s *server) addDomain(c echo.Context) error {
	request, err := readDomain(c)
	if err != nil {
		return err
	}
	domain, err := s.Apps.AddDomain(c.Request().Context(), gate.Caller(c), request.Name)
	if err != nil {
		return err
	}
	return s.answerDomain(c, http.StatusCreated, domain, nil)
}

func (s *server) listDomains(c echo.Context) error {
	now, err := s.Apps.Fresh(c.Request().Context())
	if err != nil {
		return err
	}
	return answerList(c, now.Domains(gate.Caller(c)), func(d apps.Domain) string { return d.ID }, showDomain)
}

func (s *server) getDomain(c echo.Context) error {
	domain, err := s.Apps.FindDomain(c.Request().Context(), gate.Caller(c), c.Param("id"))
	if err != nil {
		return err
	}
	var findings []dnscheck.Finding
	if domain.Status != apps.NotStarted {
		findings = s.DNS.Check(c.Request().Context(), domain.Signer)
	}
	return s.answerDomain(c, http.StatusOK, domain, findings)
}

func (s *server) updateDomain(c echo.Context) error {
	if request, err := readDomain(c); err != nil {
		return err
	} else if request.Name != "" {
		return invalid("name: a domain cannot be renamed: add the new one")
	}
	return s.getDomain(c)
}

func (s *server) verifyDomain(c echo.Context) error {
	domain, findings, err := s.Apps.VerifyDomain(c.Request().Context(), gate.Caller(c), c.Param("id"), s.DNS)
	if err != nil {
		return err
	}
	return s.answerDomain(c, http.StatusOK, domain, findings)
}

func (s *server) deleteDomain(c echo.Context) error {
	domain, err := s.Apps.DeleteDomain(c.Request().Context(), gate.Caller(c), c.Param("id"))
	if err != nil {
		return err
	}
	return answer(c, http.StatusOK, deleted{"domain", domain.ID, true})
}
