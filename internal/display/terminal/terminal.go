// Package terminal keeps users' text from driving the terminal that shows it.
package terminal

import (
	"strings"
	"unicode"
)

// Text replaces every control character but line ends and tabs.
func Text(text string) string { return replaceControls(text, "\n\t") }

// Line replaces every control character, so that text stays on its line and in its column.
func Line(text string) string { return replaceControls(text, "") }

func replaceControls(text, except string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && !strings.ContainsRune(except, r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
