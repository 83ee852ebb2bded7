package jobs

import "fmt"

// A Position is a place in a user's file. Line counts from 1, and is 0 for the whole file.
type Position struct {
	File string
	Line int
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Errorf reports bad input at p.
func (p Position) Errorf(format string, args ...any) *Error {
	return &Error{At: p, Err: fmt.Errorf(format, args...)}
}

// An Error is a fault in a user's input, with its place.
type Error struct {
	At  Position
	Err error
}

func (e *Error) Error() string {
	if e.At.File == "" {
		return e.Err.Error()
	}
	return fmt.Sprintf("%s: %v", e.At, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }
