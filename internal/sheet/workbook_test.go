package sheet

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
)

func TestAWorkbookIsHeldToItsLimitsBeforeItsFirstRow(t *testing.T) {
	book := excelize.NewFile()
	defer book.Close()
	var failures []error
	for i := range 2 * headerSearch {
		failures = append(failures, book.SetCellStr("Sheet1", fmt.Sprint("A", i+1), "ada@example.org"))
	}
	long := slices.Repeat([]string{strings.Repeat("x", 30_000)}, 40)
	var file bytes.Buffer
	if err := errors.Join(errors.Join(failures...), book.SetSheetRow("Sheet1", "A200", &long), book.Write(&file)); err != nil {
		t.Fatal(err)
	}
	for _, options := range []Options{{}, {Sheet: All}} {
		if _, err := Open(t.Context(), bytes.NewReader(file.Bytes()), options); !strings.Contains(fmt.Sprint(err), "row 200 is longer") {
			t.Errorf("with %+v: got %v", options, err)
		}
	}
}
