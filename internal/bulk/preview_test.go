package bulk

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/xuri/excelize/v2"

	"mailq/internal/apps"
	"mailq/internal/input"
	"mailq/internal/intake"
	"mailq/internal/mail"
	"mailq/internal/mail/template"
	"mailq/internal/queue"
	"mailq/internal/sheet"
	"mailq/internal/store"
	"mailq/templates"
)

func previewer(t testing.TB) func(file string, o Options) (Preview, error) {
	db, err := store.Open(t.Context(), store.Options{Database: filepath.Join(t.TempDir(), "mailq.db")})
	ok(t, err)
	t.Cleanup(func() { _ = db.Close() })
	folder := t.TempDir()
	ok(t, os.CopyFS(folder, fstest.MapFS{
		"mistyped/subject.txt": {Data: []byte("s")}, "mistyped/body.html": {Data: []byte("<p>Dear {Name}</p>")},
		"encoded/subject.txt": {Data: []byte("s")}, "encoded/body.html": {Data: []byte("<p>Dear &#123;&#123;First Name&#125;&#125;</p>")},
	}))
	set, err := template.Load(templates.Files, folder)
	ok(t, err)
	composer, err := mail.NewComposer("app@example.com", set, nil)
	ok(t, err)
	log := slog.New(slog.DiscardHandler)
	q := queue.New(db, queue.Config{Outlets: []queue.Outlet{{Lane: queue.Mail, Senders: 1}}}, log)
	jobs := New(db, q, intake.New(q, composer, new(apps.Directory)), composer, log)
	ctx := t.Context()
	return func(file string, o Options) (Preview, error) {
		upload := Upload{Options: o, Caller: apps.Sender("app"), File: io.NewSectionReader(strings.NewReader(file), 0, int64(len(file)))}
		return jobs.Preview(ctx, upload)
	}
}

// A tabOf is a sheet's name, and its rows.
type tabOf struct {
	name string
	rows [][]any
}

// workbookOf gives the cell B2 of the first sheet a number format.
func workbookOf(t *testing.T, format string, tabs ...tabOf) string {
	book := excelize.NewFile()
	defer book.Close()
	ok(t, book.SetSheetName("Sheet1", tabs[0].name))
	for _, tab := range tabs {
		_, err := book.NewSheet(tab.name)
		ok(t, err)
		for i, cells := range tab.rows {
			ok(t, book.SetSheetRow(tab.name, fmt.Sprint("A", i+1), &cells))
		}
	}
	style, err := book.NewStyle(&excelize.Style{CustomNumFmt: new(cmp.Or(format, "General"))})
	var file strings.Builder
	ok(t, errors.Join(err, book.SetCellStyle(tabs[0].name, "B2", "B2", style), book.Write(&file)))
	return file.String()
}

func zipOf(t *testing.T, name string) string {
	var file strings.Builder
	archive := zip.NewWriter(&file)
	_, err := archive.Create(name)
	ok(t, errors.Join(err, archive.Close()))
	return file.String()
}

