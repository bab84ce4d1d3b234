// The benchmark's Go worker, as bench/README.md describes. A build tag picks the library, so that each program
// starts with the code of one library alone.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"time"
)

func main() {
	program, subject, files := os.Args[1], os.Args[2], os.Args[3:]
	if program == "start" {
		fmt.Println(readInt(load(files), subject))
		return
	}
	serve(works[subject](files))
}

func serve(run runner) {
	replies := json.NewEncoder(os.Stdout)
	check(replies.Encode(struct{}{}))
	var last answer
	for requests := bufio.NewScanner(os.Stdin); requests.Scan(); {
		var reply any = struct{}{}
		switch request, argument, _ := strings.Cut(requests.Text(), " "); request {
		case "run":
			steps := must(strconv.Atoi(argument))
			before, began := allocations(), time.Now()
			last = run(steps)
			elapsed, allocated := time.Since(began), allocations()-before
			reply = map[string]any{"ns": elapsed, "allocations": allocated}
		case "answer":
			reply = last()
		case "collect":
			// Finalizers run after a collection, and what they release needs another.
			for range 3 {
				debug.FreeOSMemory()
				time.Sleep(10 * time.Millisecond)
			}
		}
		check(replies.Encode(reply))
	}
}

func allocations() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.Mallocs
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
