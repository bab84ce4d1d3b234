package config

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
)

// WithArgs reads a command line, such as os.Args[1:], as a layer above every source:
// --db.port 5 sets db.port. An unknown option is an error.
//
// On --help or -h the load prints the help, and its error is [flag.ErrHelp] for [errors.Is].
func WithArgs(args []string) LoadOption {
	return func(o *loadOptions) {
		o.core["args"] = args
		if len(os.Args) > 0 {
			o.core["program"] = filepath.Base(os.Args[0])
		}
	}
}

// answerHelp prints the help that a load's error may carry.
func answerHelp(err *Error) *Error {
	if err.Reason == ReasonHelpRequested {
		fmt.Print(err.Details)
		err.Wrapped = flag.ErrHelp
	}
	return err
}
