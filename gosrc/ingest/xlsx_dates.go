package ingest

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// numberFormat says which parts of a date a style shows. Nothing else tells a sheet's dates from its numbers.
type numberFormat uint8

const (
	showsDay numberFormat = 1 << iota
	showsClock
	showsDuration
	// padsWithZeros is no part of a date: it shows 123 as 00123.
	padsWithZeros

	// maxSerial is the day after 9999-12-31.
	maxSerial = 2958466
	// maxDays is where a number that shows as a time of day is more likely a date than a sum of hours.
	maxDays = 1000
)

var (
	// formatLiteral is what a format shows as it is, and its colours, conditions and locale.
	formatLiteral   = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]|general`)
	secondsFraction = regexp.MustCompile(`s[.,]0+`)
	paddedCode      = regexp.MustCompile(`^00[-0 \\]*$`)
	elapsedUnit     = regexp.MustCompile(`\[(h+|m+|s+)\]`)
)

func formatOf(code string) (format numberFormat) {
	if code = strings.ToLower(code); elapsedUnit.MatchString(code) {
		return showsDuration
	}
	if paddedCode.MatchString(code) {
		return padsWithZeros
	}
	if code = formatLiteral.ReplaceAllString(code, ""); strings.ContainsAny(code, "hs") {
		format = showsClock
	}
	if strings.ContainsAny(code, "yd") || format == 0 && strings.Contains(code, "m") {
		format |= showsDay
	}
	// A number with a unit that lacks its quotes, as in 0.0 m, is still a number. Only seconds have zeros after them.
	if strings.ContainsAny(secondsFraction.ReplaceAllString(code, ""), "0#?") {
		return 0
	}
	return format
}

// builtInFormat knows the formats that a workbook gives only by number, with those of East Asia and Thailand.
func builtInFormat(id int) numberFormat {
	switch {
	case id == 22 || id == 77:
		return showsDay | showsClock
	case id == 46 || id == 79:
		return showsDuration
	case id >= 18 && id <= 21, id == 32, id == 33, id == 45, id == 47, id >= 75 && id <= 80:
		return showsClock
	case id >= 14 && id <= 17, id >= 27 && id <= 36, id >= 50 && id <= 58, id >= 71 && id <= 81:
		return showsDay
	}
	return 0
}

func (w *workbook) readFormats(name string) error {
	custom, list := map[int]numberFormat{}, ""
	return w.scan(name, func(tag *part) {
		id, _ := strconv.Atoi(tag.attr("numFmtId"))
		switch format, isCustom := custom[id]; {
		case tag.depth == 2:
			list = tag.Name.Local
		case list == "numFmts":
			custom[id] = formatOf(tag.attr("formatCode"))
		case list == "cellXfs" && tag.Name.Local == "xf":
			if !isCustom {
				format = builtInFormat(id)
			}
			w.formats = append(w.formats, format)
		}
	})
}

// dateCell reads a count of days to the millisecond, which is as fine as a spreadsheet goes.
func (w *workbook) dateCell(serial float64, format numberFormat) cell {
	const day = 24 * 60 * 60 * 1000
	millis := int64(math.Round(serial * day))
	switch clock := time.UnixMilli(max(millis, -millis)).UTC(); {
	case format == showsDuration || format == showsClock && (millis < 0 || millis >= day && serial < maxDays):
		text := fmt.Sprintf("%02d:%s", clock.Unix()/3600, clock.Format("04:05.999"))
		if millis < 0 {
			text = "-" + text
		}
		return cell{kind: durationCell, text: text}
	case millis >= 0 && millis < day && (format == showsClock || !w.from1904):
		return cell{kind: clockCell, text: clock.Format("15:04:05.999")}
	}
	epoch := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	switch {
	case w.from1904:
		epoch = epoch.AddDate(0, 0, 1462)
	case millis/day == 60: // Excel counts a leap day that 1900 did not have.
		return cell{kind: textCell, text: "1900-02-29"}
	case millis > 0 && millis/day < 60:
		epoch = epoch.AddDate(0, 0, 1)
	}
	layout := time.DateOnly
	if format&showsClock != 0 || millis%day != 0 {
		layout = "2006-01-02 15:04:05.999"
	}
	return cell{kind: untypedCell, text: time.UnixMilli(epoch.UnixMilli() + millis).UTC().Format(layout)}
}
