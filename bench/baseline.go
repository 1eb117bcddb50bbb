//go:build linux

package main

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	htmltemplate "html/template"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"text/template"

	"github.com/labstack/echo/v4"
	gomail "github.com/wneessen/go-mail"
)

const baselineCommand = "baseline"

// startBaseline runs this program again as the baseline, so that its memory and CPU are its own.
func startBaseline(ctx context.Context, t *trial) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	listen, err := freeAddress()
	if err != nil {
		return err
	}
	args := []string{self, baselineCommand, "-listen", listen, "-relay-port", portOf(t.sink.addr),
		"-workers", strconv.Itoa(t.senders), "-templates", t.templatesPath()}
	return t.launch(ctx, listen, &process{args: args, log: filepath.Join(t.dir, "baseline.log"), ready: listening(listen)})
}

// A baseline is the mail queue that one would write in an afternoon: Echo, a channel, and workers that each keep a
// go-mail connection and call Send. What it holds is lost when it stops.
type baseline struct {
	queue chan *email
	texts *template.Template
	html  *htmltemplate.Template
}

func serveBaseline(args []string) error {
	flags := flag.NewFlagSet(baselineCommand, flag.ExitOnError)
	listen := flags.String("listen", "", "address for HTTP")
	port := flags.Int("relay-port", 0, "port of the relay, on loopback")
	workers := flags.Int("workers", defaultSenders, "connections to the relay")
	templates := flags.String("templates", "", "template folder")
	_ = flags.Parse(args)

	texts, textErr := template.ParseGlob(filepath.Join(*templates, templateID, "*.txt"))
	html, htmlErr := htmltemplate.ParseFiles(filepath.Join(*templates, templateID, "body.html"))
	if err := errors.Join(textErr, htmlErr); err != nil {
		return err
	}
	b := baseline{make(chan *email, 100_000), texts, html}
	for range *workers {
		relay, err := gomail.NewClient(loopback, gomail.WithTLSPolicy(gomail.NoTLS), gomail.WithPort(*port))
		if err != nil {
			return err
		}
		go b.work(relay)
	}
	e := echo.New()
	e.POST("/emails", b.accept)
	return e.Start(*listen)
}

func (b baseline) accept(c echo.Context) error {
	if c.Request().Header.Get("Authorization") != "Bearer "+apiKey {
		return echo.ErrUnauthorized
	}
	var e email
	if err := c.Bind(&e); err != nil {
		return err
	}
	if len(e.To) == 0 || e.Template != nil && e.Template.ID != templateID {
		return echo.ErrUnprocessableEntity
	}
	b.queue <- &e
	return c.JSON(http.StatusAccepted, map[string]string{"id": rand.Text()})
}

func (b baseline) work(relay *gomail.Client) {
	if err := relay.DialWithContext(context.Background()); err != nil {
		log.Fatal(err)
	}
	for e := range b.queue {
		if err := b.send(relay, e); err != nil {
			log.Print(err)
		}
	}
}

func (b baseline) send(relay *gomail.Client, e *email) error {
	if e.Template != nil {
		var subject, text, html strings.Builder
		variables := e.Template.Variables
		err := errors.Join(b.texts.ExecuteTemplate(&subject, "subject.txt", variables), b.html.Execute(&html, variables))
		if body := b.texts.Lookup("body.txt"); body != nil {
			err = errors.Join(err, body.Execute(&text, variables))
		}
		if err != nil {
			return err
		}
		e.Subject, e.Text, e.HTML = subject.String(), text.String(), html.String()
	}
	message, err := e.message()
	if err != nil {
		return err
	}
	return relay.Send(message)
}
