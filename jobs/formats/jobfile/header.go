package jobfile

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/source"
)

// A header is the row of a CSV file that names its columns.
type header struct {
	source.Row
	sheet   source.Sheet
	names   []string // by column, up to the last that has one
	matches int      // names that the task uses
	rival   int      // the line of an earlier row that may just as well be the header
}

// findHeader settles a file's separator and header together. The task's own variables are the
// evidence: the header is the row that has most of them, and failing any it is the first.
func findHeader(file *source.File, used spellings) *header {
	sheets := file.Sheets()
	best := &header{sheet: sheets[0]}
	for _, sheet := range sheets {
		h := headerOf(sheet, used)
		if h.matches > best.matches || h.matches == best.matches && len(h.names) > len(best.names) {
			best = h
		}
	}
	if best.At.Line == 0 {
		return headerOf(best.sheet, used)
	}
	return best
}

func headerOf(s source.Sheet, used spellings) *header {
	best, above, widest := &header{sheet: s}, 0, 0
	for row, err := range s.Rows() {
		if err != nil || above > source.MaxTitleRows {
			break
		}
		h := &header{Row: row, sheet: s}
		h.name(used)
		if above == 0 || h.matches > best.matches {
			// One cell may match by chance, and a full row above it may be the true header.
			if h.matches == 1 && widest > 1 && widest >= source.Filled(row.Cells) {
				h.rival = best.At.Line
			}
			best = h
		}
		if above++; !strings.HasPrefix(row.Cells[0], "#") {
			widest = max(widest, source.Filled(row.Cells))
		}
	}
	return best
}

func (h *header) name(used spellings) {
	for _, cell := range h.Cells {
		name, isUsed := used.spell(variableName(cell))
		if isUsed {
			h.matches++
		}
		h.names = append(h.names, name)
	}
	for len(h.names) > 0 && h.names[len(h.names)-1] == "" {
		h.names = h.names[:len(h.names)-1]
	}
}

func (h *header) variables() []string {
	return slices.DeleteFunc(slices.Clone(h.names), func(name string) bool { return name == "" })
}

// check refuses a row that may be data, since taking it for names would lose a task.
func (h *header) check() error {
	numeric := func(name string) bool { return strings.HasPrefix(name, "_") }
	switch {
	case h.rival > 0:
		return h.At.Errorf("the header may be this line or line %d: remove any title, or use the columns by name in run", h.rival)
	case h.matches == 0 && (len(h.names) == 0 || slices.ContainsFunc(h.names, numeric)):
		return h.At.Errorf("expected a header that names the columns, not %q", strings.Join(h.Cells, string(h.sheet.Separator)))
	}
	return nil
}

// variableName makes a heading such as "Période (d)" into Periode_d. A leading digit gets a _.
func variableName(heading string) string {
	plain := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return r
	}, norm.NFD.String(heading))
	name := strings.Join(strings.FieldsFunc(plain, func(r rune) bool {
		return r > unicode.MaxASCII || r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}), "_")
	if name != jobs.LeadingName(name) {
		return "_" + name
	}
	return name
}

// spellings holds the variables that a task mentions, by their names in lower case.
type spellings map[string][]string

func usedVariables(t *jobs.Task) spellings {
	texts := []string{t.Run}
	for _, file := range slices.Concat(t.Inputs, t.Outputs) {
		texts = append(texts, file.Path)
	}
	used := spellings{}
	for _, after := range strings.Split(strings.Join(texts, " "), "$")[1:] {
		name := jobs.LeadingName(strings.TrimPrefix(after, "{"))
		if key := strings.ToLower(name); name != "" && !used.has(name) {
			used[key] = append(used[key], name)
		}
	}
	return used
}

func (s spellings) has(name string) bool { return slices.Contains(s[strings.ToLower(name)], name) }

// spell gives a column's name the letter case in which the task uses it. Names in capitals are
// left to the environment, so that a column "user" does not become $USER.
func (s spellings) spell(name string) (spelling string, used bool) {
	if s.has(name) {
		return name, true
	}
	candidates := s[strings.ToLower(name)]
	if i := slices.IndexFunc(candidates, func(c string) bool { return c != strings.ToUpper(c) }); i >= 0 {
		return candidates[i], true
	}
	return name, false
}
