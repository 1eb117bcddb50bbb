package xlsx

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

// This file mends two things that excelize shows otherwise than Excel.

var (
	formatSection = regexp.MustCompile(`(?:"[^"]*"|\\.|[^;])+`)
	condition     = regexp.MustCompile(`\[(<=|>=|<>|<|>|=)\s*(-?[\d.]+)\]`)
	// These show every digit that a number has.
	unrounded = regexp.MustCompile(`(?i)general|[0#?]{10}|^[^0#]*$`)
)

// A section is a part of a format such as [<=9999999]###-####;(###) ###-####. excelize always takes the first.
type section struct {
	operator string // empty if it holds for all numbers
	operand  float64
	code     string
}

// sectionsOf returns nil for a code without conditions.
func sectionsOf(code string) (sections []section) {
	if !condition.MatchString(code) {
		return nil
	}
	for _, part := range formatSection.FindAllString(code, 3) {
		s := section{code: condition.ReplaceAllString(part, "")}
		if match := condition.FindStringSubmatch(part); match != nil {
			s.operator = match[1]
			s.operand, _ = strconv.ParseFloat(match[2], 64)
		}
		sections = append(sections, s)
	}
	if len(sections) == 3 && sections[1].operator == "" {
		sections[1].operator = "<" // than zero
	}
	return sections
}

func (s section) holds(number float64) bool {
	return s.operator == "" || number < s.operand && strings.Contains(s.operator, "<") ||
		number > s.operand && strings.Contains(s.operator, ">") || number == s.operand && strings.Contains(s.operator, "=")
}

// hasOwnSign reports whether the section is for negative numbers alone, which it then shows in its own way.
func (s section) hasOwnSign() bool {
	return (s.operator == "<" || s.operator == "<=") && s.operand <= 0
}

// awayFromHalf moves a number such as 1.005 away from zero by a hair. Excel rounds the decimal digits, which end in a
// half, and excelize the binary ones, which may fall short of it.
func awayFromHalf(number float64) float64 {
	digits, _, _ := strings.Cut(strconv.FormatFloat(math.Abs(number), 'e', 14, 64), "e")
	if digits = strings.TrimRight(digits, "0"); len(digits) > 13 || !strings.HasSuffix(digits, "5") || number == math.Trunc(number) {
		return number
	}
	return number * (1 + 2e-14)
}
