package xlsx

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"context"
	"crypto/rand"
	"encoding/xml"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/xuri/excelize/v2"

	"mailq/internal/input"
)

// A book is the parts of a workbook. None has its usual name.
type book map[string]string

const headerRow = `<row><c t="inlineStr"><is><t>email</t></is></c></row>`

func bookOf(rows, sharedStrings, styles string) book {
	return book{
		"_rels/.rels": `<Relationships><Relationship Id="a" Type="x/officeDocument" Target="b/Main.xml"/></Relationships>`,
		"b/main.xml":  `<workbook><sheets><sheet name="One" r:id="a"/></sheets></workbook>`,
		"b/_rels/main.xml.rels": `<Relationships><Relationship Id="a" Type="x/worksheet" Target="../data.xml"/>
			<Relationship Id="b" Type="x/sharedStrings" Target="/texts"/><Relationship Id="c" Type="x/styles" Target="looks"/></Relationships>`,
		"data.xml": "<worksheet><sheetData>" + headerRow + rows + "</sheetData></worksheet>",
		"texts":    "<sst>" + sharedStrings + "</sst>",
		"b/looks":  "<styleSheet>" + styles + "</styleSheet>",
	}
}

func (b book) with(name, content string) book {
	b[name] = content
	return b
}

func (b book) zipped(t testing.TB) []byte {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) })
	for _, name := range slices.Sorted(maps.Keys(b)) {
		header := &zip.FileHeader{Name: name}
		if len(b[name]) > 10_000 {
			header.Method = zip.Deflate
		}
		part, err := archive.CreateHeader(header)
		ok(t, err)
		_, err = io.WriteString(part, b[name])
		ok(t, err)
	}
	ok(t, archive.Close())
	return file.Bytes()
}

// styleOf makes style 1 a number format.
func styleOf(code string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(code))
	return `<numFmts><numFmt numFmtId="164" formatCode="` + escaped.String() + `"/></numFmts><cellXfs><xf/><xf numFmtId="164"/></cellXfs>`
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// lowLimits take a fiftieth of the time to reach.
var lowLimits = limits{freeBytes: 4 << 20, work: usualLimits.work / 50}

// eachRowOf visits the rows below the first, in all sheets. It checks them first, unless they were.
func eachRowOf(file []byte, checked bool, most limits, visit func(Row)) error {
	w, err := open(context.Background(), bytes.NewReader(file), checked, most)
	if err != nil {
		return err
	}
	defer w.Close()
	if !checked {
		if err := w.Check(w.Tabs, MaxRows); err != nil {
			return err
		}
	}
	for _, tab := range w.Tabs {
		rows, err := w.Worksheet(tab)
		for err == nil {
			var r Row
			if r, err = rows.Next(); err == nil && r.Number > 1 {
				visit(r)
			}
		}
		if !errors.Is(err, io.EOF) {
			return err
		}
	}
	return nil
}

