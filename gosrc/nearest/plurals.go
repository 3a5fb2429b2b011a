package nearest

import (
	"slices"
	"strings"
)

// endings pairs the ending of an English noun with that of its plural.
var endings = [][2]string{
	{"", "s"}, {"y", "ies"}, {"s", "ses"}, {"x", "xes"}, {"z", "zes"}, {"ch", "ches"}, {"sh", "shes"}, {"o", "oes"},
	{"f", "ves"}, {"fe", "ves"}, {"sis", "ses"}, {"ex", "ices"}, {"ix", "ices"},
	{"person", "people"}, {"child", "children"}, {"man", "men"}, {"medium", "media"}, {"criterion", "criteria"},
}

// minSingular keeps "as" from being the plural of "a".
const minSingular = 3

// Singulars returns what a word in lower case may be the plural of. Some of them are no words, and so match nothing.
func Singulars(word string) (forms []string) {
	for _, ending := range endings {
		if stem, found := strings.CutSuffix(word, ending[1]); found && len(stem+ending[0]) >= minSingular && !strings.HasSuffix(word, "ss") {
			forms = append(forms, stem+ending[0])
		}
	}
	return forms
}

// Forms returns a word in lower case with what may be its singular or its plural.
func Forms(word string) []string {
	forms := append(Singulars(word), word)
	for _, ending := range endings {
		if stem, found := strings.CutSuffix(word, ending[0]); found && len(word) >= minSingular {
			forms = append(forms, stem+ending[1])
		}
	}
	slices.Sort(forms)
	return slices.Compact(forms)
}
