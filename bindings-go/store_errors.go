package config

import "fmt"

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

// Error gives `config: <code>: <message>`.
func (e *StoreError) Error() string { return fmt.Sprintf("config: %s: %s", e.Code, e.Message) }

// Unwrap gives the cause, if any.
func (e *StoreError) Unwrap() error { return e.Wrapped }

// storeError gives the store's own error, or else blames the adapter.
func storeError(err *Error) *StoreError {
	if own, ok := err.Wrapped.(*StoreError); ok {
		return own
	}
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
