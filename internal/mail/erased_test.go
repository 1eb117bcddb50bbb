package mail

import (
	"encoding/json"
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
		"550 <bo@example.org>: no, bo@example.org.":                       "550 <X>: no, X.",
		"ana@example.org bo@example.org;bo@example.org":                   "ana@example.org X;X",
		"ana@example.org/bo@example.org":                                  "ana@example.org/X",
		"'bo@example.org' _bo@example.org_ -bo@example.org":               "'X' _X_ -X",
		"https://example.com/?to=bo@example.org&a=1":                      "https://example.com/?to=X&a=1",
		"?to=O%27Neil%2Bshop%40example.org%20bo%40example.org":            "?to=X%20X",
		`"ana@example.org\tbo@example.org" \u003cbo@example.org\u003e`:    `"ana@example.org\tX" \u003cX\u003e`,
		"ZOË@Bücher.example, zoë@xn--bcher-kva.example":                   "X, X",
		"请联系bo@example.org谢谢 li@例子.cn":                                    "请联系X谢谢 X",
		"bo@example.org.csv bo@example.org.Please bo@example.org--thanks": "X.csv X.Please X--thanks",
		`to "a b"@example.org`:                                            "to X",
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

func FuzzRedact(f *testing.F) {
	f.Add("a bo@example.org", `\"`)
	f.Add(`"a b"@example.org%40`, "li@例子.cn")
	f.Fuzz(func(t *testing.T, before, after string) {
		erasedHere.RedactJSON([]byte(before))
		erasedHere.InPayload([]byte(after))
		document, _ := json.Marshal(map[string]string{"reply": before + " <Bo@example.org> " + after})
		if clean := erasedHere.RedactJSON(document); !json.Valid(clean) || strings.Contains(string(clean), "<Bo@example.org>") || !strings.Contains(string(clean), "[erased]") {
			t.Errorf("%s became %s", document, clean)
		}
	})
}
