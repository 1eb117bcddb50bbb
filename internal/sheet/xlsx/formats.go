package xlsx

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"mailq/internal/input"

	"github.com/xuri/excelize/v2"
)

const (
	// Excel allows about 250 formats, of 255 characters.
	maxFormats, maxFormatBytes = 1000, 1000
	// Looking for a shortcut takes up to about this many uses itself.
	usesBeforeShortcut = 50
	maxShownValues     = 10_000
	// textMark stands in for a cell's text. It is a Unicode noncharacter, so no format has a use for it.
	textMark     = "\ufdd0"
	displaySheet = "Sheet1"
)

// formats show values as Excel does. excelize knows how, but only for a cell, so each format gets one in a workbook
// of our own. It never sees the user's file.
type formats struct {
	styles   []int          // the format of each style
	codes    map[int]string // of the workbook's own formats
	date1904 bool
	display  *excelize.File
	used     map[int]*format
	byStyle  []*format             // as far as they are used; a map is slow for every cell
	parts    map[string]*format    // by the code of a section
	shown    map[shownValue]string // dates and prices repeat, and formatting is slow
}

type format struct {
	cell  string // in display
	cost  int    // of one use, in bytes; a long code takes more than its share
	text  string // how textMark is shown
	marks int    // how often it is in there

	rounds   bool
	sections []section // nil unless it has conditions

	slowUses int      // through excelize
	shortcut shortcut // nil until it has had usesBeforeShortcut of those, or if there is none
}

type shownValue struct {
	*format
	value string
}

const unformatted = -1

func newFormats(date1904 bool) (*formats, error) {
	// Excel shows its default date format in the order of each reader's own computer, which the file does not record.
	display := excelize.NewFile(excelize.Options{ShortDatePattern: "yyyy-mm-dd"})
	f := &formats{codes: map[int]string{}, date1904: date1904, display: display, used: map[int]*format{}, parts: map[string]*format{}, shown: map[shownValue]string{}}
	return f, display.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &date1904})
}

// describe takes one child of the styles' root.
func (f *formats) describe(x *xmlReader) {
	id := func() int {
		id, _ := strconv.Atoi(x.attribute("numFmtId"))
		return id
	}
	if x.is("cellXfs") {
		x.children("xf", func() { f.styles = append(f.styles, id()) })
	} else if x.is("numFmts") {
		x.children("numFmt", func() { f.codes[id()] = cmp.Or(x.attribute("formatCode16"), x.attribute("formatCode")) })
	}
}

func (f *formats) ofStyle(style int) (found *format, err error) {
	id := unformatted
	if style > 0 && style < len(f.styles) {
		id = f.styles[style]
	} else {
		style = 0
	}
	if f.byStyle == nil {
		f.byStyle = make([]*format, len(f.styles)+1)
	}
	if f.byStyle[style] == nil {
		f.byStyle[style], err = f.ofID(id)
	}
	return f.byStyle[style], err
}

func (f *formats) ofID(id int) (*format, error) {
	if found := f.used[id]; found != nil {
		return found, nil
	}
	code, custom := f.codes[id]
	// excelize may never find a fraction whose denominator overflows.
	if len(f.used) == maxFormats || len(code) > maxFormatBytes || strings.Contains(code, strings.Repeat("?", 16)) {
		return nil, input.TooLargef("file: the workbook uses more than 1,000 number formats, or one that is too long: save the sheet as CSV UTF-8")
	}
	var look *excelize.Style
	switch {
	case code != "":
		look = &excelize.Style{CustomNumFmt: &code}
	case custom:
	case id == 0:
		look = &excelize.Style{CustomNumFmt: new("general")}
	case id >= 1 && id <= 4, id >= 9 && id <= 22, id >= 37 && id <= 49: // the others depend on the reader's country
		look = &excelize.Style{NumFmt: id}
	}
	added, err := f.add(look, code)
	if err == nil {
		added.rounds = added.rounds || !custom && (id >= 1 && id <= 4 || id == 9 || id == 10 || id >= 37 && id <= 44)
		added.sections, f.used[id] = sectionsOf(code), added
	}
	return added, err
}

func (f *formats) add(look *excelize.Style, code string) (*format, error) {
	added := &format{cell: "A" + strconv.Itoa(len(f.used)+len(f.parts)+1), cost: len(code) * (4 + len(code)/4), rounds: !unrounded.MatchString(code)}
	style, err := f.display.NewStyle(look)
	if errors.Join(err, f.display.SetCellStyle(displaySheet, added.cell, added.cell, style)) != nil {
		return nil, errDamaged()
	}
	added.text, err = f.show(added, textMark)
	added.marks = strings.Count(added.text, textMark)
	return added, err
}

func (f *format) showText(text string) string {
	if f.text == textMark {
		return text
	}
	return strings.ReplaceAll(f.text, textMark, text)
}

func (f *formats) showNumber(as *format, value string) (shown string, err error) {
	number, err := strconv.ParseFloat(value, 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return as.showText(value), nil
	}
	if as.shortcut != nil {
		if shown, ok := as.shortcut(number); ok {
			return shown, nil
		}
	}
	key := shownValue{as, value}
	if shown, known := f.shown[key]; known {
		return shown, nil
	}
	if as.slowUses++; as.slowUses == usesBeforeShortcut {
		as.shortcut = f.shortcutFor(as)
	}
	if len(f.shown) == maxShownValues {
		clear(f.shown)
	}
	if shown, err = f.showAsExcel(as, value, number); err == nil && len(value)+len(shown) < 100 {
		f.shown[key] = shown
	}
	return shown, err
}

func (f *formats) shortcutFor(as *format) shortcut {
	if as.sections != nil {
		return nil
	}
	return findShortcut(func(number float64) string {
		shown, _ := f.showAsExcel(as, strconv.FormatFloat(number, 'f', -1, 64), number) // a failure agrees with no guess
		return shown
	}, f.date1904)
}

func (f *formats) showAsExcel(as *format, value string, number float64) (shown string, err error) {
	if i := slices.IndexFunc(as.sections, func(s section) bool { return s.holds(number) }); i >= 0 {
		s := as.sections[i]
		if s.hasOwnSign() {
			number, value = math.Abs(number), strings.TrimPrefix(value, "-")
		}
		code := cmp.Or(s.code, "general")
		if as = f.parts[code]; as == nil {
			if as, err = f.add(&excelize.Style{CustomNumFmt: &code}, code); err != nil {
				return "", err
			}
			f.parts[code] = as
		}
	}
	if shown, err = f.show(as, value); err != nil || !as.rounds || awayFromHalf(number) == number {
		return shown, err
	}
	rounded, err := f.show(as, strconv.FormatFloat(awayFromHalf(number), 'G', 15, 64))
	if len(rounded) > len(shown)+len("1,") { // more than a carry, so the format has not rounded
		return shown, err
	}
	return rounded, err
}

func (f *formats) show(as *format, value string) (shown string, err error) {
	defer func() {
		if recover() != nil || err != nil {
			err = input.Invalidf("file: the workbook has a number format that cannot be read: save the sheet as CSV UTF-8")
		}
	}()
	if err := f.display.SetCellDefault(displaySheet, as.cell, value); err != nil {
		return "", err
	}
	return f.display.GetCellValue(displaySheet, as.cell)
}

// Significant rounds a number to the 15 digits that Excel keeps, so that 1.005 is not 1.00499….
func Significant(number float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(number, 'e', 14, 64), 64)
	return rounded
}
