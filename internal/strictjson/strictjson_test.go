package strictjson

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-json/jsontext"
	json "github.com/goccy/go-json/v2"

	"mailq/internal/input"
)

func TestFieldsAreReadByTheirTagsAndTypes(t *testing.T) {
	type filter struct {
		IDs []string `json:"ids"`
	}
	type request struct {
		filter
		All   bool       `json:"all"`
		Limit int        `json:"limit"`
		At    *time.Time `json:"at,omitempty"`
	}
	var got request
	err := Decode([]byte(`{"ids":["a"],"all":true,"limit":3,"at":"2030-05-06T07:08:09Z"}`), &got)
	if want := (request{filter{[]string{"a"}}, true, 3, new(time.Date(2030, 5, 6, 7, 8, 9, 0, time.UTC))}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
	for data, cause := range map[string]string{
		`{"all":"yes"}`: "all must be true or false", `{"limit":"3"}`: "limit must be a number", `{"limit":1.5}`: "limit", `{"at":"noon"}`: "at: ",
	} {
		err := Decode([]byte(data), new(request))
		if refusal, ok := errors.AsType[*input.Error](err); !ok || refusal.Kind != input.Invalid || !strings.Contains(refusal.Message, cause) {
			t.Errorf("%s: got %v, want a refusal that says %q", data, err, cause)
		}
	}
}

func FuzzTextReadsAsInTheLibrary(f *testing.F) {
	for _, seed := range []string{
		`é\"\\\/\b\f\n\r\t`, `\u003c\u00E9\uD83C\udf89\u0000\uFFFD`, `\ud83c`, `\ud83c\n`, `\udf89\ud83c`, `\u12`, `\u00g0`, `\x`, `\`, `\\`, "\t", "\xe9", "]\x7f",
	} {
		f.Add(seed)
		f.Add("at the end of a word" + seed + "and before another")
	}
	f.Fuzz(func(t *testing.T, escaped string) {
		data := []byte(`"` + escaped + `"`)
		var got, want string
		if err, wantErr := Decode(data, &got), json.Unmarshal(data, &want); (err == nil) != (wantErr == nil) || err == nil && got != want {
			t.Errorf("%s: got %q, %v; want %q, %v", data, got, err, want, wantErr)
		}
		r := newReader(data)
		if err := r.finish(r.SkipValue()); (err == nil) != jsontext.Value(data).IsValid() {
			t.Errorf("%s: skipping it gave %v", data, err)
		}
	})
}

// anyValue is read by the Reader's own code, whatever its shape.
type anyValue struct{}

func (v anyValue) ReadJSON(r Reader) error {
	switch r.PeekKind() {
	case '{':
		return r.Members(func(string) error { return Read(r, &v) })
	case '[':
		return r.Elements(0, func() error { return Read(r, &v) })
	case '"':
		_, err := r.Text()
		return err
	}
	return r.SkipValue()
}

func FuzzSyntaxIsJudgedAsInTheLibrary(f *testing.F) {
	for seed := range strings.FieldsSeq(`{"a":[1,-2e3,"b",{},[],null,true],"":""} [1,] [,1] {,} {"a"1} {"a":} {a:1} {"a":1,} {"a":1,"\u0061":2} [[]] [[],] [1} [nullx] [01] [""""] ] [`) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data string) {
		data = fmt.Sprintf(" %.1000s", data) // within the limit on members, and with no byte order mark
		if err := Decode([]byte(data), new(anyValue)); (err == nil) != jsontext.Value(data).IsValid() {
			t.Errorf("%s: got %v", data, err)
		}
	})
}
