package config

import "fmt"

// Violation is a record that the old code cannot read.
type Violation struct {
	// Index is its place in the stream, from 0.
	Index int
	// ID is what the id function gave for it, or empty.
	ID string
	// Detail is the reader's error.
	Detail string
}

// CheckRollback passes each record to the old code's reader, and yields those that it fails or
// panics on. id is asked only for those, and may be nil.
//
// records and the result are iterators, as iter.Seq is: nothing is read until the result is ranged
// over, and nothing is kept.
func CheckRollback[R any](records func(yield func(R) bool), oldReader func(R) error, id func(R) string) func(yield func(Violation) bool) {
	read := func(record R) (err error) {
		defer func() {
			if panicked := recover(); panicked != nil {
				err = fmt.Errorf("panic: %v", panicked)
			}
		}()
		return oldReader(record)
	}
	return func(yield func(Violation) bool) {
		index := -1
		records(func(record R) bool {
			index++
			err := read(record)
			if err == nil {
				return true
			}
			violation := Violation{Index: index, Detail: err.Error()}
			if id != nil {
				violation.ID = id(record)
			}
			return yield(violation)
		})
	}
}
