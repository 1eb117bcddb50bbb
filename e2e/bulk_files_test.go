package e2e

import (
	"archive/zip"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"mailq/internal/testenv/smtptest"
)

const cleanSheet = "email,first_name,zip,due_date\n" +
	"ana@example.org,Zoë,01234,2030-03-04\n" +
	"bo@example.org,\"Bo \"\"B\"\" Li\",90210,2030-11-25\n"

func encodedAs(t *testing.T, as encoding.Encoding, text string) string {
	encoded, err := as.NewEncoder().String(text)
	must(t, err)
	return encoded
}

// cleanWorkbook holds cleanSheet as typed cells, below a title, in its second sheet.
func cleanWorkbook(t *testing.T, change func(*excelize.File) error) string {
	book := excelize.NewFile()
	defer book.Close()
	_, sheetErr := book.NewSheet("People")
	zeros, zerosErr := book.NewStyle(&excelize.Style{CustomNumFmt: new("00000")})
	date, dateErr := book.NewStyle(&excelize.Style{NumFmt: 14})
	var file strings.Builder
	if err := errors.Join(sheetErr, zerosErr, dateErr,
		book.SetCellStr("Sheet1", "A1", "Notes"), book.SetCellStr("People", "B1", "Customers"),
		book.SetSheetRow("People", "B3", &[]string{"E-Mail", "First Name", "ZIP", "Due date"}),
		book.SetSheetRow("People", "B4", &[]any{"ana@example.org", "Zoë", 1234, time.Date(2030, 3, 4, 0, 0, 0, 0, time.UTC)}),
		book.SetSheetRow("People", "B6", &[]any{"bo@example.org", `Bo "B" Li`, 90210, time.Date(2030, 11, 25, 0, 0, 0, 0, time.UTC)}),
		book.SetCellStyle("People", "D4", "D6", zeros), book.SetCellStyle("People", "E4", "E6", date),
		change(book), book.Write(&file),
	); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func unchangedWorkbook(*excelize.File) error { return nil }

func addressesAndSubjects(messages []smtptest.Message) (lines []string) {
	for _, message := range messages {
		lines = append(lines, strings.Join(message.To, ",")+" "+message.Subject())
	}
	slices.Sort(lines)
	return lines
}

func TestASheetThatCannotWorkIsRefusedAtUpload(t *testing.T) {
	t.Parallel()
	m := serve(t, smtptest.Start(t, smtptest.Options{}), bulkTemplates(t))
	workbook := cleanWorkbook(t, unchangedWorkbook)
	twoLists := cleanWorkbook(t, func(book *excelize.File) error {
		_, err := book.NewSheet("Guests")
		return errors.Join(err, book.SetSheetCol("Guests", "A1", &[]string{"Email", "cy@example.org"}))
	})
	for mention, form := range map[string][]string{
		`there are addresses on "People, Guests"`:      {twoLists},
		`no address column among "name, zip"`:          {"name,zip\nAna,1\n"},
		"needs a column for first_name":                {"email,zip\nana@example.org,1\n"},
		"could both be the address":                    {"email,E-Mail,first name\na@example.org,b@example.org,A\n"},
		"could both be the variable first_name":        {"email,first name,FirstName\na@example.org,A,B\n"},
		"row 5002 is not text in the expected":         {customerList(5000) + "z@example.org,Zo\xeb\n"},
		"or name its encoding in charset":              {encodedAs(t, unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), cleanSheet)},
		"row 2 is not text":                            {encodedAs(t, charmap.Windows1252, cleanSheet), "charset", "utf-8"},
		`charset: "klingon"`:                           {cleanSheet, "charset", "klingon"},
		"row 2 has a quote that is not closed":         {"email,first name\na@example.org,\"A\nb@example.org,B\n"},
		"row 2 is longer than 1 MB":                    {"email,first name\na@example.org,\"" + customerList(60_000)},
		"no rows below its header":                     {"email,first name\n\n"},
		"row 2 has more than 16,384 cells":             {"email,first name\n" + strings.Repeat(",", 20_000)},
		"it is empty":                                  {""},
		"old XLS":                                      {"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"},
		"damaged":                                      {workbook[:len(workbook)/2]},
		"the sheets are Sheet1, People":                {workbook, "sheet", "Others"},
		`unknown field "dryrun"`:                       {cleanSheet, "dryrun", "true"},
		`dry_run: "" is neither true nor false`:        {cleanSheet, "dry_run", ""},
		`to_column: no column is named "Ort" among "e`: {cleanSheet, "to_column", "Ort"},
	} {
		m.postBulk(form[0], bulkLetter, form[1:]...).refused(http.StatusUnprocessableEntity, "validation_error", mention)
	}
	for mention, email := range map[string]string{
		"email: to: leave it out": `{"to": "a@example.org", "template": {"id": "letter"}}`,
		"email: from":             `{"from": "nobody", "template": {"id": "letter"}}`,
		"there is no template":    `{"template": {"id": "missing"}}`,
	} {
		m.postBulk(cleanSheet, email).refused(http.StatusUnprocessableEntity, "validation_error", mention)
	}
	m.postBulk("email,first name\n"+strings.Repeat("x\n", 1_000_001), bulkLetter).refused(http.StatusRequestEntityTooLarge, "payload_too_large", "1,000,000 rows")

	var swollen strings.Builder
	archive := zip.NewWriter(&swollen)
	_, err := archive.CreateRaw(&zip.FileHeader{Name: "xl/worksheets/sheet1.xml", Method: zip.Deflate, UncompressedSize64: 2 << 30})
	must(t, errors.Join(err, archive.Close()))
	m.postBulk(swollen.String(), bulkLetter).refused(http.StatusRequestEntityTooLarge, "payload_too_large", "unpacks to more than")
	// The long row comes after the first 10,000, which are all that an upload reads in full.
	repeating := cleanWorkbook(t, func(book *excelize.File) error {
		rows := slices.Repeat([]int{1}, 10_010)
		long := slices.Repeat([]string{strings.Repeat("x", 30_000)}, 40)
		return errors.Join(book.SetSheetCol("People", "B7", &rows), book.SetSheetRow("People", "A20000", &long))
	})
	for _, dry := range []string{"true", "false"} {
		m.postBulk(repeating, bulkLetter, "dry_run", dry).refused(http.StatusRequestEntityTooLarge, "payload_too_large", "row 20000 is longer than 1 MB")
	}
	m.expectListed(adminKey, "/emails")
}

