package imported

import "strings"

// Quote writes word so that /bin/sh reads it as one word of plain text.
func Quote(word string) string {
	if word != "" && !strings.ContainsFunc(word, special) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

func special(r rune) bool {
	switch {
	case 'a' <= r && r <= 'z', 'A' <= r && r <= 'Z', '0' <= r && r <= '9':
		return false
	}
	return !strings.ContainsRune("_-./:,+@", r)
}

// Command writes a program and its arguments as a line for /bin/sh.
func Command(program string, arguments []string) string {
	words := make([]string, 1, 1+len(arguments))
	words[0] = Quote(program)
	for _, a := range arguments {
		words = append(words, Quote(a))
	}
	return strings.Join(words, " ")
}
