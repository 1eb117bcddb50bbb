package xlsx

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

// A shortcut shows a number as excelize does in one format, ten to a hundred times faster. It declines the numbers
// that it is not sure of.
type shortcut func(number float64) (shown string, ok bool)

// findShortcut needs no parser for formats. It guesses from how show writes one telling number, and keeps a guess
// only if it agrees with show on others. It returns nil if none does.
func findShortcut(show func(float64) string, date1904 bool) shortcut {
	agrees := func(guess shortcut, samples []float64) bool {
		return guess != nil && !slices.ContainsFunc(samples, func(number float64) bool {
			shown, ok := guess(number)
			return ok && shown != show(number)
		})
	}
	for _, guess := range []shortcut{general, fixedLike(show(1234567))} {
		if agrees(guess, sampleNumbers) {
			return guess
		}
	}
	layout := show(serialOfLayouts(date1904))
	for _, padHour := range []bool{true, false} {
		if guess := dateLike(layout, padHour, date1904); agrees(guess, sampleDates) {
			return guess
		}
	}
	return nil
}

var (
	sampleNumbers = []float64{0.00123, 0.4, 7, 12.3456789, 999.9996, 1234.5, 45678, 98765432101}
	// These fall in every month and on every weekday, at midnight, noon and other hours.
	sampleDates = []float64{18270, 25611.5, 32940.0123, 36631.3796, 40312.54321, 43630.99, 46582.25, 47713.71, 48837.049, 51058.417, 55103.9, 73029.6}
)

// general is for a format that shows all of a short number.
func general(number float64) (string, bool) {
	shown := strconv.FormatFloat(number, 'f', -1, 64)
	return shown, number >= 0.001 && len(shown) <= 11
}

var fixedFormat = regexp.MustCompile(`^(\D*)(1,234,567|1234567)(?:\.(0{1,4}))?(\D*)$`)

// fixedLike is for a format such as $#,##0.00, which shows 1234567 as the example. It may return nil.
func fixedLike(example string) shortcut {
	match := fixedFormat.FindStringSubmatch(example)
	if match == nil {
		return nil
	}
	prefix, grouped, decimals, suffix := match[1], strings.Contains(match[2], ","), len(match[3]), match[4]
	scale := math.Pow10(decimals)
	return func(number float64) (string, bool) {
		if number <= 0 || number >= 1e11 { // the others may have a section of their own, or lose digits
			return "", false
		}
		digits := strconv.FormatFloat(math.Round(Significant(awayFromHalf(number))*scale)/scale, 'f', decimals, 64)
		whole, _, _ := strings.Cut(digits, ".")
		for i := len(whole) - 3; grouped && i > 0; i -= 3 {
			digits = digits[:i] + "," + digits[i:]
		}
		return prefix + digits + suffix, true
	}
}

// serialOfLayouts is the time in which Go writes its layouts, as Excel counts it. A date format shows it as its own layout.
func serialOfLayouts(date1904 bool) float64 {
	const days, daysBefore1904, seconds = 38719, 1462, 15*3600 + 4*60 + 5
	if date1904 {
		return days - daysBefore1904 + seconds/86400.0
	}
	return days + seconds/86400.0
}

// dateLike is for a format that has a layout in Go. Go has none for an hour from 0 to 23 without a leading zero.
func dateLike(layout string, padHour, date1904 bool) shortcut {
	beforeHour, afterHour, hasHour := strings.Cut(layout, "15")
	return func(serial float64) (string, bool) {
		const firstOf1901, lastOf9000 = 367, 2_593_588
		if serial < firstOf1901 || serial > lastOf9000 {
			return "", false
		}
		at, _ := excelize.ExcelDateToTime(Significant(serial), date1904) // it fails only below zero
		if hasHour && !padHour {
			return at.Format(beforeHour) + strconv.Itoa(at.Hour()) + at.Format(afterHour), true
		}
		return at.Format(layout), true
	}
}
