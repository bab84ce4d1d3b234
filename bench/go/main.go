// The benchmark's Go worker, as bench/README.md describes. A build tag picks the library, so that each program
// starts with the code of one library alone.
package main

import (
	"fmt"
	"os"
)

func main() {
	program, subject, files := os.Args[1], os.Args[2], os.Args[3:]
	if program == "start" {
		fmt.Println(readInt(load(files), subject))
		return
	}
	serve(subject, func(work string) runner { return prepare(work, files) })
}
