package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"syscall"

	"go.dagstack.dev/config/internal/native"
)

// Error is a failure to load or read configuration. Get it with [errors.As].
type Error struct {
	// Path is the full path of the value at fault; empty for a fault of a whole source.
	Path string
	// Reason classifies the fault.
	Reason ErrorReason
	// Details says what was expected and where the value came from, with secrets masked.
	Details string
	// SourceID names the source at fault; empty if there is none.
	SourceID string
	// Wrapped is the cause, if any. For [ReasonReloadRejected] it is what stopped the change.
	Wrapped error
	// Line and Column place the fault in a file, counting from 1; zero if unknown.
	Line, Column int
}

// Error gives `config: <reason> at "<path>": <details>`, less an empty path.
func (e *Error) Error() string {
	if e.Path == "" {
		return fmt.Sprintf("config: %s: %s", e.Reason, e.Details)
	}
	return fmt.Sprintf("config: %s at %q: %s", e.Reason, e.Path, e.Details)
}

// Unwrap gives the cause, if any.
func (e *Error) Unwrap() error { return e.Wrapped }

// orNil keeps a nil *Error from becoming an error that is not nil.
func (e *Error) orNil() error {
	if e == nil {
		return nil
	}
	return e
}

// from gives an error that names this source, unless it names another.
func (e *Error) from(sourceID string) *Error {
	if e.SourceID != "" || sourceID == "" {
		return e
	}
	named := *e
	named.SourceID = sourceID
	return &named
}

// IsFileNotFound reports whether err comes from a file that does not exist.
func IsFileNotFound(err error) bool { return errors.Is(err, fs.ErrNotExist) }

// errorIn gives the error of a call that failed. That of a store comes wrapped, for [storeError] to take out.
func errorIn(reply native.Reply) *Error {
	if reply.Status != native.Failed {
		return nil
	}
	encoded := reply.Results
	switch name, fields := reply.Results.Record(); name {
	case "ArgumentError":
		return invalidArgument("%s", fields.Str())
	case "StoreError":
		return &Error{Wrapped: &StoreError{Code: StoreErrorCode(fields.Str()), Message: fields.Str(), Fields: decodeList(&fields, decodeFieldError)}}
	default:
		return decodeError(&encoded).(*Error)
	}
}

// decodeError gives an [*Error], or nil for null.
func decodeError(r *native.Results) error {
	if r.SkipNull() {
		return nil
	}
	_, f := r.Record()
	err := &Error{
		Path: f.Str(), Reason: ErrorReason(f.Str()), Details: f.Str(),
		SourceID: f.Str(), Line: f.Int(), Column: f.Int(), Wrapped: decodeError(&f),
	}
	if errno := f.Int(); errno != 0 && err.Wrapped == nil {
		err.Wrapped = syscall.Errno(errno)
	}
	return err
}

func invalidArgument(format string, args ...any) *Error {
	return &Error{Reason: ReasonValidationFailed, Details: fmt.Sprintf(format, args...)}
}

// sourceError reports the failure of a user's source.
func sourceError(id string, cause error) *Error {
	if own, ok := cause.(*Error); ok && own != nil {
		return own
	}
	reply, _ := run("source_failure", label(id), label(fmt.Sprint(cause)))
	err := decodeError(&reply.Results).(*Error)
	err.Wrapped = hide(cause, err.Details)
	// An Error that the source wrapped keeps its meaning.
	var inner *Error
	if errors.As(cause, &inner) && inner != nil {
		err.Reason, err.Path, err.Line, err.Column = inner.Reason, inner.Path, inner.Line, inner.Column
	}
	return err
}

// hiddenCause answers [errors.Is] and [errors.As] for errors whose text may hold a secret, but
// prints only a masked text, and cannot be unwrapped by a logger that walks the chain.
type hiddenCause struct {
	masked string
	cause  func() error // a function, because fmt cannot look inside one
}

func hide(cause error, masked string) error {
	return &hiddenCause{masked, func() error { return cause }}
}

func (h *hiddenCause) Error() string              { return h.masked }
func (h *hiddenCause) Is(target error) bool       { return errors.Is(h.cause(), target) }
func (h *hiddenCause) As(target any) bool         { return errors.As(h.cause(), target) }
func (h *hiddenCause) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, h.masked) }
