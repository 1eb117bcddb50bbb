package mail

import (
	"encoding/json"
	"strings"
	"testing"

	"mailq/internal/input"
)

func TestBadJSONIsExplained(t *testing.T) {
	for request, cause := range map[string]string{
		" ":                              "the request is empty",
		"to=a@example.org":               "not valid JSON",
		`{"subject":"a`:                  "not valid JSON",
		`{"subject":"a",}`:               "not valid JSON",
		`{"subject":"a"`:                 "not valid JSON",
		"{\"subject\":\"caf\xe9\"}":      "subject is not valid JSON: invalid UTF-8",
		`{} {}`:                          "more text follows",
		`[]`:                             "the request must be an object",
		`null`:                           "the request must be an object",
		`{"to":"a","to":"b"}`:            "to is given twice",
		`{"replyTo":"a"}`:                `unknown field "replyTo"`,
		`{"tags":[{"name":"a","x":{}}]}`: `unknown field "tags[0].x"`,
		`{"subject":7}`:                  "subject must be a string",
		`{"to":{"email":"a"}}`:           "to must be a string or an array of strings",
		`{"to":["a",["b"]]}`:             "to[1] must be a string",
		`{"headers":{"X-N":1}}`:          "headers.X-N must be a string",
		`{"attachments":{}}`:             "attachments must be an array",
		`{"template":"welcome"}`:         "template must be an object",
		`{"template":{"variables":7}}`:   "variables",
		`{"template":{"variables":` + strings.Repeat(`{"a":`, 1e6): "template.variables",
		`{"x":` + strings.Repeat("[", 1e6):                         `unknown field "x"`,
	} {
		_, err := Decode([]byte(request))
		refusedAs(t, err, input.Invalid, cause)
		if len(err.Error()) > 300 {
			t.Errorf("an error of %d bytes: %s", len(err.Error()), err)
		}
	}
}

func TestEmptyValuesMeanAbsent(t *testing.T) {
	for _, empty := range []string{`null`, `""`, `[ ]`} {
		request := "\uFEFF{"
		for field := range strings.FieldsSeq("from to cc bcc reply_to subject html headers tags attachments template scheduled_at priority") {
			request += `"` + field + `" : ` + empty + ",\n"
		}
		e, err := Decode([]byte(request + `"topic_id":null}`))
		noError(t, err)
		same(t, "email", *e, Email{})
	}
}

func TestDecodedEmailSharesNothingWithTheRequest(t *testing.T) {
	fields := object{
		"html": "plain", "headers": object{"X-A": "b"}, "template": object{"id": "t", "variables": object{"k": "v"}},
		"attachments": []object{{"filename": "a", "content": "BEGIN:VCALENDAR"}, {"content": "AAAA"}},
	}
	want, err := Decode(requestWith(t, fields))
	noError(t, err)
	data := requestWith(t, fields)
	got, err := Decode(data)
	noError(t, err)
	same(t, "request", data, requestWith(t, fields))
	clear(data)
	same(t, "email", got, want)
}

func TestBatchIsSplitIntoOneToAHundredEmails(t *testing.T) {
	emails, err := SplitBatch([]byte("\uFEFF" + `[ {"a":"],"} , {"b":1,"b":2},7]`))
	noError(t, err)
	same(t, "emails", emails, [][]byte{[]byte(`{"a":"],"}`), []byte(`{"b":1,"b":2}`), []byte("7")})
	_, err = SplitBatch([]byte("[" + strings.Repeat("{},", 99) + "{}]"))
	noError(t, err)
	for batch, cause := range map[string]string{
		"[]": "the batch is empty", "{}": "must be an array", "[{}": "not valid JSON", "[{}]]": "more text follows",
		"[" + strings.Repeat("{},", 100) + "{}]": "more than 100", strings.Repeat("[", 1e6): "not valid JSON",
	} {
		_, err := SplitBatch([]byte(batch))
		refusedAs(t, err, input.Invalid, cause)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(requestWith(f, object{
		"cc": []string{"É <e@example.org>"}, "html": "<p>é</p>", "headers": object{"X-A": "b"}, "tags": []Tag{{"a", "b"}}, "scheduled_at": "in 1 min",
		"attachments": []object{{"content": "AA==", "filename": "é.txt"}, {"content": object{"type": "Buffer", "data": []int{1}}, "content_id": "c"}},
	}))
	f.Add([]byte(`[{"template":{"id":"a","variables":{"b":[1.5,{}]}},"x":null,"to":[]}]`))
	f.Fuzz(func(t *testing.T, data []byte) {
		valid := json.Valid([]byte(strings.TrimPrefix(string(data), "\uFEFF")))
		if _, err := SplitBatch(data); err == nil && !valid {
			t.Fatal("split what is not JSON")
		}
		e, err := Decode(data)
		if err != nil {
			return
		}
		same(t, "valid JSON", valid, true)
		if m, err := bareComposer(t).Accept(e, acceptTime()); err == nil && isASCII(m.Sender) {
			buildStored(t, bareComposer(t), m, Wire{})
		}
	})
}

func TestLargeRequestDecodesLikeASmallOne(t *testing.T) {
	html := strings.Repeat("<p>é</p>\n", 150_000)
	e, err := Decode(requestWith(t, object{"html": html, "cc": []string{}, "attachments": []object{{"content": []int{1, 2}}}}))
	noError(t, err)
	same(t, "HTML intact", e.HTML == html, true)
	same(t, "to", e.To, Addresses{"kim@example.org"})
	same(t, "attachments", e.Attachments, []Upload{{Content: FileContent{Bytes: []byte{1, 2}}}})
}

func TestOversizedAttachmentIsRefusedBeforeItIsDecoded(t *testing.T) {
	_, err := Decode([]byte(`{"attachments":[{"content":"` + strings.Repeat("AAAA", MaxSize/3+1) + `"}]}`))
	refusedAs(t, err, input.TooLarge, "attachments[0].content is larger")
}
