package mail

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/json"
	"io"
	"strings"
	"testing"
)

var erasedHere = Erased{Others: []string{"sales/bo@example.org"}, Is: func(spec string) bool {
	return map[string]bool{
		"bo@example.org": true, "o'neil+shop@example.org": true, "zoë@xn--bcher-kva.example": true, `"a b"@example.org`: true, "li@xn--fsqu00a.cn": true,
	}[strings.ToLower(spec)]
}}

func TestAnErasedAddressIsFoundHoweverItIsSetOff(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"BO@Example.ORG": "X",
		"550 <bo@example.org>: no, bo@example.org.":                                      "550 <X>: no, X.",
		"ana@example.org bo@example.org;bo@example.org":                                  "ana@example.org X;X",
		"ana@example.org/bo@example.org":                                                 "ana@example.org/X",
		"'bo@example.org' _bo@example.org_ -bo@example.org":                              "'X' _X_ -X",
		"https://example.com/?to=bo@example.org&a=1":                                     "https://example.com/?to=X&a=1",
		"?to=O%27Neil%2Bshop%40example.org%20bo%40example.org":                           "?to=X%20X",
		`"ana@example.org\tbo@example.org" \u003cbo@example.org\u003e`:                   `"ana@example.org\tX" \u003cX\u003e`,
		"ZOË@Bücher.example, zoë@xn--bcher-kva.example":                                  "X, X",
		"请联系bo@example.org谢谢 li@例子.cn":                                                   "请联系X谢谢 X",
		"bo@example.org.csv bo@example.org.Please bo@example.org--thanks":                "X.csv X.Please X--thanks",
		"export_bo@example.org.csv, Email-bo@example.org":                                "export_X.csv, Email-X",
		"?next=%2Fu%3Fe%3Dbo%2540example.org&u=%252Fo%2527neil%252Bshop%2540example.org": "?next=%2Fu%3Fe%3DX&u=%252FX",
		"jo_bo@example.org":                   "jo_bo@example.org",
		`"bo@example.org" <x&bo@example.org>`: `"X" <x&bo@example.org>`,
		`to "a b"@example.org`:                "to X",
	} {
		if got := strings.ReplaceAll(erasedHere.Redact(text), "[erased]", "X"); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
	const others = "Sales/bo@example.org jimbo@example.org jim.bo@example.org a+bo@example.org d'bo@example.org ébo@example.org bo@example.org.uk bo@example.organic " +
		"bo@example.org-x.com bo@sub.example.org jim%2Bbo%40example.org bo@ @example.org %4 %40"
	if got := erasedHere.Redact(others); got != others {
		t.Errorf("other people's addresses became %s", got)
	}
	for _, content := range []string{"o&#39;neil&#43;shop&#64;example.org", "\xff\xfe" + strings.Join(strings.Split("bo@example.org", ""), "\x00")} {
		if !erasedHere.In([]byte(content)) {
			t.Errorf("not found in %q", content)
		}
	}
}

func TestAnErasedMailboxLeavesASummaryWithItsName(t *testing.T) {
	t.Parallel()
	stored, _ := json.Marshal(Summary{
		From: "Bo Berg <Bo@example.org>", To: []string{"ana@example.org"}, ReplyTo: []string{"Bo Berg <bo@example.org>", "help@example.com"}, Subject: "Ask <bo@example.org>",
	})
	var got Summary
	if err := json.Unmarshal(erasedHere.RedactSummary(stored), &got); err != nil || got.From != "" || len(got.To) != 1 ||
		strings.Join(got.ReplyTo, ",") != "help@example.com" || got.Subject != "Ask <[erased]>" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAnErasedAddressIsFoundInACompressedFile(t *testing.T) {
	t.Parallel()
	packed := func(text string, with func(io.Writer) io.WriteCloser) string {
		var file bytes.Buffer
		w := with(&file)
		_, _ = io.WriteString(w, text)
		_ = w.Close()
		return file.String()
	}
	gzipped := func(text string) string {
		return packed(text, func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) })
	}
	for address, want := range map[string]bool{"bo@example.org": true, "jimbo@example.org": false} {
		text := strings.Repeat("example.org, ", 100) + address + strings.Repeat(", bo", 100)
		var workbook bytes.Buffer
		archive := zip.NewWriter(&workbook)
		for _, content := range []string{"first", text} {
			part, _ := archive.Create(content[:5])
			_, _ = io.WriteString(part, content)
		}
		_ = archive.Close()
		stream := packed(text, func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) })
		for kind, file := range map[string]string{
			"gzip": gzipped(text), "zip": workbook.String(), "zip in gzip": gzipped(workbook.String()),
			"pdf": "%PDF-1.7\n<<>>stream\nplain\nendstream\n<<>>stream\r\n" + stream + "\nendstream",
		} {
			if strings.Contains(file, address) || erasedHere.In([]byte(file)) != want {
				t.Errorf("%s in %s: want %v", address, kind, want)
			}
		}
	}
	bomb, size := gzipped(strings.Repeat(gzipped(strings.Repeat(" ", 1<<20)), 1000)), 0
	for part := range unpacked([]byte(bomb)) {
		size += len(part)
	}
	if size > 2<<20 {
		t.Errorf("%d bytes were unpacked to %d", len(bomb), size)
	}
}

func FuzzRedact(f *testing.F) {
	f.Add("a bo@example.org", `\"`)
	f.Add(`"a b"@example.org%40`, "li@例子.cn")
	f.Fuzz(func(t *testing.T, before, after string) {
		erasedHere.RedactJSON([]byte(before))
		erasedHere.RedactPayload([]byte(after), nil)
		for _, start := range []string{"\x1f\x8b", "PK\x03\x04", "%PDF-"} {
			erasedHere.In([]byte(start + after))
		}
		document, _ := json.Marshal(map[string]string{"reply": before + " <Bo@example.org> " + after})
		if clean := erasedHere.RedactJSON(document); !json.Valid(clean) || strings.Contains(string(clean), "<Bo@example.org>") || !strings.Contains(string(clean), "[erased]") {
			t.Errorf("%s became %s", document, clean)
		}
	})
}