func TestAHostileWorkbookIsRefusedInLittleMemory(t *testing.T) {
	// Each case sees the limits that it is about as they are, and reaches the amount that may be unpacked sooner.
	most := limits{freeBytes: 5 << 20, work: usualLimits.work}
	times := func(n int, text string) string { return strings.Repeat(text, n) }
	const first = `<c t="s"><v>0</v></c>`
	const good = `<row><c t="inlineStr"><is><t>a@example.org</t></is></c></row>`
	long, nested := "<si><t>"+times(900_000, "x")+"</t></si>", times(100_000, "<a>")
	manyParts := bookOf(good, "", "")
	for i := range 100 {
		manyParts[fmt.Sprint(i, times(30_000, "x"))] = ""
	}
	for name, c := range map[string]struct {
		book
		want string
	}{
		"one text in every cell":     {bookOf(times(10, good)+"<row>"+times(16_000, first)+"</row>", long, ""), "row 12 is longer than 1 MB"},
		"one text in every row":      {bookOf(times(10_000, "<row>"+first+"</row>"), long, ""), "far more than its size explains"},
		"a format that repeats text": {bookOf(`<row><c t="s" s="1"><v>0</v></c></row>`, long, styleOf(times(400, "@ "))), "row 2 is longer"},
		"a slow format":              {bookOf(times(500, `<row><c s="1"><v>1</v></c></row>`), "", styleOf(times(500, "d "))), "far more than"},
		"an endless format":          {bookOf(`<row><c s="1"><v>1</v></c></row>`, "", styleOf(times(2000, "0"))), "too long"},
		"cells far to the right":     {bookOf(times(10_000, `<row><c r="XFD1"><v>1</v></c></row>`), "", ""), "far more than"},
		"endless cells":              {bookOf("<row>"+times(20_000, "<c/>")+"</row>", "", ""), "more than 16,384 cells"},
		"a row far down":             {bookOf(`<row r="2000000000"/>`, "", ""), "1,000,000 rows"},
		"one huge cell":              {bookOf("<row><c><v>"+times(2<<20, "1")+"</v></c></row>", "", ""), "longer than 1 MB"},
		"endless runs":               {bookOf(good, "<si>"+times(200_000, "<r><t>xxxxxx</t></r>")+"</si>", ""), "longer than 1 MB"},
		"endless attributes":         {bookOf("<row"+times(300_000, ` a=">"`)+"/>", "", ""), "longer than 1 MB"},
		"nesting in the sheet":       {bookOf(good+nested, "", ""), "nested more than 64 deep"},
		"nesting in the texts":       {bookOf(good, nested, ""), "nested"},
		"nesting in the styles":      {bookOf(good, "", nested), "nested"},
		"nesting in the links":       {bookOf(good, "", "").with("_rels/.rels", nested), "nested"},
		"empty styles":               {bookOf(good, "", "<cellXfs>"+times(1_000_000, "<xf/>")+"</cellXfs>"), "1,000,000 tags"},
		"many parts":                 {manyParts, "too many parts"},
		"one part as many sheets": {bookOf("", "", "").with("data.xml", "<a>"+times(900_000, " ")+"</a>").
			with("b/main.xml", "<workbook><sheets>"+times(5000, `<sheet r:id="a"/>`)+"</sheets></workbook>"), "far more than"},
		"entities":               {bookOf(good, "", "").with("texts", `<!DOCTYPE a [<!ENTITY b "c">]><sst/>`), "damaged"},
		"a character not in XML": {bookOf(good+"<row><c t=\"str\"><v>a\x0bb</v></c></row>", "", ""), "damaged"},
		"a row left open":        {bookOf(good+"<row>", "", ""), "damaged"},
		"a sheet cut short":      {bookOf("", "", "").with("data.xml", "<worksheet><sheetData>"+headerRow+good), "damaged"},
		"a text that is missing": {bookOf("<row>"+first+"</row>", "", ""), "damaged"},
	} {
		file := c.zipped(t)
		// A job that an earlier release stored was not checked as it would be now.
		for _, checked := range []bool{false, true} {
			if checked && name == "a slow format" {
				continue // it is as slow as its name says, and the other cases show the same rule
			}
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			err := eachRowOf(file, checked, most, func(r Row) {
				if !checked {
					t.Fatalf("%s: row %d came before the refusal", name, r.Number)
				}
			})
			runtime.ReadMemStats(&after)
			if !input.IsError(err) || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s: got %v, want %s", name, err, c.want)
			}
			if allocated := (after.TotalAlloc - before.TotalAlloc) >> 20; !checked && allocated > 100 {
				t.Errorf("%s: it allocated %d MB", name, allocated)
			}
		}
	}
}

