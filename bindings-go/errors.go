package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"syscall"

	"go.dagstack.dev/config/internal/native"
)

// ErrorReason classifies an [Error]. Its values are the same in every language.
type ErrorReason string

// The reasons.
const (
	// ReasonMissing means that the path names no value.
	ReasonMissing ErrorReason = "missing"
	// ReasonTypeMismatch means that the value is not of the type asked for.
	ReasonTypeMismatch ErrorReason = "type_mismatch"
	// ReasonEnvUnresolved means that a variable with no default is unset.
	ReasonEnvUnresolved ErrorReason = "env_unresolved"
	// ReasonValidationFailed means that a section does not fit its struct, or an argument is invalid.
	ReasonValidationFailed ErrorReason = "validation_failed"
	// ReasonParseError means that a file, a reference or a path is malformed.
	ReasonParseError ErrorReason = "parse_error"
	// ReasonSourceUnavailable means that a source could not be read.
	ReasonSourceUnavailable ErrorReason = "source_unavailable"
	// ReasonReloadRejected means that a change was refused, and the old values stand.
	ReasonReloadRejected ErrorReason = "reload_rejected"
	// ReasonSecretUnresolved means that a secret reference has no value.
	ReasonSecretUnresolved ErrorReason = "secret_unresolved"
	// ReasonSecretBackendUnavailable means that a secret store could not be reached.
	ReasonSecretBackendUnavailable ErrorReason = "secret_backend_unavailable"
	// ReasonSecretPermissionDenied means that a secret store refused access.
	ReasonSecretPermissionDenied ErrorReason = "secret_permission_denied"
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

// from gives a copy that names this source, unless it names another.
func (e *Error) from(sourceID string) *Error {
	named := *e
	named.SourceID = cmp.Or(e.SourceID, sourceID)
	return &named
}

func (e *Error) encode(to native.Args) native.Args {
	return to.Text(string(e.Reason)).Text(e.Path).Text(e.Details).Text(e.SourceID)
}

// IsFileNotFound reports whether err comes from a file that does not exist.
func IsFileNotFound(err error) bool { return errors.Is(err, fs.ErrNotExist) }

// run makes a call to the core, and decodes its error.
func run(call native.Call) (native.Reply, *Error) {
	reply := call.Run()
	if !reply.Failed {
		return reply, nil
	}
	encoded := reply.Results
	return reply, decodeError(&encoded)
}

func decodeError(r *native.Results) *Error {
	err := &Error{
		Reason: ErrorReason(r.Text()), Path: r.Text(), Details: r.Text(),
		SourceID: r.Text(), Line: r.Count(), Column: r.Count(),
	}
	if errno := r.Count(); errno != 0 {
		err.Wrapped = syscall.Errno(errno)
	}
	if r.Flag() {
		err.Wrapped = decodeError(r)
	}
	return err
}

// restoreCause swaps err, or the cause in it, for the one of originals that it is the core's copy of.
func restoreCause(err *Error, originals []*Error) *Error {
	if err == nil {
		return nil
	}
	for _, original := range originals {
		if original.Reason == err.Reason && original.SourceID == err.SourceID && original.Details == err.Details {
			return original
		}
	}
	if cause, ok := err.Wrapped.(*Error); ok {
		err.Wrapped = restoreCause(cause, originals)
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
	_, err := run(native.Call{Op: native.SourceFailed, Args: native.Args{}.Text(id).Text(fmt.Sprint(cause))})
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
