// Package source turns a user's file into text that a reader can parse, however it was saved,
// and turns offsets in that text back into lines.
package source

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unsafe"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/spillway/spillway/jobs"
)

// MaxBytes limits a file's size, both as stored and as decompressed.
const MaxBytes = 512 << 20

// A File is the text of a user's file. It is not safe for concurrent use.
type File struct {
	Path string // as the user gave it
	Text []byte // never changed, since strings share its memory

	offset, breaks int // the place last asked about, and the line breaks before it
}

// Read loads a file, gzipped or not. Text with a byte-order mark becomes UTF-8 without one; other
// bytes are left alone, for a format that declares its own encoding. Errors are *jobs.Error.
func Read(path string) (*File, error) {
	text, err := load(path)
	if err != nil {
		if inner, ok := errors.AsType[*fs.PathError](err); ok {
			err = inner.Err
		}
		return nil, &jobs.Error{At: jobs.Position{File: path}, Err: err}
	}
	return &File{Path: path, Text: text}, nil
}

var errTooLarge = errors.New("the file holds more than the limit of 512 MiB")

func load(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	data, err := readAll(file, info.Size())
	if err != nil || !bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		return data, err
	}
	return gunzip(data)
}

func readAll(r io.Reader, expected int64) ([]byte, error) {
	if expected > MaxBytes {
		return nil, errTooLarge
	}
	buffer := bytes.NewBuffer(make([]byte, 0, expected+bytes.MinRead))
	text := transform.NewReader(bufio.NewReaderSize(r, int(min(expected, 1<<17))+bytes.MinRead), unicode.BOMOverride(transform.Nop))
	n, err := buffer.ReadFrom(io.LimitReader(text, MaxBytes+1))
	if n > MaxBytes {
		return nil, errTooLarge
	}
	return buffer.Bytes(), err
}

// gunzip measures the text before it keeps any, so that a bomb costs no memory.
func gunzip(data []byte) ([]byte, error) {
	stream, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	size, err := io.Copy(io.Discard, io.LimitReader(stream, MaxBytes+1))
	if err == nil {
		err = stream.Reset(bytes.NewReader(data))
	}
	if err != nil {
		return nil, err
	}
	return readAll(stream, size)
}

// At returns the line that holds the byte at offset. It costs the distance from the last call.
func (f *File) At(offset int) jobs.Position {
	offset = min(max(offset, 0), len(f.Text))
	if offset >= f.offset {
		f.breaks += bytes.Count(f.Text[f.offset:offset], []byte("\n"))
	} else {
		f.breaks -= bytes.Count(f.Text[offset:f.offset], []byte("\n"))
	}
	f.offset = offset
	return f.Line(f.breaks + 1)
}

// Line returns the position of line n, counted from 1.
func (f *File) Line(n int) jobs.Position { return jobs.Position{File: f.Path, Line: n} }

// Errorf reports a fault in the file as a whole.
func (f *File) Errorf(format string, args ...any) *jobs.Error {
	return f.Line(0).Errorf(format, args...)
}

// Folder returns the folder of the file at path. For a pipe, such as /dev/stdin or a shell's <(...),
// it is the working directory.
func Folder(path string) string {
	if path == "/dev/stdin" || filepath.Dir(path) == "/dev/fd" || filepath.Dir(path) == "/proc/self/fd" {
		return "."
	}
	return filepath.Dir(path)
}

// Ext returns the file's extension in lower case, with its dot, looking past ".gz".
func (f *File) Ext() string { return strings.ToLower(filepath.Ext(f.base())) }

// Stem returns the file's name without its folder and extensions.
func (f *File) Stem() string { return strings.TrimSuffix(f.base(), filepath.Ext(f.base())) }

func (f *File) base() string {
	base := filepath.Base(f.Path)
	if ext := filepath.Ext(base); strings.EqualFold(ext, ".gz") {
		return strings.TrimSuffix(base, ext)
	}
	return base
}

// String returns the text without copying it.
func (f *File) String() string { return unsafe.String(unsafe.SliceData(f.Text), len(f.Text)) } //nolint:gosec // see Text

// UnixText returns the text with each line ending, CRLF and CR alike, as LF.
func (f *File) UnixText() string {
	return strings.ReplaceAll(strings.ReplaceAll(f.String(), "\r\n", "\n"), "\r", "\n")
}
