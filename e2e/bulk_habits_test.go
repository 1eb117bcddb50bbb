package e2e

import (
	"encoding/csv"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"mailq/internal/testenv/smtptest"
	"mailq/internal/testenv/storetest"
)

var sheetSeeds = flag.Uint64("sheet-seeds", 150, "how many mixes of habits a sheet is saved with")

var cleanSheetsMail = []string{"ana@example.org Hello Zoë|01234|2030-03-04", `bo@example.org Hello Bo "B" Li|90210|2030-11-25`}

// A saving is cleanSheet, and the way in which somebody saves it.
type saving struct {
	*rand.Rand
	title, table, gap [][]string // gap comes after each row of the table, whose first is the header
	fields            map[string]string
	workbook          bool

	// The rest is for text.
	encoding                        encoding.Encoding
	separator, before, after        string // the spaces before and after a separator
	lineEnds                        []string
	quote                           func(cell string) bool // though it need not be
	sepLine, bareQuotes, unfinished bool
	rectangular                     bool
}

func (s *saving) replace(pairs ...string) {
	for _, row := range s.table {
		for i, cell := range row {
			if at := slices.Index(pairs, cell); at >= 0 && at%2 == 0 {
				row[i] = pairs[at+1]
			}
		}
	}
}

func (s *saving) addColumn(cells ...string) {
	for i, cell := range cells {
		s.table[i] = append(s.table[i], cell)
	}
}

// A habit is one way in which a saved sheet differs from the clean one. Where two clash, the later one in habits wins.
type habit struct {
	name  string
	apply func(*saving)
}

var habits = []habit{
	{"semicolons", func(s *saving) { s.separator = ";" }},
	{"tabs", func(s *saving) { s.separator = "\t" }},
	{"bars", func(s *saving) { s.separator = "|" }},
	{"CRLF", func(s *saving) { s.lineEnds = []string{"\r\n"} }},
	{"CR", func(s *saving) { s.lineEnds = []string{"\r"} }},
	{"mixed line ends", func(s *saving) { s.lineEnds = []string{"\r\n", "\n", "\r"} }},
	{"CR CR LF", func(s *saving) { s.lineEnds = []string{"\r\r\n"} }},
	{"no last break", func(s *saving) { s.unfinished = true }},
	{"sep line", func(s *saving) { s.sepLine, s.separator, s.encoding = true, ":", unicode.UTF8BOM }},
	{"sep line of the usual", func(s *saving) { s.sepLine = true }},
	{"charset", func(s *saving) { s.encoding, s.fields["charset"] = charmap.Windows1252, "windows-1252" }},
	{"Mac charset", func(s *saving) { s.encoding, s.fields["charset"] = charmap.Macintosh, "macintosh" }},
	{"BOM", func(s *saving) { s.encoding = unicode.UTF8BOM }},
	{"UTF-16", func(s *saving) {
		s.encoding, s.separator, s.lineEnds = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "\t", []string{"\r\n"}
	}},
	{"UTF-16BE", func(s *saving) { s.encoding = unicode.UTF16(unicode.BigEndian, unicode.UseBOM) }},

	{"empty rows", func(s *saving) { s.gap = [][]string{{}, {"", "", "", ""}, {" "}} }},
	{"empty first row", func(s *saving) { s.title = append(s.title, nil) }},
	{"title", func(s *saving) {
		s.title = append(s.title, []string{"Email"}, []string{"Made by:", "boss@example.org"}, nil)
	}},
	{"commas above", func(s *saving) {
		s.title, s.separator = append(s.title, []string{"Customers, all, by name, for March, 2030"}), ";"
	}},
	{"plain title", func(s *saving) {
		s.title = append(s.title, []string{"Customers, March"}, []string{"Saved", "2030-03-01"})
	}},
	{"rows of one width", func(s *saving) { s.rectangular = true }},

	{"to_column", func(s *saving) { s.replace("email", "Kontakt"); s.fields["to_column"] = "kontakt" }},
	{"unknown heading", func(s *saving) { s.replace("email", "Postfach") }},
	{"Email Address", func(s *saving) { s.replace("email", "Email Address") }},
	{"E-Mail", func(s *saving) { s.replace("email", "E-Mail", "first_name", " FIRST NAME ", "due_date", "Due-Date") }},
	{"Vorname", func(s *saving) { s.replace("first_name", "Vorname") }},
	{"notes", func(s *saving) { s.addColumn("Notes; a, b", "one, two; three | four", "") }},
	{"lines in a cell", func(s *saving) { s.addColumn("Street\nand town", "", "1 Main St\nFlat 2\n\nOslo") }},
	{"empty column", func(s *saving) { s.addColumn("", "", "") }},
	{"row numbers", func(s *saving) { s.addColumn("", "1", "2") }},
	{"column order", func(s *saving) {
		s.Shuffle(len(s.table[0]), func(i, j int) {
			for _, row := range s.table {
				row[i], row[j] = row[j], row[i]
			}
		})
	}},

	{"named address", func(s *saving) { s.replace("bo@example.org", "Bo <bo@example.org>") }},
	{"spaces", func(s *saving) { s.after = " "; s.replace("ana@example.org", "\u00a0ana@example.org") }},
	{"spaces before separators", func(s *saving) { s.before = "  " }},
	{"no-break spaces", func(s *saving) { s.before, s.after = "\u00a0", "\u00a0" }},
	{"bare quotes", func(s *saving) { s.bareQuotes = true }},
	{"text in quotes", func(s *saving) { s.quote = func(cell string) bool { return strings.Trim(cell, "-0123456789") != "" } }},
	{"all in quotes", func(s *saving) { s.quote = func(string) bool { return true } }},
	{"guarded zeros", func(s *saving) { s.replace("01234", `="01234"`) }},
	{"XLSX", func(s *saving) { s.workbook = true }},
	{"XLSX, by sheet", func(s *saving) { s.workbook, s.fields["sheet"] = true, "people" }},
}

