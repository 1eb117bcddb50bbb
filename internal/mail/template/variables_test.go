package template

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"mailq/internal/strictjson"
)

func TestVariablesSurviveARoundTrip(t *testing.T) {
	const text = `{"big":123456789012345678901,"empty":{},"list":[1.10,null,""],"none":null,"tiny":1e-7}`
	got, err := json.Marshal(variablesFromJSON(t, text))
	if string(got) != text || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestVariablesAreAnObjectAtMost32Deep(t *testing.T) {
	nested := func(open, closing string, depth int) string {
		return `{"a":` + strings.Repeat(open, depth-1) + "1" + strings.Repeat(closing, depth-1) + `}`
	}
	for text, want := range map[string]string{
		nested("[", "]", 32):     "<nil>",
		nested(`{"a":`, "}", 32): "<nil>",
		nested("[", "]", 33):     "variables are nested more than 32 deep",
		nested(`{"a":`, "}", 33): "variables are nested more than 32 deep",
		`["a"]`:                  `variables must be an object, such as {"name": "Ada"}`,
	} {
		if err := json.Unmarshal([]byte(text), new(Variables)); fmt.Sprint(err) != want {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

type templateRequest struct {
	Template struct {
		ID        string    `json:"id"`
		Variables Variables `json:"variables"`
	} `json:"template"`
}

func TestARequestHasAtMost100000NamesAndValuesInItsVariables(t *testing.T) {
	const object, name, array = 1, 1, 1
	for items, want := range map[int]string{
		100_000 - object - name - array: "<nil>",
		100_001 - object - name - array: "variables hold more than 100,000 names and values",
	} {
		request := `{"template": {"variables" : {"list": [` + strings.Repeat("{},", items-1) + `0]}, "id": "welcome"}}`
		if err := strictjson.Decode([]byte(request), new(templateRequest)); fmt.Sprint(err) != want {
			t.Errorf("%d items: got %v, want %s", items, err, want)
		}
	}
}
