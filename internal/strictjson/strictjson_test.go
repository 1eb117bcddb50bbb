package strictjson

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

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

func FuzzTextReadsAsInTheStandardLibrary(f *testing.F) {
	for _, seed := range []string{`é\"\\\/\b\f\n\r\t`, `\u003c\u00E9\uD83C\udf89`, `\ud83c`, `\ud83c\n`, `\udf89\ud83c`, `\u12`, `\x`, `\`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, escaped string) {
		data := []byte(`"` + escaped + `"`)
		var got, want string
		if Decode(data, &got) != nil {
			return
		}
		if err := json.Unmarshal(data, &want); err != nil || got != want {
			t.Errorf("%s: got %q, want %q, %v", data, got, want, err)
		}
	})
}