// Random bytes between the stretches of filler make the file as large as its content would explain.
func TestAPaddedWorkbookIsRefusedBeforeItsEnd(t *testing.T) {
	t.Parallel()
	pack := func(text string) []byte {
		var packed bytes.Buffer
		w, _ := flate.NewWriter(&packed, flate.BestSpeed)
		_, err := io.WriteString(w, text)
		ok(t, errors.Join(err, w.Flush()))
		return packed.Bytes()
	}
	const stretches = 18
	start, stretch := "<worksheet><sheetData>"+headerRow, "<row><c t='inlineStr'><is><t>"+strings.Repeat("&lt;_", 150_000)+"</t></is></c></row>"
	for range 600 {
		stretch += rand.Text()
	}
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for name, content := range bookOf("", "", "") {
		header, packed := &zip.FileHeader{Name: name, CRC32: crc32.ChecksumIEEE([]byte(content)), UncompressedSize64: uint64(len(content))}, []byte(content)
		if name == "data.xml" {
			packed = append(pack(start), bytes.Repeat(pack(stretch), stretches)...)
			header.Method, header.UncompressedSize64 = zip.Deflate, uint64(len(start)+stretches*len(stretch))
		}
		header.CompressedSize64 = uint64(len(packed))
		part, err := archive.CreateRaw(header)
		ok(t, err)
		_, err = part.Write(packed)
		ok(t, err)
	}
	ok(t, archive.Close())
	if err := eachRowOf(file.Bytes(), false, lowLimits, func(Row) {}); !strings.Contains(fmt.Sprint(err), "too many cells or other elements") {
		t.Errorf("got %v", err)
	}
}

func TestEmptyDeflateBlocksCountAsWork(t *testing.T) {
	t.Parallel()
	const fourEmptyBlocks = "\x02\x08\x20\x80\x00"
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) {
		return &prefixedWriter{w: w, prefix: strings.Repeat(fourEmptyBlocks, 100_000)}, nil
	})
	for name, content := range bookOf("", "", "") {
		part, err := archive.Create(name)
		ok(t, err)
		_, err = io.WriteString(part, content)
		ok(t, err)
	}
	ok(t, archive.Close())
	if err := eachRowOf(file.Bytes(), false, usualLimits, func(Row) {}); !strings.Contains(fmt.Sprint(err), "too many cells or other elements") {
		t.Errorf("got %v", err)
	}
}

// A prefixedWriter deflates what it is given, after blocks of its own.
type prefixedWriter struct {
	bytes.Buffer
	w      io.Writer
	prefix string
}

func (p *prefixedWriter) Close() error {
	_, _ = io.WriteString(p.w, p.prefix)
	packer, _ := flate.NewWriter(p.w, flate.BestSpeed)
	_, err := p.WriteTo(packer)
	return errors.Join(err, packer.Close())
}

