package schedule

import (
	"cmp"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // Windows and small images have no zone files
	"unicode"
)

const (
	dayWords   = `(today|tomorrow|(?:next |this |on )?(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?)`
	clockWords = `(noon|\d\d?(?::\d\d)? ?[ap]m|\d\d?:\d\d)`
)

// dayAndHour finds a day, a time of day and a zone. The day may also come last.
var dayAndHour = regexp.MustCompile(`(?i)^(?:` + dayWords + `,? )?(?:at )?` + clockWords + `(?: ` + dayWords + `)?(?: ([\w/:+-]+))?$`)

// parseWords reads "tomorrow at 9am" or "Friday at 15:30 Europe/Berlin". With no zone, it is UTC.
func parseWords(text string, now time.Time) (time.Time, bool) {
	text = strings.Join(strings.Fields(text), " ")
	words := dayAndHour.FindStringSubmatch(text)
	if words == nil || strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) || words[1] != "" && words[3] != "" {
		return time.Time{}, false
	}
	clock, clockOK := parseClock(words[2])
	zone, zoneOK := parseZone(words[4])
	if !clockOK || !zoneOK {
		return time.Time{}, false
	}
	today := now.In(zone)
	// Counted on the calendar, since a day is not 24 hours when the clocks change.
	inDays := func(days int) time.Time {
		return onTheClock(time.Date(today.Year(), today.Month(), today.Day()+days, clock.Hour(), clock.Minute(), 0, 0, time.UTC), zone)
	}
	days, repeat := daysUntil(strings.ToLower(cmp.Or(words[1], words[3])), today.Weekday())
	if inDays(days).Before(now) {
		days += repeat
	}
	return inDays(days), true
}

// onTheClock returns when a zone's clocks show what UTC's show at wall. A time that they skip is moved on, never back.
func onTheClock(wall time.Time, zone *time.Location) time.Time {
	at := time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), 0, 0, zone)
	_, offset := at.Zone()
	early := wall.Sub(at) - time.Duration(offset)*time.Second
	return at.Add(max(early, 0))
}

// daysUntil also returns after how many days the words fit again, for a time that has passed.
func daysUntil(day string, today time.Weekday) (days, repeat int) {
	switch day {
	case "":
		return 0, 1
	case "today":
		return 0, 0
	case "tomorrow":
		return 1, 0
	}
	const week = "mon tue wed thu fri sat sun"
	name := day[strings.IndexByte(day, ' ')+1:]
	days = strings.Index(week, name[:3])/len("mon ") - (int(today)+6)%7
	if days < 0 || strings.HasPrefix(day, "next ") {
		days += 7
	}
	return days, 7
}

func parseClock(text string) (time.Time, bool) {
	text = strings.NewReplacer(" ", "", "noon", "12pm").Replace(strings.ToLower(text))
	return parseAny(text, "3pm", "3:04pm", "15:04")
}

func parseAny(text string, layouts ...string) (time.Time, bool) {
	for _, layout := range layouts {
		if at, err := time.Parse(layout, text); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}

// Abbreviations that mean several things, such as IST, are left out. Those of the US count as theirs.
var (
	zonesWithSummerTime = map[string]string{
		"ET": "America/New_York", "CT": "America/Chicago", "MT": "America/Denver", "PT": "America/Los_Angeles", "CET": "Europe/Brussels",
	}
	hoursEast = map[string]int{
		"": 0, "UTC": 0, "GMT": 0, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "CEST": 2,
	}
)

func parseZone(text string) (*time.Location, bool) {
	short := strings.ToUpper(text)
	if hours, ok := hoursEast[short]; ok {
		return time.FixedZone(short, hours*60*60), true
	}
	if name := cmp.Or(zonesWithSummerTime[short], text); strings.Contains(name, "/") {
		zone, err := time.LoadLocation(name)
		return zone, err == nil
	}
	at, ok := parseAny(strings.TrimPrefix(short, "UTC"), "-07:00", "-0700", "-07")
	_, offset := at.Zone()
	return time.FixedZone(short, offset), ok
}
