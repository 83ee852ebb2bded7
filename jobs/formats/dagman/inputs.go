package dagman

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/dagman/submit"
)

// inputOverhead is roughly the memory that an input takes besides its path.
const inputOverhead = 64

// inputs lists the files that a step is known to read by relative paths, so that they can be sent
// to another machine. No outputs are declared, since none is certain.
func (w *writer) inputs(s *step, cluster submit.Cluster) ([]jobs.File, error) {
	var paths []string
	for _, file := range reads(s, cluster) {
		copies := 1
		if strings.Contains(file, submit.ProcessMark) {
			copies = cluster.Repeat
		}
		if err := w.spend(copies*(len(file)+inputOverhead), s.at); err != nil {
			return nil, err
		}
		for i := range copies {
			paths = append(paths, strings.ReplaceAll(file, submit.ProcessMark, strconv.Itoa(i)))
		}
	}
	slices.Sort(paths)
	var files []jobs.File
	for _, file := range slices.Compact(paths) {
		if !path.IsAbs(file) && !submit.HasMark(file) {
			files = append(files, jobs.File{Path: file})
		}
	}
	return files, nil
}

func reads(s *step, cluster submit.Cluster) []string {
	if s.done {
		return nil
	}
	files := slices.Clone(s.checks)
	for _, h := range []*hook{s.pre, s.post} {
		if h != nil {
			files = append(files, within(s.dir, h.program))
		}
	}
	for _, p := range cluster.Procs {
		if !p.Installed {
			files = append(files, within(s.dir, p.Executable))
		}
		dir := within(s.dir, p.InitialDir)
		for _, file := range p.Sent() {
			files = append(files, within(dir, file))
		}
	}
	return files
}
