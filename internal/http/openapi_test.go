package http

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"mailq/internal/mail"
	"mailq/internal/queue"
)

// The answers are checked against the document in e2e, on the real binary.

func loadOpenAPI(t *testing.T) *openapi3.T {
	t.Helper()
	document, err := openapi3.NewLoader().LoadFromData([]byte(openAPI))
	if err != nil {
		t.Fatal(err)
	}
	if err := document.Validate(t.Context()); err != nil {
		t.Fatal(err)
	}
	return document
}

func expectSameSet(t *testing.T, what string, documented, actual []string) {
	t.Helper()
	slices.Sort(documented)
	slices.Sort(actual)
	if !slices.Equal(documented, actual) {
		t.Errorf("%s:\nopenapi.yaml has %q\n    the code has %q", what, documented, actual)
	}
}

func TestOpenAPIHasEveryRouteAndNoOther(t *testing.T) {
	var documented, routed []string
	for path, item := range loadOpenAPI(t).Paths.Map() {
		for method := range item.Operations() {
			documented = append(documented, method+" "+strings.NewReplacer("{", ":", "}", "").Replace(path))
		}
	}
	s := &server{metrics: &metrics{}}
	for _, route := range s.routes().Routes() {
		if isPage := route.Path == "/" || strings.HasPrefix(route.Path, "/admin"); !isPage {
			routed = append(routed, route.Method+" "+route.Path)
		}
	}
	expectSameSet(t, "routes", documented, routed)
}

func TestOpenAPIHasEveryFieldOfAnEmailAndEveryStatus(t *testing.T) {
	schemas := loadOpenAPI(t).Components.Schemas
	var fields []string
	for field := range reflect.TypeFor[mail.Email]().Fields() {
		if field.IsExported() {
			fields = append(fields, field.Tag.Get("json"))
		}
	}
	expectSameSet(t, "fields", slices.Collect(maps.Keys(schemas["NewEmail"].Value.Properties)), fields)
	expectEnum(t, schemas["Status"].Value, queue.Statuses())
	expectEnum(t, schemas["Reason"].Value, queue.Reasons())
}

func expectEnum[T ~string](t *testing.T, schema *openapi3.Schema, values []T) {
	t.Helper()
	var documented, actual []string
	for _, value := range schema.Enum {
		if text, ok := value.(string); ok {
			documented = append(documented, text)
		}
	}
	for _, value := range values {
		actual = append(actual, string(value))
	}
	expectSameSet(t, reflect.TypeFor[T]().Name(), documented, actual)
}
