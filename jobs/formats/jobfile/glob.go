package jobfile

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// glob lists, in order, the paths that match pattern. Like a shell, it passes over hidden files, and
// follows links to folders up to the first **, past which they could lead round in circles.
func glob(dir, pattern string) (paths []string, err error) {
	base, rest := doublestar.SplitPattern(fromHome(pattern))
	folders := []string{base}
	if before, after, found := strings.Cut(rest, "/**"); found && !strings.Contains(before, "**") {
		folders, err = match(dir, folders, before+"/")
		rest = "**" + after
	}
	if err == nil {
		paths, err = match(dir, folders, rest)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", pattern, err)
	case len(paths) == 0:
		return nil, fmt.Errorf("no file matches %s; a glob is read before any task runs", pattern)
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// match applies pattern in each of some folders, which are relative to dir.
func match(dir string, folders []string, pattern string) (paths []string, err error) {
	options := []doublestar.GlobOption{doublestar.WithNoHidden(), doublestar.WithFailOnIOErrors()}
	if strings.Contains(pattern, "**") {
		options = append(options, doublestar.WithNoFollow())
	}
	for _, folder := range folders {
		found, err := doublestar.Glob(os.DirFS(within(dir, folder)), pattern, options...)
		if err != nil {
			return nil, err
		}
		for _, path := range found {
			paths = append(paths, filepath.Join(folder, path))
		}
	}
	return paths, nil
}

// within resolves a path that the user wrote.
func within(dir, path string) string {
	if path = fromHome(path); filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// fromHome fills in a leading ~/, as the shell does in the task's command.
func fromHome(path string) string {
	if rest, found := strings.CutPrefix(path, "~/"); found {
		if home, err := os.UserHomeDir(); err == nil {
			return home + "/" + rest
		}
	}
	return path
}