func TestAWorkbookIsNotReadOnceItsCallerHasLeft(t *testing.T) {
	ctx, leave := context.WithCancel(t.Context())
	leave()
	file := bookOf(strings.Repeat("<row/>", 100), "", "").zipped(t)
	w, err := Open(ctx, bytes.NewReader(file), false)
	if err == nil {
		defer w.Close()
		err = w.Check(w.Tabs, MaxRows)
	}
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAChangedByteInAWorkbookIsNoticed(t *testing.T) {
	file := bookOf(`<row><c t="str"><v>a@example.org</v></c></row>`, "", "").zipped(t)
	if err := eachRowOf(bytes.Replace(file, []byte("a@"), []byte("b@"), 1), false, usualLimits, func(Row) {}); !strings.Contains(fmt.Sprint(err), "damaged") {
		t.Errorf("got %v", err)
	}
}

func TestCellsAsWritersSpellThem(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	padding := strings.Repeat("<si><t>"+strings.Repeat("x", 1_000_000)+"</t></si>", 9) // so that the first text is in a file
	file := bookOf(`<x:row r = '3' hidden="true"><x:c r="B3" s="" t='s'><x:v> 0 </x:v></x:c><c t="s"><v>10</v></c></x:row>
		<row><!-- <c> --><c t="b"><v>1</v></c><c t="e"><f>1>0</f><v>#N/A</v></c><c t="str"><v><![CDATA[<&>]]>&#x41;&lt;</v></c></row>
		<row r="2"><c r="b2" s="1" t="d"><v>2030-03-04T12:00:00Z</v></c><c r="A2" s="1"><v>NaN</v></c></row>`,
		`<si><r><rPr><b/></rPr><t>Zo</t></r><r><t>ë</t></r><rPh><t>zo</t></rPh></si>`+padding+"<si><t>a_x000D_\r\n_x005F_x0041_</t></si>",
		styleOf("d mmm yyyy h:mm")).zipped(t)
	var got []string
	ok(t, eachRowOf(file, false, usualLimits, func(r Row) {
		got = append(got, fmt.Sprintf("%d %v %q", r.Number, r.Hidden, r.Cells))
		if left, _ := os.ReadDir(folder); len(left) > 0 && runtime.GOOS != "windows" {
			t.Errorf("a kill would leave %v", left)
		}
	}))
	want := []string{`3 true ["" "Zoë" "a\r\n_x0041_"]`, `4 false ["TRUE" "#N/A" "<&>A<"]`, `5 false ["NaN" "4 Mar 2030 12:00"]`}
	if !slices.Equal(got, want) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// Where excelize differs from Excel, in halves and conditions, the bulk package's TestWhatASheetAndAMessageGive has the cases.
func TestCellsReadAsExcelizeShowsThem(t *testing.T) {
	values := []any{0, 7, -1234.5, 0.1 + 0.2, 1.006, 47546.75, 2125550123, 123456789012345678, 1e-9, 1e300, true, "007", "a _x0041_ b"}
	styles := []*excelize.Style{nil, {Font: &excelize.Font{Bold: true}}}
	for id := range 82 {
		styles = append(styles, &excelize.Style{NumFmt: id})
	}
	for _, code := range []string{"00000", `#,##0.00\ "€"`, `0.0;[Red]-0;"zero";"<"@">"`, "[$-407]dddd, d. mmmm yyyy", ";;;", "0.0,,"} {
		styles = append(styles, &excelize.Style{CustomNumFmt: &code})
	}
	for _, date1904 := range []bool{false, true} {
		made := excelize.NewFile(excelize.Options{ShortDatePattern: "yyyy-mm-dd"})
		ok(t, errors.Join(made.SetCellStr("Sheet1", "A1", "email"), made.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &date1904})))
		for i, look := range styles {
			style, err := made.NewStyle(look)
			first, last := fmt.Sprint("A", i+2), fmt.Sprintf("%c%d", 'A'+len(values)-1, i+2)
			ok(t, errors.Join(err, made.SetSheetRow("Sheet1", first, &values), made.SetCellStyle("Sheet1", first, last, style)))
		}
		want, err := made.GetRows("Sheet1")
		ok(t, err)
		file, err := made.WriteToBuffer()
		ok(t, err)
		rows := 0
		ok(t, eachRowOf(file.Bytes(), false, usualLimits, func(r Row) {
			rows++
			for i, cell := range want[r.Number-1] {
				if got := append(r.Cells, make([]string, len(values))...)[i]; got != cell {
					t.Errorf("%v in %+v: got %q, want %q", values[i], styles[r.Number-2], got, cell)
				}
			}
		}))
		if rows != len(styles) {
			t.Errorf("%d rows, want %d", rows, len(styles))
		}
	}
}

func expectRowsOrAReason(t *testing.T, file []byte) {
	last := 0
	err := eachRowOf(file, false, lowLimits, func(r Row) {
		if text := strings.Join(r.Cells, ""); r.Number <= last || len(text) > MaxRowBytes {
			t.Fatalf("after row %d comes row %d, of %d bytes", last, r.Number, len(text))
		}
		last = r.Number
	})
	if err != nil && !input.IsError(err) {
		t.Fatalf("an error that is not fit to show: %v", err)
	}
}