func TestWhatASheetAndAMessageGive(t *testing.T) {
	t.Parallel()
	preview := previewer(t)
	text := func(body string) Options {
		return Options{Email: fmt.Appendf(nil, `{"subject": "s", "text": %q}`, body)}
	}
	email := func(json string) Options { return Options{Email: []byte(json)} }
	with := func(o Options, change func(*Options)) Options { change(&o); return o }
	markdown := func(body string) Options {
		return Options{Email: []byte(`{"subject": "For {{Name}}"}`), Markdown: body}
	}
	receipt, welcome := email(`{"template": {"id": "receipt"}}`), email(`{"template": {"id": "welcome"}}`)
	number := func(format string, value float64) string {
		return workbookOf(t, format, tabOf{"One", [][]any{{"Email", "Total"}, {"ada@example.org", value}}})
	}
	staff := tabOf{"Staff", [][]any{{"Party"}, {"Name", "Email"}, {"Ada", "ada@example.org"}}}
	guests := tabOf{"Guests", [][]any{{"Correo", "Full name"}, {"bo@example.org", "Bo"}, {"ada@example.org", "Ada"}}}
	summary := tabOf{"Summary", [][]any{{"Channel", "People"}, {"Email", 3}, {"Phone", 1}}}
	const ada = "Email,Name\nada@example.org,Ada\n"

	for _, c := range []struct {
		file string
		Options
		want string
	}{
		{"Email,First Name\nada@example.org,Ada", welcome, "Hello Ada,"},
		{"Email,First Name,Full Name\nada@example.org,Ada,Ada King", welcome, "Hello Ada King,"},
		{"Nom;Prénom;Adresse mail\nKing;Ada;ada@example.org", welcome, "Hello Ada,"},
		{"Work Email,Kunde\nada@example.org,Ada", with(welcome, func(o *Options) { o.Columns = map[string]string{"name": "kunde"} }), "Hello Ada,"},
		{ada, with(welcome, func(o *Options) { o.Columns = map[string]string{"name": ""} }), "unfilled [name product url]"},
		{ada, with(welcome, func(o *Options) { o.Columns = map[string]string{"name": "Nope"} }), `columns: no column is named "Nope"`},
		{"First Name,E-mail 1 - Label,E-mail 1 - Value\nAda,* Home,ada@example.org", welcome, "ada@example.org: Welcome, Ada"},
		{"Recipient,Customer Email\nAda,ada@example.org", text("{{Recipient}}"), "ada@example.org: s: Ada;"},
		{"Email,Boss\n,boss@example.org", text("x"), "the address is empty"},
		{"Work Email,Home Email\nada@example.org,bo@example.org", text("x"), "could both be the address"},
		{"ada@example.org\nbo@example.org\n", text("x"), "2 of 2"},
		{"a@example.org\nb@example.org\nKing, Ada\nc@example.org\nd@example.org\ne@example.org", text("x"), "5 of 6"},
		{"Name,Kontakt\nA,a@example.org\nB,b@example.org\nX,,moved,call\nC,c@example.org\nD,d@example.org\nE,e@example.org", text("{{Name}}"), "5 of 6"},
		{"Ada,ada@example.org\nName,Email\nZoe,zoe@example.org", text("{{Name}}"), "; zoe@example.org: s: Zoe; 1: the row is above the header"},
		{"By,boss@example.org\nName,Kontakt,Notiz\nA,a@example.org\nB,b@example.org", text("{{Name}}"), "s: B; 1: the row is above the header"},
		{"ada.example.org\nbo@example.org\n", text("x"), "s: x; 1: the row has no address"},
		{"Ada,no email\nBo,bo@example.org\n", text("{{Column A}}"), "s: Bo; 1: the row has no address"},
		{"Ada,\nBo,bo@example.org\n", text("x"), "1 of 2"},
		{"Ada\nBo,none\nCy,cy@example.org\n", text("x"), "1 of 3"},
		{"Ada,ada.mail.com\nBo,bo@example.org\n", text("x"), "1 of 2"},
		{"Kunde,Postfach\nBo,bo@example.org\n", text("{{Kunde}}"), "1 of 1"},
		{"Kunde,Work email\nBo,bo@example.org\n", text("x"), "1 of 1"},
		{"Vorname,Postfach\nBo,bo@example.org\n", text("x"), "1 of 1"},
		{"bad@\nbo@example.org\n", text("x"), "1 of 2"},
		{"ada@example.org; bo@example.org; Cy <cy@example.org>", text("x"), "3 of 3"},
		{"Ada,ada@example.org\nBo,bo@example.org", text("{{Column A}}"), "ada@example.org: s: Ada;"},
		{"email,name,x\nada@example.org,\"Ada\" ,1\nbo@example.org,\"B \"\"o\"\" ,\" ,2\n", text("{{name}}{{x}}"), `Ada1; bo@example.org: s: B "o" ,2;`},
		{"Email\t Name\nada@example.org\t \"King, Ada\"\n", text("{{Name}}"), "s: King, Ada;"},
		{"Email,Street\rada@example.org,\"1 Main St\nFlat 2\nOslo\"\rbo@example.org,x\r", text("x"), "2 of 2"},
		{"Emails\nWork Email,Name\nada@example.org,Ada\n", text("{{Name}}"), "s: Ada;"},
		{"Staff, by name, 2030\nName;Email\nAda;Ada King <ada@example.org>\n", text("{{Name}}"), "s: Ada;"},
		{"\"Postfach\";\"Street\nand town\"\nada@example.org;K\xf6ln\n", text("x"), "row 2 is not text in the expected encoding"},
		{"Email\nKing, Ada\nbo@example.org\n", text("x"), "1 of 2"},
		{"Email,\nada.example.org,bad address\nbo@example.org,new\ncy@example.org,\n", text("x"), "2 of 3"},
		{"ada.example.org,new address\nbo@example.org,\n", text("x"), "1 of 2"},
		{"Email,Name,Note\nada@example.org,Ada\rbo@example.org,Bo\ncy@example.org,Cy\n", text("{{Name}}"), "s: Ada; bo@example.org: s: Bo; cy@"},
		{"Email,Name\r\r\n\"ada@example.org\",\"Ada\"\r\r\nbad,Bo\r\r\n", text("{{Name}}"), "s: Ada; 3: "},
		{"Email,Name\r\rada@example.org,Ada\r\r\rbad,Bo\r", text("{{Name}}"), "s: Ada; 6: "},
		{"Email,Name\nada@example.org,\u00a0\"King, Ada\"\u00a0\nbo@example.org,\t\"Li, Bo\"\t\n", text("{{Name}}"), "King, Ada; bo@example.org: s: Li, Bo;"},

		{workbookOf(t, "", staff, guests), text("{{Name}}"), "1 of 1, others [Guests]"},
		{workbookOf(t, "", summary, staff), text("{{Name}}"), "1 of 1, others []"},
		{workbookOf(t, "", staff, summary, guests), with(text("{{Name}}"), func(o *Options) { o.Sheet = sheet.All }),
			"bo@example.org: s: Bo; Guests!3: the address is repeated from row Staff!3"},
		{workbookOf(t, "",
			tabOf{"May", [][]any{{"Email", "Amount", "Total"}, {"ada@example.org", 1, 10}}},
			tabOf{"June", [][]any{{"Email", "Total", "Amount"}, {"bo@example.org", 20, 2}}},
			tabOf{"July", [][]any{{"Email", "Total"}, {"cy@example.org", 30}}},
		), with(text("{{Amount|some}} of {{Total}}"), func(o *Options) { o.Sheet = sheet.All }),
			"1 of 10; bo@example.org: s: 2 of 20; cy@example.org: s: some of 30;"},

		{number(`"$"#,##0.00`, 1500.5), receipt, "Total paid: $1,500.50"},
		{number(`#,##0 "kr"`, 1500.25), receipt, "Total paid: $1,500.25"},
		{number(`"$"#,##0.00`, 1500.5), text("{{Total}}"), "$1,500.50;"},
		{number("0.00", 1.005), text("{{Total}}"), " 1.01;"},
		{number("0.00", 1.005), receipt, "Total paid: $1.01"},
		{number("0.000", 1.005), text("{{Total}}"), " 1.005;"},
		{number(`[<=9999999]###\-####;\(###\)\ ###\-####`, 2125550123), text("{{Total}}"), " (212) 555-0123;"},
		{number(`[<=9999999]###\-####;\(###\)\ ###\-####`, 5550123), text("{{Total}}"), " 555-0123;"},
		{number(`[>100]0.0;[Red]\(0\);"few"`, -7), text("{{Total}}"), " (7);"},
		{number(`[>100]0.0;[Red]\(0\);"few"`, 7), text("{{Total}}"), " few;"},
		{"Email;Total\nada@example.org;12,50", receipt, "Total paid: $12.50"},
		{"Email;Betrag\nada@example.org;1.234,50", receipt, "Total paid: $1,234.50"},
		{"Email;Total\nada@example.org;1.500", receipt, "could be 1500 or 1.500"},
		{"Email;Total\nada@example.org;1.500", with(receipt, func(o *Options) { o.Decimal = "," }), "Total paid: $1,500.00"},
		{"Email;Total\nada@example.org;1.500", text("{{Total}} €"), " 1.500 €;"},
		{"Email;Total\nada@example.org;1.500", text("{{$t := .total}}{{money $t}}"), "could be 1500"},
		{"Email;Total\nada@example.org;1.500", text("{{with .total}}{{. | money}}{{end}}"), "could be 1500"},
		{"Email;Total\nada@example.org;free", receipt, `the column "Total" holds "free", which is not a number`},

		{"Email,Paid\nada@example.org,FALSE\nbo@example.org,TRUE", text("{{if .paid}}Thanks{{else}}Please pay{{end}}"), "Please pay; bo@example.org: s: Thanks;"},
		{workbookOf(t, "", tabOf{"One", [][]any{{"Email", "Paid"}, {"ada@example.org", false}}}), text("{{not .paid}}"), "s: true;"},
		{"Email;Paid\nada@example.org;FALSCH", text(`{{with .paid}}no{{end}}{{.paid}} {{lower .paid}} {{eq .paid "FALSCH"}} {{eq "FALSCH" .paid}} {{Paid|empty}}`),
			"s: FALSCH falsch true true FALSCH;"},
		{"Email,Paid\nada@example.org,False", email(`{"subject": "{{if .paid}}no{{end}}{{.paid}}", "html": "<a href=\"/?{{.paid}}\">{{.paid}}</a>"}`), `: False: False`},
		{"Email,Due\nada@example.org,0.00", text("{{if .due}}no{{end}}{{.due}} {{eq .due 0}} {{Due|none}}"), "s: 0.00 true 0.00;"},
		{number(`"$"0.00`, 0), text("{{if .total}}no{{end}}{{Total}}"), "s: $0.00;"},
		{number(`"$"0.00`, 0), text("{{if .total}}no{{end}}{{money .total}}"), "s: $0.00;"},
		{"Email,Paid\nada@example.org", text("{{if .paid}}Thanks{{else}}Please pay{{end}}"), "s: Please pay;"},
		{"Email,Paid\nada@example.org,", text("{{.paid}}"), `the column "Paid" is empty`},
		{"Email,Total\nada@example.org,", text("{{if gt .total 5}}x{{end}}"), `the column "Total" is empty`},
		{"Email;Due;Tax\nada@example.org;0,00 €;$0.00", text("{{if or .due .tax}}no{{end}}{{.due}} {{.tax}}"), "s: 0,00 € $0.00;"},
		{"Email,Code,Land\nada@example.org,000,NO", text("{{and .code .land}}"), "s: NO;"},

		{ada, email(`{"subject": "{{.name}} {{ name }} {{{NAME}}} {{Nick|friend}} {{\"{{\"}}x}}", "text": "t"}`), "Ada Ada Ada friend {{x}}: t"},
		{"Email,Name\nada@example.org,\"<b>{{Email}}\nBcc: x\"", email(`{"subject": "{{Name}}", "html": "<p>{{Name}}</p>"}`),
			"<b>{{Email}} Bcc: x: <b>{{Email}} Bcc: x; <p>&lt;b&gt;{{Email}}\nBcc: x</p>"},
		{"Email,Id\nada@example.org,a&b", email(`{"subject": "s", "html": "<a href=\"https://example.com/?id=%7B%7Bid%7D%7D\">x</a>"}`), "?id=a%26b"},
		{"Email,Name\nada@example.org,", text("{{Name}}"), `the column "Name" is empty`},
		{ada, text("{{Town}}"), "needs a column for town"},
		{ada, text("Dear {{Name}"), "is not closed"},
		{ada, text("Dear {Name}"), "write {{Name}} to fill it"},
		{ada, text("Dear {Name}"), `or {{"{Name}"}} to keep it`},
		{ada, markdown("Dear %Name%, 10% off"), "%Name% would be mailed as it is"},
		{ada, markdown("Dear ((Name))"), "((Name)) would be mailed as it is"},
		{ada, markdown("Dear ｛｛Name｝｝"), "｛Name｝ would be mailed as it is"},
		{"Email,Name,Rank\nada@example.org,Ada,\n", markdown(`Dear {{Rank | "reader"}}!`), "Dear reader!"},
		{ada, markdown("Dear [Name]:"), "[Name] would be mailed as it is"},
		{ada, markdown("Dear <name>,"), "<name> would be mailed as it is"},
		{ada, markdown("We have [E-Mail] on file"), "[E-Mail] would be mailed as it is"},
		{"Email,Name,Kunden-Nr.\nada@example.org,Ada,7", markdown("You are <Kunden-Nr.>"), "<Kunden-Nr.> would be mailed as it is"},
		{ada, text("Dear %recipient.name%,"), "%recipient.name% would be mailed as it is"},
		{"Email,Price ($),Sum in $\nada@example.org,7,8", text("{{Price ($)}} {{price ($)}} {{Sum in $}}"), "s: 7 7 8;"},
		{ada, text(`{{Name|27"}}`), "or a quote after it is not"},
		{"Email,BR,Name\nada@example.org,a,b", email(`{"subject": "s", "html": "a<br/>b[name] US$name"}`), "1 of 1"},
		{ada, text("Dear #Name#,"), "#Name# would be mailed as it is"},
		{ada, text("Dear $name,"), "$name would be mailed as it is"},
		{ada, markdown("# Name #\n\nUS$5, or $five, at https://example.com/#name"), "1 of 1"},
		{ada, text("We have %E-Mail%"), "%E-Mail% would be mailed as it is"},
		{ada, email(`{"subject": "s", "html": "Dear &lt;Name&gt;"}`), "&lt;Name&gt; would be mailed as it is"},
		{ada, email(`{"subject": "s", "html": "<p>Dear <Name>,</p>"}`), "<Name> would be mailed as it is"},
		{"Email,HR,Price\nada@example.org,a,1", email(`{"subject": "s", "html": "a<HR><price>1</price>"}`), "1 of 1"},
		{ada, markdown(`[Email](mailto:us@example.com) [{{"Name"}}] [Draft]`), ">Email</a> [Name] [Draft]"},
		{"Email,Title\nada@example.org,Dr", email(`{"subject": "s", "html": "<title>a</title><style>a[title]{}</style>"}`), "1 of 1"},
		{ada, email(`{"subject": "s", "text": "t", "template": {"variables": {"by": ["email"]}}}`), "1 of 1"},
		{ada, email(`{"subject": "s", "html": "<a href=\"https://example.com/%7B%7B%7BNAME%7D%7D%7D\">x</a>"}`), `example.com/Ada"`},
		{ada, email(`{"template": {"id": "mistyped"}}`), "the template's html: {Name} would be mailed as it is: write {{.name}}"},
		{ada, text(`Dear {{"{Name}"}}`), "Dear {Name};"},
		{ada, email(`{"from": "{{Name}} <a@example.com>", "subject": "s", "text": "t"}`), "from: {{Name}} is not filled in here"},
		{ada, email(`{"template": {"id": "welcome", "variables": {"product": "{{.name}}"}}}`), "is not filled in here"},
		{"Email,Name,Link\nada@example.org,*A* <i>,https://example.com/a", markdown("**{{Name}}** <you>\n[Go]({{Link}}) \\{\\{"),
			"<strong>*A* &lt;i&gt;</strong> &lt;you&gt;<br>\n<a style=\"color:#2f5fe0\" href=\"https://example.com/a\">Go</a> &#123;&#123;"},
		{"Email,Name,Link\nada@example.org,A,javascript:x", markdown("[Go]({{Link}})"), "0 of 1"},

		{"\x89PNG\r\n\x1a\n\x00\x00", text("x"), "it is a picture"},
		{"%PDF-1.7\n", text("x"), "it is a PDF document"},
		{zipOf(t, "word/document.xml"), text("x"), "it is a Word document"},
		{zipOf(t, "list.csv"), text("x"), "it is a ZIP archive"},
		{"BMI,Email\n20,ada@example.org", text("x"), "1 of 1"},
	} {
		p, err := preview(c.file, c.Options)
		got := fmt.Sprintf("%v: %d of %d, others %v, unfilled %v; ", err, p.Accepted, p.Rows, p.OtherSheets, p.Unfilled)
		for _, e := range p.Emails {
			got += strings.TrimSuffix(fmt.Sprintf("%s: %s: %s; %s", e.To, e.Subject, e.Text, e.HTML), " ") + " "
		}
		for _, r := range p.Problems {
			got += r.RowName() + ": " + r.Cause
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%.60q with %s%s\nlacks %q:\n%.600s", c.file, c.Email, c.Markdown, c.want, got)
		}
	}
}

func FuzzAMessageIsFilledOrRefusedWithAReason(f *testing.F) {
	for _, seed := range []string{"{{Name}} {{{NAME|x}}}", `{{"{{"}} {{if .name}}a{{end}}`, "[a]({{Name}}) \\{", "{{money .name}}"} {
		f.Add(seed)
	}
	preview := previewer(f)
	f.Fuzz(func(t *testing.T, body string) {
		_, err := preview("Email,Name\nada@example.org,Ada\n", Options{Email: []byte(`{"subject": "s"}`), Markdown: body})
		if err != nil && !input.IsError(err) {
			t.Fatalf("an error that is not fit to show: %v", err)
		}
	})
}
