package fingerprint

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// maxScript is the size above which a file is not searched for the scripts that it uses.
const maxScript = 1 << 20

var scriptEndings = []string{".sh", ".bash", ".py", ".r", ".rmd", ".jl", ".pl", ".rb", ".m", ".js", ".awk", ".lua", ".tcl", ".do", ".sas"}

func isScript(name string) bool {
	return slices.Contains(scriptEndings, strings.ToLower(filepath.Ext(name)))
}

// isProgram tells a file that is the user's to change, and not a task's.
func isProgram(name string, stat *unix.Stat_t) bool {
	return isScript(name) || filepath.Ext(name) == "" && stat.Mode&0o100 != 0
}

// used returns the names of the scripts that a program may call or import, whether they exist or not.
// Each is tried from the job's folder, and from the program's.
func (r *Reader) used(name, path string, stat *unix.Stat_t) (names []string) {
	if !isProgram(name, stat) || stat.Size > maxScript {
		return nil
	}
	key := stampOf(path, stat)
	mentions, known := r.scripts.Load(key)
	if !known {
		text, _ := os.ReadFile(path) // the task will say what is wrong
		if mentions = scriptsIn(string(text)); time.Since(time.Unix(0, key.changed)) > settled {
			r.scripts.Store(key, mentions)
		}
	}
	for _, mention := range mentions.([]string) {
		names = append(names, filepath.Clean(mention), filepath.Join(filepath.Dir(name), mention))
	}
	return names
}

var pythonImport = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^)]*|.*)`)
})

// scriptsIn finds the words that end as scripts do, outside of comments, and the files of Python's imports.
func scriptsIn(text string) (names []string) {
	if strings.ContainsRune(text, 0) {
		return nil
	}
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(strings.TrimSpace(line), "#") {
			names = append(names, slices.DeleteFunc(pathsIn(line), func(word string) bool { return !isScript(word) })...)
		}
	}
	if strings.Contains(text, "import") {
		for _, found := range pythonImport().FindAllStringSubmatch(text, -1) {
			names = append(names, moduleFiles(found[1], pathsIn(found[2]))...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func pathsIn(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"'`;&|<>(){}[],=", r) })
}

// moduleFiles lists where the modules of "from pkg import a, b" may be. Pkg is "" for a plain import.
func moduleFiles(pkg string, modules []string) (files []string) {
	inner := strings.TrimLeft(pkg, ".")
	above := strings.Repeat("../", max(0, len(pkg)-len(inner)-1))
	for _, module := range modules {
		path := above
		for _, part := range strings.FieldsFunc(inner+"."+module, func(r rune) bool { return r == '.' }) {
			files, path = append(files, path+part+".py", path+part+"/__init__.py"), path+part+"/"
		}
	}
	return files
}
