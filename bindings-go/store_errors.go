package config

import (
	"context"
	"fmt"

	"go.dagstack.dev/config/internal/native"
)

// StoreErrorCode classifies a [StoreError]. Its values are the same in every language.
type StoreErrorCode string

// The codes.
const (
	// CodeNotRegistered means a write to an id that has no entry.
	CodeNotRegistered StoreErrorCode = "NOT_REGISTERED"
	// CodeNotFound means a read of an entry, value or revision that does not exist.
	CodeNotFound StoreErrorCode = "NOT_FOUND"
	// CodeInvalidID means an id outside [a-z0-9][a-z0-9_-]{0,63}.
	CodeInvalidID StoreErrorCode = "INVALID_ID"
	// CodeSchemaInvalid means that the value does not fit the schema or the limits, or the schema is not one.
	CodeSchemaInvalid StoreErrorCode = "SCHEMA_INVALID"
	// CodeSchemaUnavailable means a write to an entry whose schema is not known.
	CodeSchemaUnavailable StoreErrorCode = "SCHEMA_UNAVAILABLE"
	// CodeExpandFailed means that a template names a variable or a secret that this reader lacks or has not allowed.
	CodeExpandFailed StoreErrorCode = "EXPAND_FAILED"
	// CodeConflict means that the entry is no longer at the given revision.
	CodeConflict StoreErrorCode = "CONFLICT"
	// CodeAdapterError means that the backend failed or refused, an argument is wrong, or the context ended.
	CodeAdapterError StoreErrorCode = "ADAPTER_ERROR"
)

// StoreError is the failure of a call on a [Store]. It quotes no value. Get it with [errors.As].
type StoreError struct {
	// Code classifies the fault.
	Code StoreErrorCode
	// Message is for a person, and includes the fields.
	Message string
	// Fields has each field at fault.
	Fields []FieldError
	// Wrapped is the context's error, if that is what stopped the call.
	Wrapped error
}

// FieldError is one field at fault.
type FieldError struct {
	// Path is from the entry's value, and empty for the value itself.
	Path string
	// Message says what is wrong with it.
	Message string
}

// Error gives `config: <code>: <message>`.
func (e *StoreError) Error() string { return fmt.Sprintf("config: %s: %s", e.Code, e.Message) }

// Unwrap gives the cause, if any.
func (e *StoreError) Unwrap() error { return e.Wrapped }

func adapterError(err *Error) *StoreError {
	return &StoreError{Code: CodeAdapterError, Message: err.Details, Wrapped: err.Wrapped}
}

// unstorable reports a Go value that no tree can hold.
func unstorable(err *Error) *StoreError {
	message := err.Details
	if err.Path != "" {
		message = err.Path + ": " + message
	}
	return &StoreError{Code: CodeSchemaInvalid, Message: message, Fields: []FieldError{{err.Path, err.Details}}}
}

// runOutcome makes a call that gives an outcome, unless ctx ends first. An object that comes too late is freed.
func runOutcome(ctx context.Context, call func() (native.Reply, *Error)) (native.Reply, error) {
	reply, err := interruptible(ctx, requestStopped, call, func(late native.Reply) {
		if late.Object != nil {
			late.Object.Free()
		}
	})
	if err != nil {
		return reply, adapterError(err)
	}
	r := &reply.Results
	if r.Flag() {
		return reply, nil
	}
	failure := &StoreError{Code: StoreErrorCode(r.Text()), Message: r.Text()}
	failure.Fields = decodeList(r, func(r *native.Results) FieldError { return FieldError{r.Text(), r.Text()} })
	return reply, failure
}
