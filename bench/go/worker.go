package main

import (
	"bufio"
	"encoding/json"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unsafe"
)

type (
	answer func() any
	runner func(steps int) answer
)

func serve(work string, prepare func(work string) runner) {
	run := prepare(work)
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
		case "work":
			run = prepare(argument)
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

func is(value any) answer {
	return func() any { return value }
}

func lines(file string) []string {
	return strings.Fields(string(must(os.ReadFile(file))))
}

const flagKey = "new_checkout"

type customer struct {
	id         string
	attributes map[string]any
}

// readCustomers gives each a plan, if the input has plans.
func readCustomers() (customers []customer) {
	plans, _ := os.ReadFile("plans.txt")
	for _, id := range lines("customers.txt") {
		customers = append(customers, customer{id, map[string]any{}})
	}
	for i, plan := range strings.Fields(string(plans)) {
		customers[i].attributes["plan"] = plan
	}
	return customers
}

// counting gives the run that counts the customers who have the flag.
func counting[T any](customers []T, enabled func(T) bool) runner {
	return func(steps int) answer {
		var on int
		for range steps {
			on = 0
			for _, customer := range customers {
				if enabled(customer) {
					on++
				}
			}
		}
		return is(on)
	}
}

// heard pairs a value with the time on CLOCK_MONOTONIC, which other processes can read too.
func heard(value any) any {
	const monotonic = 1
	var now syscall.Timespec
	syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, monotonic, uintptr(unsafe.Pointer(&now)), 0)
	return []any{value, now.Nano()}
}
