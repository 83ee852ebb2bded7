package client

import (
	"errors"
	"fmt"
	"net/http"
)

// A Code is a kind of Error.
type Code string

// The codes.
const (
	BadInput     Code = "bad_input"
	Unauthorized Code = "unauthorized"
	Forbidden    Code = "forbidden"
	NotFound     Code = "not_found"
	Conflict     Code = "conflict" // such as retrying a job that still runs
	TooLarge     Code = "too_large"
	CannotMeet   Code = "cannot_meet" // a deadline, budget or spending limit
	TooFast      Code = "too_fast"
	Internal     Code = "internal"
	Unavailable  Code = "unavailable"
)

var statuses = map[Code]int{
	BadInput: http.StatusBadRequest, Unauthorized: http.StatusUnauthorized, Forbidden: http.StatusForbidden,
	NotFound: http.StatusNotFound, Conflict: http.StatusConflict, TooLarge: http.StatusRequestEntityTooLarge,
	CannotMeet: http.StatusUnprocessableEntity, TooFast: http.StatusTooManyRequests,
	Internal: http.StatusInternalServerError, Unavailable: http.StatusServiceUnavailable,
}

// CodeFor returns the code that is nearest to an HTTP status.
func CodeFor(status int) Code {
	for code, its := range statuses {
		if its == status {
			return code
		}
	}
	switch {
	case status == http.StatusBadGateway || status == http.StatusGatewayTimeout:
		return Unavailable
	case status >= http.StatusBadRequest && status < http.StatusInternalServerError:
		return BadInput
	default:
		return Internal
	}
}

// An Error is the service's answer to a request that it did not carry out.
type Error struct {
	Status int    `json:"status"`
	Code   Code   `json:"code" enum:"bad_input,unauthorized,forbidden,not_found,conflict,too_large,cannot_meet,too_fast,internal,unavailable"`
	Detail string `json:"detail"`
}

// Errorf returns an Error with the HTTP status that belongs to its code.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Status: statuses[code], Code: code, Detail: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Detail }

// GetStatus returns the HTTP status.
func (e *Error) GetStatus() int { return e.Status }

// CodeOf returns the code of the Error that err wraps, or "" if it wraps none.
func CodeOf(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return ""
}