// saveWith returns cleanSheet as a file, and the fields of the form that go with it.
func saveWith(t *testing.T, random *rand.Rand, chosen ...habit) (file string, fields []string) {
	table, err := csv.NewReader(strings.NewReader(cleanSheet)).ReadAll()
	must(t, err)
	s := &saving{Rand: random, table: table, fields: map[string]string{}, encoding: encoding.Nop, separator: ",", lineEnds: []string{"\n"}}
	for _, h := range chosen {
		h.apply(s)
	}
	for name, value := range s.fields {
		fields = append(fields, name, value)
	}
	rows := s.title
	for _, row := range s.table {
		rows = append(append(rows, row), s.gap...)
	}
	if s.workbook {
		return cleanWorkbook(t, func(book *excelize.File) error { return replacePeople(book, rows) }), fields
	}
	return encodedAs(t, s.encoding, s.text(rows)), fields
}

func (s *saving) text(rows [][]string) string {
	var lines []string
	if s.sepLine {
		lines = append(lines, "sep="+s.separator)
	}
	for _, row := range rows {
		cells := make([]string, len(row))
		if s.rectangular {
			cells = make([]string, max(len(row), len(s.table[0])))
		}
		for i, cell := range row {
			cells[i] = s.written(cell)
		}
		lines = append(lines, strings.Join(cells, s.before+s.separator+s.after))
	}
	var text strings.Builder
	for i, line := range lines {
		if text.WriteString(line); i < len(lines)-1 || !s.unfinished {
			text.WriteString(s.lineEnds[i%len(s.lineEnds)])
		}
	}
	return text.String()
}

func (s *saving) written(cell string) string {
	hasQuote := strings.Contains(cell, `"`) && !s.bareQuotes && !strings.HasPrefix(cell, "=")
	if hasQuote || strings.ContainsAny(cell, s.separator+"\n") || s.quote != nil && s.quote(cell) {
		return `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
	}
	return cell
}

// replacePeople writes rows over those of a cleanWorkbook, with zip codes and dates as typed cells like its own.
func replacePeople(book *excelize.File, rows [][]string) error {
	zeros, zerosErr := book.GetCellStyle("People", "D4")
	date, dateErr := book.GetCellStyle("People", "E4")
	err := errors.Join(zerosErr, dateErr, book.DeleteSheet("People"))
	_, sheetErr := book.NewSheet("People")
	for y, row := range rows {
		for x, cell := range row {
			value, style, name := any(cell), 0, fmt.Sprintf("%c%d", 'B'+x, y+1)
			if number, notNumber := strconv.Atoi(cell); notNumber == nil {
				value, style = number, zeros
			} else if day, notDay := time.Parse(time.DateOnly, cell); notDay == nil {
				value, style = day, date
			}
			err = errors.Join(err, book.SetCellValue("People", name, value), book.SetCellStyle("People", name, name, style))
		}
	}
	return errors.Join(err, sheetErr)
}

func TestSheetsAsPeopleSaveThemGiveTheSameMail(t *testing.T) {
	t.Parallel()
	storetest.Databases(t, func(t *testing.T, database string) {
		relay := smtptest.Start(t, smtptest.Options{})
		m := serve(t, relay, bulkTemplates(t), settings{"DATABASE": database})
		for _, h := range append([]habit{{"clean", func(*saving) {}}}, habits...) {
			t.Run(h.name, func(t *testing.T) {
				m, before := m.sharedWith(t), len(relay.Messages())
				file, fields := saveWith(t, rand.New(rand.NewPCG(0, 0)), h)
				m.expectBulk(m.startBulk(file, fields...), bulkJob{Status: "done", Rows: 2, Queued: 2, Sent: 2})
				if got := addressesAndSubjects(relay.Messages()[before:]); !slices.Equal(got, cleanSheetsMail) {
					t.Errorf("got %q, want %q", got, cleanSheetsMail)
				}
			})
		}
	})
}

func TestAnyMixOfHabitsGivesTheSameMailOrNamesTheCause(t *testing.T) {
	t.Parallel()
	m := serve(t, smtptest.Start(t, smtptest.Options{}), bulkTemplates(t))
	for seed := range *sheetSeeds {
		random := rand.New(rand.NewPCG(seed, 0))
		odds := 3 + random.IntN(10)
		chosen := slices.DeleteFunc(slices.Clone(habits), func(habit) bool { return random.IntN(odds) > 0 })
		var names []string
		for _, h := range chosen {
			names = append(names, h.name)
		}
		file, fields := saveWith(t, random, chosen...)
		cause := ""
		if slices.Contains(names, "bare quotes") && slices.Contains(names, "lines in a cell") {
			cause = "has a quote that is not closed" // a quote that swallows the rows below it looks the same
		} else if at := slices.Index(fields, "charset"); at >= 0 && random.IntN(4) == 0 {
			fields, names, cause = slices.Delete(fields, at, at+2), append(names, "charset forgotten"), "is not text in the expected encoding"
		}
		if fault := dryRunsFault(m.postBulk(file, bulkLetter, append(fields, "dry_run", "true")...), cause); fault != "" {
			t.Errorf("seed %d, %q: %s\n%.400q", seed, names, fault, file)
		}
	}
}

// dryRunsFault says how an answer differs from cleanSheet's, unless it is a refusal for the cause given.
func dryRunsFault(answer response, cause string) string {
	if cause != "" && answer.status == http.StatusUnprocessableEntity && strings.Contains(answer.body, cause) {
		return ""
	} else if answer.status != http.StatusOK {
		return answer.body
	}
	preview := parse[struct {
		Emails   []struct{ To, Subject string }
		Problems []struct{ Address, Cause string }
	}](answer)
	var got []string
	for _, e := range preview.Emails {
		address := strings.TrimSuffix(e.To[strings.Index(e.To, "<")+1:], ">")
		got = append(got, address+" "+e.Subject)
	}
	for _, p := range preview.Problems {
		// The title's address may come to stand in the address column.
		if p.Address != "boss@example.org" || !strings.Contains(p.Cause, "above the header") {
			got = append(got, p.Address+": "+p.Cause)
		}
	}
	if !slices.Equal(got, cleanSheetsMail) {
		return fmt.Sprintf("got %q", got)
	}
	return ""
}