func FuzzWorkbookParts(f *testing.F) {
	f.Add(`<row r="3"><c r="B3" t="s" s="1"><v>0</v></c><c t="d"><v>20300304T120000</v></c></row>`, "<si><r><t>a_x000D_&amp;</t></r></si>", styleOf("@@"))
	f.Fuzz(func(t *testing.T, rows, sharedStrings, styles string) {
		expectRowsOrAReason(t, bookOf(rows, sharedStrings, styles).zipped(t))
	})
}

func FuzzPlainCellsReadAsTagByTag(f *testing.F) {
	f.Add(`<c r="B2" s="1" t="s"><v>0</v></c><c/><c t="str"><f>A1</f><v>é > a</v></c><c t="inlineStr"><is><t>_x0041_</t></is></c><c><v>1&#48;</v></c>`)
	f.Fuzz(func(t *testing.T, cells string) {
		read := func(part io.Reader) string {
			s := &Worksheet{xml: newXMLReader(part, &allowance{tags: 1 << 20, work: usualLimits.work}), plain: plainCellsIn("")}
			s.xml.child(0)
			all := ""
			for c, found := s.nextCell(1, 1); found && s.xml.err == nil; c, found = s.nextCell(1, 1) {
				all += fmt.Sprintf("%v %q\n", c, s.value)
			}
			return fmt.Sprint(all, s.xml.err)
		}
		row := strings.Repeat(" ", 200) + "<row>" + cells + "</row>"
		// No whole cell is ever buffered of a part that comes byte by byte.
		if got, want := read(strings.NewReader(row)), read(iotest.OneByteReader(strings.NewReader(row))); got != want {
			t.Errorf("got %s\nwant %s", got, want)
		}
	})
}

func FuzzWorkbookArchive(f *testing.F) {
	f.Add(bookOf("<row><c><v>1</v></c></row>", "", "").zipped(f))
	f.Add(append([]byte("PK\x05\x06"), make([]byte, 18)...)) // an empty ZIP archive
	f.Fuzz(expectRowsOrAReason)
}

func FuzzNumberFormat(f *testing.F) {
	for _, code := range []string{"# ???/???", "[$-411]ggge mmmm d [h]:mm:ss.00 AM/PM", `_("$"* #,##0.0,%_);[Red]\(0E+00\);;@`, "[DBNum1][$-804]yyyy"} {
		f.Add(code, 47546.618)
		f.Add(code, 1e308)
	}
	f.Fuzz(func(t *testing.T, code string, value float64) {
		expectRowsOrAReason(t, bookOf(fmt.Sprintf(`<row><c s="1"><v>%v</v></c></row>`, value), "", styleOf(code)).zipped(t))
	})
}

func FuzzXMLTextAgreesWithTheStandardLibrary(f *testing.F) {
	f.Add("a\r\n&amp;&#233;<b c='>\"' d = \"e\"><![CDATA[&>]]></b ><!-- > --><?p > ?><x:e/>")
	f.Fuzz(func(t *testing.T, content string) {
		document := "<a>" + content + "</a>"
		x := newXMLReader(strings.NewReader(document), &allowance{tags: 1 << 20, work: usualLimits.work})
		x.child(0)
		got := x.appendText(nil)
		if x.err != nil {
			return
		}
		var want []byte
		for decoder, depth := xml.NewDecoder(strings.NewReader(document)), 0; ; {
			token, err := decoder.Token()
			if err != nil {
				return // it is stricter about what does not matter here, such as names
			}
			switch token := token.(type) {
			case xml.StartElement:
				depth++
			case xml.EndElement:
				depth--
			case xml.CharData:
				want = append(want, token...)
			}
			if depth == 0 {
				break
			}
		}
		if !utf8.Valid(got) || !bytes.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