func TestADryRunShowsMailAndProblemsAndSendsNothing(t *testing.T) {
	t.Parallel()
	m := serve(t, smtptest.Start(t, smtptest.Options{}), bulkTemplates(t))
	filtered := cleanWorkbook(t, func(book *excelize.File) error { return book.SetRowVisible("People", 6, false) })
	got := parse[struct {
		Sheet                    string
		Rows, Accepted, Rejected int
		Emails                   []struct{ To, Subject, Text string }
		Problems                 []struct {
			Row            int
			Address, Cause string
		}
	}](m.postBulk(filtered, bulkLetter, "dry_run", "true").expect(http.StatusOK))
	const want = "{People 2 1 1 [{ana@example.org Hello Zoë|01234|2030-03-04 Hello}] [{6 bo@example.org the row is hidden, or filtered out}]}"
	if fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
	m.expectListed(adminKey, "/emails")
}

func TestALongWorkbookIsCountedInTheBackground(t *testing.T) {
	t.Parallel()
	const rows = 10_002
	m := newMailq(t, via(smtptest.Start(t, smtptest.Options{})), bulkTemplates(t)).released().start()
	long := cleanWorkbook(t, func(book *excelize.File) (err error) {
		for i := range rows - 2 {
			err = errors.Join(err, book.SetCellInt("People", fmt.Sprintf("B%d", 7+i), int64(i)))
		}
		return err
	})
	m.expectBulk(m.startBulk(long), bulkJob{Status: "done", Rows: rows, Queued: 2, Rejected: rows - 2, Sent: 2})
}
