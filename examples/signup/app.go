package main

import (
	"crypto/rand"
	_ "embed"
	"errors"
	"html/template"
	"log"
	"net/http"
	"net/mail"
	"strings"
	"sync"
	"time"
)

const linkLifetime = time.Hour

//go:embed page.html
var pageSource string

type app struct {
	site  string // links are built on this, never on a request's Host header
	mailq mailq
	page  *template.Template
	// pending maps a link's token to its address. A real app keeps this in its database.
	pending sync.Map
}

// view is what page.html shows.
type view struct {
	Message    string
	AskAddress bool
	Typed      string // to correct, rather than type again
	AskConfirm bool
}

func newApp(site string, m mailq) http.Handler {
	a := &app{site: site, mailq: m, page: template.Must(template.New("page").Parse(pageSource))}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /{$}", a.offerSignUp)
	routes.HandleFunc("POST /signup", a.signUp)
	routes.HandleFunc("GET /confirm", a.offerConfirm)
	routes.HandleFunc("POST /confirm", a.confirm)
	return http.NewCrossOriginProtection().Handler(routes)
}

func (a *app) offerSignUp(w http.ResponseWriter, _ *http.Request) {
	a.show(w, http.StatusOK, view{Message: "Sign up with your email address.", AskAddress: true})
}

func (a *app) signUp(w http.ResponseWriter, r *http.Request) {
	// Exactly one address: mailq would also take a list. It makes the other checks, which ada@gmail fails.
	typed := strings.TrimSpace(r.FormValue("email"))
	notAnAddress := view{Message: "“" + typed + "” is not an email address. One looks like ada@example.org.", AskAddress: true, Typed: typed}
	if address, err := mail.ParseAddress(typed); err != nil || address.Address != typed {
		a.show(w, http.StatusUnprocessableEntity, notAnAddress)
		return
	}
	token := rand.Text()
	a.pending.Store(token, typed)
	time.AfterFunc(linkLifetime, func() { a.pending.Delete(token) })

	err := a.mailq.send(r.Context(), email{
		To:        typed,
		Template:  emailTemplate{ID: "confirm-email", Variables: map[string]string{"url": a.site + "/confirm?token=" + token}},
		ExpiresIn: linkLifetime.String(), // there is no use in delivering a dead link
	})
	if errors.Is(err, errBadAddress) {
		a.show(w, http.StatusUnprocessableEntity, notAnAddress)
		return
	} else if err != nil {
		log.Printf("queue a confirmation: %v", err)
		a.show(w, http.StatusBadGateway, view{Message: "We could not send the email. Please try again.", AskAddress: true, Typed: typed})
		return
	}
	a.show(w, http.StatusOK, view{Message: "Check your inbox: a link is on its way to " + typed + "."})
}

// offerConfirm changes nothing, because mail scanners open links too.
func (a *app) offerConfirm(w http.ResponseWriter, _ *http.Request) {
	a.show(w, http.StatusOK, view{Message: "One last step.", AskConfirm: true})
}

func (a *app) confirm(w http.ResponseWriter, r *http.Request) {
	address, ok := a.pending.LoadAndDelete(r.FormValue("token"))
	if !ok {
		a.show(w, http.StatusGone, view{Message: "This link has expired, or has been used.", AskAddress: true})
		return
	}
	a.show(w, http.StatusOK, view{Message: address.(string) + " is confirmed."})
}

func (a *app) show(w http.ResponseWriter, status int, v view) {
	w.WriteHeader(status)
	if err := a.page.Execute(w, v); err != nil {
		log.Printf("show a page: %v", err)
	}
}
