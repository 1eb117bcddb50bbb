package mail

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"mailq/internal/input"
)

func TestFaultyEmailIsRefusedWithFieldAndCause(t *testing.T) {
	header := func(name, value string) object { return object{"headers": object{name: value}} }
	file := func(key string, value any) object {
		return object{"attachments": []object{{"filename": "a.bin", "content": "AAAA", key: value}}}
	}
	manyHeaders := object{}
	for i := range 101 {
		manyHeaders[fmt.Sprint("X-", i)] = "v"
	}
	for cause, fields := range map[string]object{
		`to[1]: "b@@example.org" is not an email address`: {"to": []string{"a@example.org", "b@@example.org"}},
		`cc[0]: "kim@example" is not`:                     {"cc": "kim@example"},
		`bcc[0]: "kim, a@example.org" is not`:             {"bcc": "kim, a@example.org"},
		`reply_to[0]: the name`:                           {"reply_to": "A\r\nB <a@example.org>"},
		"put a comma between addresses":                   {"to": "a@example.org Bo <b@example.org>"},
		"holds more than one address":                     {"from": "a@example.org, b@example.org"},
		"to has more than 50":                             {"to": strings.Repeat("a@example.org,", 51)},
		"cc has more than 50":                             {"cc": slices.Repeat([]string{"a@example.org"}, 51)},
		"subject is longer":                               {"subject": strings.Repeat("s", 5000)},
		`"X-Note" has a line break`:                       header("X-Note", "a\r\nCc: b@example.org"),
		"is not a header name":                            header("X: y\r\nZ", "v"),
		"use the bcc field":                               header("BCC", "b@example.org"),
		`"Reply-To" is read as reply_to[0]: "b@" is not`:  header("Reply-To", "b@"),
		`"Return-Path" must be one address`:               header("Return-Path", "a@example.com, b@example.com"),
		`"Return-Path" has a line break`:                  header("Return-Path", "<a@example.com>\r\nRCPT TO:<b@example.org>"),
		`"Date" must be a date`:                           header("Date", "2030-01-31"),
		"attachments[1].content is not base64":            {"attachments": []object{{"content": "AA"}, {"content": "data:text/calendar;base64,?"}}},
		`"Content-Type" cannot be given`:                  header("Content-Type", "text/html"),
		`"X-Key" has a word too long`:                     header("X-Key", strings.Repeat("k", 992)),
		`"List-Unsubscribe" must be ASCII`:                header("List-Unsubscribe", "<https://example.com/ä>"),
		`"Message-ID" must look like`:                     header("Message-ID", "a b"),
		`"X-Mailq-Prio" is not`:                           header("X-Mailq-Prio", "high"),
		"is given twice":                                  {"headers": object{"X-A": "1", "x-a": "2"}},
		"headers has more than 100":                       {"headers": manyHeaders},
		"attachments has more than 100":                   {"attachments": slices.Repeat([]object{{}}, 101)},
		"attachments[0].path":                             file("path", "https://example.com/a"),
		"attachments[0].content is not base64":            file("content", "just text!"),
		"attachments[0].content[1] must be":               file("content", []int{1, 256}),
		"attachments[0].content[0] must be":               file("content", []float64{1.5}),
		"an object as content":                            file("content", object{"0": 1}),
		"attachments[0].filename has a line break":        file("filename", "a\nb"),
		"attachments[0].filename is longer":               file("filename", strings.Repeat("n", 256)),
		"attachments[0].content_type":                     file("content_type", "text/plain\r\nX: y"),
		"attachments[0].content_id":                       file("content_id", "a>\r\nX: y"),
		"is used by an earlier":                           {"attachments": slices.Repeat([]object{{"content": "AA", "content_id": "a"}}, 2)},
		"tags[0]":                                         {"tags": []Tag{{"a\x00", "b"}}},
		`priority: "urgent"`:                              {"priority": "urgent"},
		`expires_in: "10"`:                                {"expires_in": "10"},
		`expires_in: "0s"`:                                {"expires_in": "0s"},
		`scheduled_at: "soon"`:                            {"scheduled_at": "soon"},
		"template cannot be combined":                     {"template": object{"id": "welcome"}},
	} {
		t.Run(cause, func(t *testing.T) {
			_, err := acceptJSON(bareComposer(t), requestWith(t, fields))
			refusedAs(t, err, input.Invalid, cause)
		})
	}
}

func TestAbsentRequiredFieldIsNamed(t *testing.T) {
	for field, fields := range map[string]object{
		"from":                   {"from": ""},
		"to":                     {"to": []string{}},
		"subject":                {"subject": nil},
		"html, text or template": {"text": ""},
		"template.id":            {"template": object{"variables": object{"a": 1}}},
		"attachments[0].content": {"attachments": []object{{"filename": "a"}}},
		"tags[0].name":           {"tags": []Tag{{Value: "v"}}},
	} {
		_, err := acceptJSON(bareComposer(t), requestWith(t, fields))
		refusedAs(t, err, input.Missing, field+" is required")
	}
}

func TestSizeLimitCountsDecodedBytes(t *testing.T) {
	c, err := NewComposer("Shop <shop@example.com>", nil, nil)
	noError(t, err)
	e := &Email{To: Addresses{"kim@example.org"}, Subject: "s", HTML: "h", Attachments: []Upload{{Content: FileContent{Bytes: make([]byte, MaxSize-2)}}}}
	m, err := c.Accept(e, acceptTime())
	noError(t, err)
	same(t, "size", m.Size(), MaxSize)
	same(t, "default sender", m.From, "Shop <shop@example.com>")
	e.HTML += "h"
	_, err = c.Accept(e, acceptTime())
	refusedAs(t, err, input.TooLarge, "30 MB")
}

func TestAcceptLeavesTheEmailForReuse(t *testing.T) {
	data := requestWith(t, object{"to": " A@Example.org", "headers": object{"X-A": " b ", "X-Mailq-Priority": "low"}})
	e, err := Decode(data)
	noError(t, err)
	first, err := bareComposer(t).Accept(e, acceptTime())
	noError(t, err)
	second, err := bareComposer(t).Accept(e, acceptTime())
	noError(t, err)
	fresh, err := Decode(data)
	noError(t, err)
	same(t, "email", e, fresh)
	same(t, "same Message-ID", first.MessageID == second.MessageID, false)
}

func FuzzParseAddress(f *testing.F) {
	for _, seed := range []string{`"A, \"B\"" <"a b"@bücher.example>`, "é@example.org (c)", `5" Disk <d@example.org>`, "=?utf-8?q?a=0Db?= <a@b.c>"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		address, err := ParseAddress(text)
		if err != nil {
			return
		}
		if hasControl(address.Spec) || strings.ContainsAny(address.Spec, "<>") || !isASCII(Domain(address.Spec)) {
			t.Fatalf("%q is unfit for an SMTP command", address.Spec)
		}
		again, err := ParseAddress(address.String())
		noError(t, err)
		same(t, "address read again", again, address)
	})
}
