package xlsx

import (
	"math"
	"slices"
	"strconv"
	"testing"
)

var usualFormats = []string{
	"General", "0", "0.00", `"$"#,##0.00`, `#,##0.00\ "€"`, `_("$"* #,##0_);[Red]\(#,##0\);"-"`,
	"yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss", "m/d/yy h:mm", "dddd, mmmm d, yyyy h:mm AM/PM", "dd.mm.yyyy", "d-mmm-yy",
}

func formatOf(t *testing.T, code string, date1904 bool) (*formats, *format) {
	f, err := newFormats(date1904)
	ok(t, err)
	f.codes[164] = code
	as, err := f.ofID(164)
	ok(t, err)
	return f, as
}

func TestTheUsualFormatsHaveAShortcut(t *testing.T) {
	for _, code := range usualFormats {
		for _, date1904 := range []bool{false, true} {
			f, as := formatOf(t, code, date1904)
			for i := range usesBeforeShortcut {
				_, err := f.showNumber(as, strconv.Itoa(40_000+i))
				ok(t, err)
			}
			if as.shortcut == nil {
				t.Errorf("%s has none", code)
			}
		}
	}
}

func FuzzAShortcutShowsWhatExcelizeDoes(f *testing.F) {
	unusual := []string{"00000", "#", "0.##", "0%", "0.0,", "?0.0", "# ?/?", "@", "[$-407]d. mmm yyyy", "[h]:mm", "mm:ss.0", `yyyy "1"`, "mmmmm"}
	codes := slices.Concat(unusual, usualFormats)
	for i := range codes {
		f.Add(uint(i), 47546.999995, i%2 == 0)
	}
	f.Fuzz(func(t *testing.T, index uint, number float64, date1904 bool) {
		code := codes[index%uint(len(codes))]
		all, as := formatOf(t, code, date1904)
		quick := all.shortcutFor(as)
		if quick == nil {
			return
		}
		for _, number := range []float64{number, number / 7, number * 31, 1.005, 0.045, 2.5, 999999.995, 0, -3, 1e11 - 1, 31627380554.364994, 45000.375} {
			if got, sure := quick(number); sure && math.Abs(number) <= math.MaxFloat64 { // showNumber takes NaN and Inf for text
				want, err := all.showAsExcel(as, strconv.FormatFloat(number, 'f', -1, 64), number)
				if err != nil || got != want {
					t.Errorf("%v as %s: got %q, want %q, %v", number, code, got, want, err)
				}
			}
		}
	})
}
